import { ApiError } from '../../cluster/port.ts';
import { clusterFor } from '../../engine/clients/clients.ts';
import type { Requests } from '../../engine/clients/requests.ts';
import { RELEASE_RECORD } from '../../kube/helm-releases.ts';
import { sentenceMaskerOf } from '../../kube/secrets/maskers.ts';
import type { ApiResponse, Capabilities, LiveOptions } from '../../load/config/load-options.ts';
import { refusal } from '../../load/render/helm/api-proxy.ts';
import { cached } from '../../model/collections.ts';
import { fromJsonText, isRecord, listAt, textAt, toJsonText, type Json, type JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { StackId } from '../../model/stack.ts';
import { digestOf } from '../../revision/digest.ts';
import { base64Of } from '../../revision/generated/compact-text.ts';
import { dataOf, isConfig, type Render } from '../../revision/generated/fields.ts';
import type { ClusterRead } from '../../revision/release-record.ts';

const PLURALS = { Secret: 'secrets', ConfigMap: 'configmaps' };
const SECRETS_PATH = /^\/api\/v1\/(namespaces\/[^/]+\/)?secrets(\/|$)/;

/**
 * The cluster as a source sees it while it is rendered. Each thing is read once, so that all renders see the same.
 * Reads go to where the objects go: in the controller, that is as the tenant.
 */
export class SourceLookups {
  /** The Secrets that were read, whose values must be masked. */
  readonly secrets: JsonObject[];
  readonly #requests: Requests;
  readonly #id: StackId;
  readonly #objects = new Map<string, Promise<JsonObject | undefined>>();
  readonly #answers = new Map<string, Promise<ApiResponse>>();
  readonly #capabilities = new Map<string | undefined, Promise<Capabilities | undefined>>();

  constructor(requests: Requests, id: StackId, secrets: JsonObject[] = []) {
    this.#requests = requests;
    this.#id = id;
    this.secrets = secrets;
  }

  /** The cluster as it is by now. The Secrets that it reads are masked with these. */
  afresh(requests: Requests): SourceLookups {
    return new SourceLookups(requests, this.#id, this.secrets);
  }

  /** What a load needs of the cluster. */
  live(): Pick<LiveOptions, 'read' | 'get' | 'capabilities' | 'secrets' | 'context'> {
    const { read, get, capabilities } = this;
    return { read, get, capabilities, secrets: () => this.secrets, context: this.#requests.clients.context };
  }

  /** A template that fails may quote what it has looked up. */
  mask(message: string): string {
    if (this.secrets.length === 0) return message;
    return sentenceMaskerOf(this.secrets, new Set([this.#id.name, this.#id.namespace]))(message);
  }

  async digestAt(path: string, accept?: string): Promise<string> {
    return digestOf((await this.get(path, accept)).body);
  }

  /** Whether the cluster gives the same answers as it gave to these reads. */
  async answersAs(reads: readonly ClusterRead[]): Promise<boolean> {
    const digests = await Promise.all(reads.map(({ path, accept }) => this.digestAt(path, accept)));
    return reads.every(({ digest }, index) => digest === digests[index]);
  }

  /** Answers lookups as a cluster with these Secrets and ConfigMaps would, or one without them. */
  finding(applied: Render, exist = true): LiveOptions['get'] {
    const answers = new Map<string, ApiResponse>();
    for (const object of applied.filter((each) => isConfig(each) && each.cluster === undefined)) {
      const path = lookupPath(object.type as 'Secret' | 'ConfigMap', object.home, object.name);
      answers.set(
        path,
        exist ? { status: 200, body: toJsonText(asStored(object)) } : refusal(404, 'NotFound', 'not found'),
      );
    }
    return async (path, accept) => answers.get(path) ?? this.get(path, accept);
  }

  readonly read = (kind: keyof typeof PLURALS, namespace: string, name: string): Promise<JsonObject | undefined> =>
    cached(this.#objects, lookupPath(kind, namespace, name), async () => {
      const type = { group: '', version: 'v1', kind, plural: PLURALS[kind], namespaced: true, verbs: [] };
      const live = await this.#requests.send((cluster) => cluster.get({ type, namespace, name }), { about: {} });
      if (live && kind === 'Secret') this.secrets.push(live);
      return live;
    });

  readonly get = (path: string, accept?: string): Promise<ApiResponse> =>
    cached(this.#answers, `${path} ${accept}`, async () => {
      try {
        const body = await this.#getRaw(undefined, path, accept);
        if (SECRETS_PATH.test(path)) this.#noteSecrets(fromJsonText(body));
        return { status: 200, body };
      } catch (error) {
        if (!(error instanceof ApiError) || error.status === 0) throw error;
        return refusal(error.status, error.reason, error.message);
      }
    });

  readonly capabilities = (destination: string | undefined): Promise<Capabilities | undefined> =>
    cached(this.#capabilities, destination, async () => {
      if (!clusterFor(this.#requests.clients, destination)) return undefined;
      const get = async (path: string): Promise<Json> => fromJsonText(await this.#getRaw(destination, path));
      const [version, index] = await Promise.all([get('/version'), get('/apis')]);
      const served = listAt(index, 'groups').flatMap((group) => listAt(group, 'versions'));
      const groupVersions = ['v1', ...served.flatMap((each) => textAt(each, 'groupVersion') ?? [])];
      const kinds = groupVersions.map(async (groupVersion) => {
        // As in Helm and Argo CD, a group behind a dead APIService has no kinds.
        const list = await get(groupVersion === 'v1' ? '/api/v1' : `/apis/${groupVersion}`).catch((error) => {
          if (!(error instanceof ApiError) || error.status === 0) throw error;
          return null;
        });
        const resources = listAt(list, 'resources').filter((each) => !textAt(each, 'name')?.includes('/'));
        return resources.map((each) => `${groupVersion}/${textAt(each, 'kind')}`);
      });
      const apiVersions = [...groupVersions, ...(await Promise.all(kinds)).flat()];
      return { kubeVersion: textAt(version, 'gitVersion') ?? '', apiVersions };
    });

  #getRaw(destination: string | undefined, path: string, accept?: string): Promise<string> {
    const about = { cluster: destination };
    return this.#requests.send(
      (cluster) => cluster.getRaw?.(path, accept) ?? Promise.reject(new Error('this cluster serves no charts')),
      { about },
    );
  }

  #noteSecrets(answer: Json): void {
    const all = textAt(answer, 'kind') === 'Secret' ? [answer] : listAt(answer, 'items');
    // A release's record holds compressed manifests, which no output quotes.
    for (const secret of all) {
      if (isRecord(secret) && !RELEASE_RECORD.test(textAt(secret, 'type') ?? '')) this.secrets.push(secret);
    }
  }
}

/** The path at which `lookup` asks for a Secret or a ConfigMap. */
function lookupPath(kind: keyof typeof PLURALS, namespace: string, name: string): string {
  return `/api/v1/namespaces/${namespace}/${PLURALS[kind]}/${name}`;
}

function asStored(object: KubeObject): JsonObject {
  const { stringData, ...body } = object.body;
  const metadata = { ...(body.metadata as JsonObject), namespace: object.home };
  if (object.type !== 'Secret') return { ...body, metadata };
  const data = Object.fromEntries([...dataOf(object)].map(([key, value]) => [key, base64Of(value)]));
  return { type: 'Opaque', ...body, metadata, data };
}
