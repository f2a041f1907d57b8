import pLimit from 'p-limit';
import { LISTS_AT_ONCE } from '../../cluster/inventory.ts';
import { hasStatus, type Discovery, type ResourceType } from '../../cluster/port.ts';
import { backoff, isTransient } from '../../cluster/retry.ts';
import { servedVersionsOf } from '../../kube/crd.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { sleep } from '../../model/clock.ts';
import { pushTo } from '../../model/collections.ts';
import { textAt, valueAt } from '../../model/json.ts';
import { typeOf } from '../../model/object.ts';
import type { Unlisted } from '../../revision/deletion-policy.ts';
import { findCrd } from '../clients/find-crd.ts';
import { BRIEF_ATTEMPTS, fallbackOn, type Requests } from '../clients/requests.ts';

/**
 * A listing is reused for this long to find an object's dependents. A Namespace is always listed again before its
 * deletion.
 */
const LONGEST_REUSE = 10_000;
/** Only namespaced objects own these, and a whole cluster has very many of them. */
export const HIGH_VOLUME_KINDS = ['Pod', 'ReplicaSet', 'ControllerRevision', 'EndpointSlice', 'Endpoints', 'Lease'];
const API_SERVICES = { group: 'apiregistration.k8s.io', version: 'v1', kind: 'APIService' };

interface ListScope {
  readonly cluster?: string;
  readonly namespace?: string;
}

/** The metadata of the objects of one type in a scope. */
export interface MetadataListing {
  readonly type: ResourceType;
  readonly byUid: ReadonlyMap<string, LiveObject>;
  readonly byOwner: ReadonlyMap<string, readonly LiveObject[]>;
  readonly failure?: Unlisted['why'];
}

export interface Inventory {
  readonly listings: readonly MetadataListing[];
  readonly undiscovered: readonly { readonly name: string; readonly isAggregated: boolean }[];
}

interface Cached<T> {
  readonly value: Promise<T>;
  answeredAt: number;
}

/** Lists objects for the deletions of one run. Deletions that are due together share their requests. */
export class Listings {
  readonly #cache = new Map<string, Cached<unknown>>();

  /** Lists every deletable kind in a scope. With `isFresh`, no earlier listing is reused. */
  inventory(requests: Requests, scope: ListScope, isFresh: boolean): Promise<Inventory> {
    const age = isFresh ? -Infinity : LONGEST_REUSE;
    return this.#reusing(requests, `${scope.cluster}|${scope.namespace}`, age, async () => {
      const { types, undiscovered } = await this.#reusing(requests, `${scope.cluster}`, age, () =>
        discoverDeletable(requests, scope),
      );
      const inScope = types.filter(({ namespaced, kind }) =>
        scope.namespace === undefined ? !HIGH_VOLUME_KINDS.includes(kind) : namespaced,
      );
      const limit = pLimit(LISTS_AT_ONCE);
      return {
        undiscovered,
        listings: await Promise.all(inScope.map((type) => limit(() => listMetadata(requests, scope, type)))),
      };
    });
  }

  ofType(requests: Requests, scope: ListScope, type: ResourceType): Promise<MetadataListing> {
    const key = `${scope.cluster}|${scope.namespace}|${typeOf(type)}`;
    return this.#reusing(requests, key, -1, () => listMetadata(requests, scope, type));
  }

  clear(): void {
    this.#cache.clear();
  }

  /** Reuses a response that is at most `age` old. A request in flight is shared unless `age` is `-Infinity`. */
  #reusing<T>({ clients: { clock } }: Requests, key: string, age: number, read: () => Promise<T>): Promise<T> {
    const known = this.#cache.get(key) as Cached<T> | undefined;
    if (known && known.answeredAt + age >= clock.now()) return known.value;
    const entry: Cached<T> = { value: read(), answeredAt: Number.MAX_VALUE };
    this.#cache.set(key, entry);
    entry.value.then(
      () => (entry.answeredAt = clock.now()),
      () => (entry.answeredAt = -Infinity),
    );
    return entry.value;
  }
}

export async function discoverDeletable(
  requests: Requests,
  about: ListScope,
): Promise<{ types: ResourceType[]; undiscovered: Inventory['undiscovered'] }> {
  let discovery: Discovery | undefined;
  let undiscovered: Inventory['undiscovered'] = [];
  // On a bad network some group fails in every round, so each round asks only those that have not answered yet.
  for (let round = 1; round <= BRIEF_ATTEMPTS; round++) {
    if (round > 1) await sleep(requests.clients.clock, backoff(round - 1));
    discovery = await requests.send((cluster) => cluster.discover(discovery), { about });
    const isAggregated = discovery.unavailable.length > 0 ? await aggregatedApis(requests, about) : undefined;
    undiscovered = discovery.unavailable.map((name) => ({ name, isAggregated: isAggregated!(name) }));
    if (undiscovered.every((group) => group.isAggregated)) break;
  }
  const canGo = ({ kind, verbs }: ResourceType): boolean =>
    kind !== 'Event' && verbs.includes('list') && verbs.includes('delete');
  return { types: discovery!.types.filter(canGo), undiscovered };
}

/** Assumes an aggregated API if APIServices may not be read, since those are the APIs that stay down for long. */
async function aggregatedApis(requests: Requests, about: ListScope): Promise<(groupVersion: string) => boolean> {
  const apis = await requests.list(about, API_SERVICES).then((all = []) => all, fallbackOn([403], undefined));
  const names = apis
    ?.filter((api) => valueAt(api, 'spec', 'service'))
    .map((api) => `${textAt(api, 'spec', 'group')}/${textAt(api, 'spec', 'version')}`);
  return (groupVersion) => names?.includes(groupVersion) ?? true;
}

export async function listMetadata(requests: Requests, scope: ListScope, type: ResourceType): Promise<MetadataListing> {
  const [byUid, byOwner] = [new Map<string, LiveObject>(), new Map<string, LiveObject[]>()];
  try {
    const collection = { type, namespace: scope.namespace, metadataOnly: true };
    const { items } = await requests.send((cluster) => cluster.list(collection), { about: scope, brief: true });
    for (const item of items) {
      byUid.set(item.metadata.uid, item);
      for (const { uid } of item.metadata.ownerReferences ?? []) pushTo(byOwner, uid, item);
    }
    return { type, byUid, byOwner };
  } catch (error) {
    if (hasStatus(error, 405)) return { type, byUid, byOwner };
    if (hasStatus(error, 403)) return { type, byUid, byOwner, failure: 'forbidden' };
    // A kind whose CRD has just gone has no objects. One that is still served has only changed its version.
    if (hasStatus(error, 404)) return listAfterNotFound(requests, scope, { type, byUid, byOwner });
    if (isTransient(error)) return { type, byUid, byOwner, failure: 'unavailable' };
    throw error;
  }
}

async function listAfterNotFound(
  requests: Requests,
  scope: ListScope,
  empty: MetadataListing,
): Promise<MetadataListing> {
  const crd = await findCrd(requests, { ...empty.type, cluster: scope.cluster });
  if (!crd) return empty;
  const versions = servedVersionsOf(crd);
  if (versions.includes(empty.type.version)) return { ...empty, failure: 'unavailable' };
  return versions[0]
    ? listMetadata(requests, scope, { ...empty.type, version: versions[0] })
    : { ...empty, failure: 'not-served' };
}
