import { builtInType } from '../../kube/built-in-types.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import {
  listAt,
  numberAt,
  recordAt,
  textAt,
  toJsonText,
  toYamlText,
  valueAt,
  type Json,
  type JsonObject,
} from '../../model/json.ts';
import { typeOf } from '../../model/object.ts';
import {
  ApiError,
  hasStatus,
  type Address,
  type ApplyOptions,
  type Cluster,
  type Collection,
  type Command,
  type DeleteOptions,
  type Discovery,
  type Exit,
  type KindName,
  type Listing,
  type ResourceType,
  type WatchEvent,
  type WriteOptions,
} from '../port.ts';
import { DiscoveryCache } from './discovery.ts';
import { exec } from './exec.ts';
import { collectionPath, groupVersionOf, objectPath, selectorsOf } from './paths.ts';
import { errorOfStatus } from './status.ts';
import { impersonating, type Call, type Channel } from './transport.ts';

const PAGE_SIZE = '500';
// An aggregated API may know only the plain form.
const METADATA_LIST = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';
const METADATA = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json';

export class KubeCluster implements Cluster {
  constructor(
    private readonly transport: Channel,
    private readonly types = new DiscoveryCache(transport),
  ) {}

  as(user: string): Cluster {
    return new KubeCluster(impersonating(this.transport, user), this.types);
  }

  exec(pod: Address, command: Command): Promise<Exit> {
    return exec(this.transport, pod, command);
  }

  resolve(kind: KindName): Promise<ResourceType | undefined> {
    return this.types.resolve(kind);
  }

  discover(earlier?: Discovery): Promise<Discovery> {
    return this.types.discover(earlier);
  }

  async get(address: Address): Promise<LiveObject | undefined> {
    return (await this.callObject(address, {})) as LiveObject | undefined;
  }

  async getRaw(path: string, accept?: string): Promise<string> {
    return (await this.transport.call({ path, accept, isText: true })) as string;
  }

  async list(collection: Collection): Promise<Listing> {
    const { metadataOnly, trim = (item: LiveObject): LiveObject => item } = collection;
    const type = { apiVersion: groupVersionOf(collection.type), kind: collection.type.kind };
    const items: LiveObject[] = [];
    for (let next: string | undefined; ;) {
      const page = await this.transport.call({
        path: collectionPath(collection),
        query: { ...selectorsOf(collection), limit: PAGE_SIZE, continue: next },
        accept: metadataOnly ? METADATA_LIST : undefined,
      });
      for (const item of listAt(page, 'items') as LiveObject[]) {
        items.push(trim(Object.assign(metadataOnly ? { metadata: item.metadata } : item, type)));
      }
      next = textAt(page, 'metadata', 'continue');
      if (!next) return { items, resourceVersion: textAt(page, 'metadata', 'resourceVersion') ?? '' };
    }
  }

  async apply(address: Address, body: JsonObject, options: ApplyOptions = {}): Promise<LiveObject> {
    return this.write(options, {
      path: objectPath(address, options.subresource),
      query: { fieldValidation: 'Strict', force: options.force ? 'true' : undefined },
      contentType: 'application/apply-patch+yaml',
      body: toYamlText(body),
    });
  }

  async create(address: Address, body: JsonObject, options: WriteOptions = {}): Promise<LiveObject> {
    const path = options.subresource ? objectPath(address, options.subresource) : collectionPath(address);
    return this.write(options, { method: 'POST', path, body: toJsonText(body) });
  }

  async patch(address: Address, patch: Json, options: WriteOptions = {}): Promise<LiveObject> {
    const path = objectPath(address, options.subresource);
    return this.write(options, { path, contentType: 'application/merge-patch+json', body: toJsonText(patch) });
  }

  async delete(address: Address, options: DeleteOptions = {}): Promise<LiveObject | undefined> {
    // By default the server orphans the pods of a Job.
    const { uid, resourceVersion, propagation: propagationPolicy = 'Background' } = options;
    const preconditions = { uid, resourceVersion };
    const body = toJsonText({ apiVersion: 'v1', kind: 'DeleteOptions', propagationPolicy, preconditions });
    const answer = await this.callObject(address, { method: 'DELETE', body, onWarning: options.onWarning });
    return lingers(answer, address.type) ? (answer as LiveObject) : undefined;
  }

  async *watch(collection: Collection, resourceVersion: string, signal: AbortSignal): AsyncGenerator<WatchEvent> {
    const query = { ...selectorsOf(collection), watch: 'true', allowWatchBookmarks: 'true', resourceVersion };
    const accept = collection.metadataOnly ? METADATA : undefined;
    for await (const event of this.transport.stream({ path: collectionPath(collection), query, accept }, signal)) {
      const type = textAt(event, 'type');
      const object = recordAt(event, 'object') as LiveObject;
      if (type === 'ERROR') throw errorOfStatus(object, numberAt(object, 'code') ?? 500);
      if (type === 'BOOKMARK') yield { type, resourceVersion: object.metadata.resourceVersion };
      if (type === 'ADDED' || type === 'MODIFIED' || type === 'DELETED') yield { type, object };
    }
  }

  close(): void {
    this.transport.close();
  }

  private async write({ manager = 'tideway', dryRun, onWarning }: WriteOptions, call: Call): Promise<LiveObject> {
    const query = { fieldManager: manager, ...call.query, dryRun: dryRun ? 'All' : undefined };
    return (await this.transport.call({ method: 'PATCH', ...call, query, onWarning })) as LiveObject;
  }

  /** Gives `undefined` if the object is absent. A 404 for a version that is no longer served does not show that. */
  private async callObject(address: Address, call: Omit<Call, 'path'>, isRetry = false): Promise<Json | undefined> {
    const { type } = address;
    try {
      return await this.transport.call({ path: objectPath(address), ...call });
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      if (error.objectName || builtInType(type.group, type.kind)) return undefined;
    }
    const versions = await this.types.versionsServedNow(type, this.transport);
    if (!versions) return undefined;
    const version = versions.find((each) => each !== type.version);
    if (version && !isRetry) return this.callObject({ ...address, type: { ...type, version } }, call, true);
    throw new ApiError(503, 'ServiceUnavailable', `no version of ${typeOf(type)} is being served`);
  }
}

/** Whether a deleted object still exists. A pod that is removed at once also comes back with a deletion timestamp. */
function lingers(answer: Json | undefined, { group, kind }: ResourceType): boolean {
  const metadata = recordAt(answer, 'metadata');
  if (!metadata.deletionTimestamp) return false;
  if (group === '' && kind === 'Namespace' && listAt(answer, 'spec', 'finalizers').length > 0) return true;
  return listAt(metadata, 'finalizers').length > 0 || Boolean(valueAt(metadata, 'deletionGracePeriodSeconds'));
}
