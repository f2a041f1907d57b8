import pLimit from 'p-limit';
import {
  ApiError,
  hasStatus,
  type Cluster,
  type Collection,
  type Discovery,
  type ResourceType,
} from '../../cluster/port.ts';
import { retrying } from '../../cluster/retry.ts';
import { builtInType } from '../../kube/built-in-types.ts';
import { parseGroupKind, type GroupKind } from '../../kube/group-kind.ts';
import { hasLabels } from '../../kube/label-selector.ts';
import { keysIn, type KeyReference } from '../../kube/pod-keys.ts';
import type { Clock } from '../../model/clock.ts';
import { cached, groupBy } from '../../model/collections.ts';
import { textAt, type JsonObject } from '../../model/json.ts';
import { fullNameOf, keyOf, typeOf, type Identity } from '../../model/object.ts';
import { messageOf } from '../../model/problem.ts';
import type { Rule } from '../../needs/rules/rule.ts';
import { Masking, type MaskerWith } from './masking.ts';
import { absent, isPresent, isSecret, present, type ExistingObject, type ReadResult } from './observed-object.ts';

export const MOST_READS = 400;
const MOST_GETS_BEFORE_LIST = 3;
const READS_AT_ONCE = 16;
const READ_TIMEOUT = 10_000;
const LIMITS = { reads: MOST_READS, time: 45_000 };
/** After this many lists of one kind in a namespace, the whole namespace is listed once and filtered here. */
const MOST_FILTERED_LISTS = 8;

type ListFilter = Omit<Collection, 'type'>;

export interface DiagnosisContext {
  readonly cluster: Pick<Cluster, 'resolve' | 'discover' | 'get' | 'list'>;
  readonly clock: Clock;
  readonly rules: readonly Rule[];
  /** By default, a pod's messages are masked only for that pod's own Secrets. */
  readonly maskerWith?: MaskerWith;
  /** The most reads, and the most milliseconds, for all diagnoses that share a reader. */
  readonly limits?: { readonly reads: number; readonly time: number };
}

/** Something that the diagnosis wanted to read and could not. */
export interface FailedRead {
  readonly code: 'forbidden' | 'unavailable' | 'limit' | 'elsewhere';
  readonly message: string;
}

/**
 * Reads a cluster with a cache, and within limits of time and requests. A failed read gives `undefined` and is recorded
 * in `unseen`.
 */
export class CachedReader {
  readonly rules: readonly Rule[];
  readonly masking: Masking;
  readonly #context: DiagnosisContext;
  readonly #deadline: number;
  readonly #limit = pLimit(READS_AT_ONCE);
  readonly #answers = new Map<string, Promise<unknown>>();
  readonly #found = new Map<string, Promise<ReadResult | undefined>>();
  readonly #lists = new Map<string, Promise<ExistingObject[] | undefined>>();
  readonly #listed = new Map<string, ExistingObject>();
  readonly #unseen = new Map<string, FailedRead>();
  readonly #filteredLists = new Map<string, number>();
  #reads = 0;
  #isExhausted = false;

  constructor(context: DiagnosisContext) {
    this.#context = context;
    this.rules = context.rules;
    this.masking = new Masking((namespace, name) => this.#secret(namespace, name), context.maskerWith);
    this.#deadline = this.now() + (context.limits ?? LIMITS).time;
  }

  get unseen(): FailedRead[] {
    return [...this.#unseen.values()];
  }

  /** A read has been refused for the limits, so what is diagnosed from now on may be incomplete. */
  get isExhausted(): boolean {
    return this.#isExhausted;
  }

  now(): number {
    return this.#context.clock.now();
  }

  /** Records something that could not be read, once for each `topic`. */
  recordUnseen(code: FailedRead['code'], message: string, topic = message): void {
    if (!this.#unseen.has(topic)) this.#unseen.set(topic, { code, message });
  }

  async discover(): Promise<Discovery> {
    const discovery = await this.#read('the list of kinds', () => this.#context.cluster.discover());
    for (const version of discovery?.unavailable ?? [])
      this.recordUnseen('unavailable', `the kinds of ${version}: its API does not answer`);
    return discovery ?? { types: [], unavailable: [] };
  }

  /** Resolves a kind, and returns `null` if the cluster does not serve it. */
  async typeFor({ group, kind }: GroupKind): Promise<ResourceType | null | undefined> {
    const builtIn = builtInType(group, kind);
    // Every Kubernetes version serves the core kinds, and the account may not be allowed discovery.
    if (builtIn && group === '') return { ...builtIn, verbs: ['get', 'list'] };
    const resolve = async (): Promise<ResourceType | null> =>
      (await this.#context.cluster.resolve({ group, kind })) ?? null;
    return this.#read(`the kind ${typeOf({ group, kind })}`, resolve);
  }

  async find(wanted: Identity): Promise<ReadResult | undefined> {
    const { group, kind, name } = wanted;
    const type = await this.typeFor(wanted);
    if (!type) return type === null ? absent(wanted) : undefined;
    const id = { group, kind, name, namespace: type.namespaced ? wanted.namespace : '' };
    if (name === '' || (type.namespaced && id.namespace === '')) return undefined;
    const { cluster } = this.#context;
    const read = async (): Promise<ReadResult> => {
      const named = { type, namespace: id.namespace, fields: { 'metadata.name': name } };
      const live = isSecret(type)
        ? (await cluster.list({ ...named, metadataOnly: true })).items[0]
        : await cluster.get({ type, ...id });
      return live ? present(live) : absent(id, type.version);
    };
    const readMasked = async (): Promise<ReadResult | undefined> => {
      const object = await this.#read(fullNameOf(id), read, keyOf(id));
      return isPresent(object) ? this.masking.masked(object) : object;
    };
    return this.#listed.get(keyOf(id)) ?? cached(this.#found, keyOf(id), readMasked);
  }

  /** Like `find`, for a type that is written as `Kind.group`. */
  get(type: string, name = '', namespace = ''): Promise<ReadResult | undefined> {
    return this.find({ ...parseGroupKind(type), namespace, name });
  }

  /** Reads objects in the order given. It uses one list for many objects of the same kind and namespace. */
  async findAll(wanted: readonly Identity[]): Promise<(ReadResult | undefined)[]> {
    const groupOf = (id: Identity): string => `${typeOf(id)}|${id.namespace}`;
    const groups = groupBy(wanted, groupOf);
    return Promise.all(
      wanted.map(async (id) => {
        const isListed =
          groups.get(groupOf(id))!.length > MOST_GETS_BEFORE_LIST &&
          (await this.list(typeOf(id), { namespace: id.namespace }));
        const listed = this.#listed.get(keyOf(id)) ?? this.#listed.get(keyOf({ ...id, namespace: '' }));
        return isListed ? (listed ?? absent(id)) : this.find(id);
      }),
    );
  }

  async list(kind: string | ResourceType, scope: ListFilter = {}): Promise<ExistingObject[] | undefined> {
    const type = typeof kind === 'string' ? await this.typeFor(parseGroupKind(kind)) : kind;
    if (!type) return type === null ? [] : undefined;
    const namespace = (type.namespaced && scope.namespace) || undefined;
    const metadataOnly = scope.metadataOnly === true || isSecret(type);
    const { labels, fields } = scope;
    const key = JSON.stringify([typeOf(type), namespace, labels, fields, metadataOnly]);
    return cached(this.#lists, key, async () => {
      const found = await this.#list({ type, namespace, labels, fields, metadataOnly });
      const objects = found && (await Promise.all(found.map((object) => this.masking.masked(object))));
      if (!metadataOnly || isSecret(type)) for (const object of objects ?? []) this.#listed.set(object.key, object);
      return objects;
    });
  }

  /** Reads the objects that an Application or a Flux object deploys. Each is `undefined` if that is elsewhere. */
  async findDeployed(by: Identity, isLocal: boolean, wanted: readonly Identity[]): Promise<(ReadResult | undefined)[]> {
    if (isLocal) return this.findAll(wanted);
    this.recordUnseen('elsewhere', `the objects of ${fullNameOf(by)}: it deploys to another cluster`);
    return wanted.map(() => undefined);
  }

  /** Lists several types, and leaves out those that cannot be read. */
  async listAll(types: readonly string[], scope?: ListFilter): Promise<ExistingObject[]> {
    const lists = await Promise.all(types.map((type) => this.list(type, scope)));
    return lists.flatMap((list) => list ?? []);
  }

  async #list(collection: Collection): Promise<ExistingObject[] | undefined> {
    const { type, namespace, labels = {}, fields = {}, metadataOnly } = collection;
    const where = namespace ? ` in namespace ${namespace}` : type.namespaced ? ' in all namespaces' : '';
    const what = `${typeOf({ group: type.group, kind: type.plural })}${where}`;
    const read = async (wanted: Collection): Promise<ExistingObject[]> =>
      (await this.#context.cluster.list(wanted)).items.map(present);
    const key = JSON.stringify([typeOf(type), namespace, metadataOnly]);
    const count = (this.#filteredLists.get(key) ?? 0) + 1;
    this.#filteredLists.set(key, count);
    if (count <= MOST_FILTERED_LISTS) return this.#read(what, () => read(collection), `${key}${count}`);
    const all = await this.#read(what, () => read({ type, namespace, metadataOnly }), key);
    const conditions = Object.entries(fields).map(([field, value]) => ({ path: field.split('.'), value }));
    return all?.filter(
      (object) =>
        hasLabels(object.labels, labels) &&
        conditions.every(({ path, value }) => textAt(object.live, ...path) === value),
    );
  }

  /** Lists the keys of a Secret or a ConfigMap, or gives `undefined` if it is absent or cannot be read. */
  async keysOf(reference: KeyReference, namespace: string): Promise<string[] | undefined> {
    const { kind, name } = reference;
    const source =
      kind === 'Secret' ? await this.#secret(namespace, name) : (await this.get(kind, name, namespace))?.live;
    return source ? keysIn(source, reference) : undefined;
  }

  /** This is the only read of a Secret's values. They are used only for masking. */
  async #secret(namespace: string, name: string): Promise<JsonObject | null | undefined> {
    const id = { group: '', kind: 'Secret', namespace, name };
    const type = (await this.typeFor(id))!;
    const read = async (): Promise<JsonObject | null> => (await this.#context.cluster.get({ type, ...id })) ?? null;
    return this.#read(`the values of ${fullNameOf(id)}, to mask them`, read);
  }

  #read<T>(what: string, request: () => Promise<T>, key = what): Promise<T | undefined> {
    const attempt = async (): Promise<T | undefined> => {
      const { reads, time } = this.#context.limits ?? LIMITS;
      if (++this.#reads > reads || this.now() > this.#deadline) {
        const bound = this.#reads > reads ? `${reads} reads` : `${time / 1000} s`;
        this.#isExhausted = true;
        this.recordUnseen('limit', `${what}, and what lies beyond: a diagnosis stops after ${bound}`, 'limit');
        return undefined;
      }
      try {
        const { clock } = this.#context;
        const isWorthRetrying = (error: unknown): boolean => hasStatus(error, 429);
        return await this.#inTime(retrying(request, { clock, attempts: 3, isWorthRetrying }));
      } catch (error) {
        if (hasStatus(error, 403)) this.recordUnseen('forbidden', `${what}: this account may not read that`, what);
        else this.recordUnseen('unavailable', `${what}: ${this.masking.mask(messageOf(error))}`, what);
        return undefined;
      }
    };
    return cached(this.#answers, key, () => this.#limit(attempt)) as Promise<T | undefined>;
  }

  #inTime<T>(answer: Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const cancel = this.#context.clock.after(READ_TIMEOUT, () =>
        reject(new ApiError(0, 'Unreachable', `no answer within ${READ_TIMEOUT / 1000} s`)),
      );
      answer.then(resolve, reject).finally(cancel);
    });
  }
}
