import { objectKey, type Informer, type InformerListener } from '../../cluster/informer.ts';
import type { ResourceType } from '../../cluster/port.ts';
import { knownType } from '../../controller-runtime/resource-types.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import { shardLabelsOf } from '../../controller-runtime/shard.ts';
import { controllerUidOf, type LiveObject } from '../../kube/live-object.ts';
import { cached, distinct, range } from '../../model/collections.ts';
import type { StringMap } from '../../model/object.ts';
import { apiOf, GROVE_API, PART_OF, type CliqueApi } from '../model/labels.ts';
import { observeReplica, type Replica } from '../model/replica.ts';
import { templateOf, type GangScheduler } from '../model/template.ts';

export const POD_GROUP_TYPES: Readonly<Record<GangScheduler, ResourceType>> = {
  volcano: knownType('scheduling.volcano.sh/v1beta1', 'PodGroup'),
  'kai-scheduler': knownType('scheduling.run.ai/v2alpha2', 'PodGroup'),
};

export const POD_GANG_API_VERSION = 'scheduler.grove.io/v1alpha1';

/** Grove puts the index on no PodGang or autoscaler, but their names begin with their replica's. */
export function replicaIndexOf(child: LiveObject): number {
  const { name, labels = {} } = child.metadata;
  const isUnlabelled = child.kind === 'PodGang' || child.kind === 'HorizontalPodAutoscaler';
  if (isUnlabelled) return Number(/^-(\d+)/.exec(name.slice(labels[PART_OF]?.length))?.[1]);
  return Number(labels[apiOf(child).labels.setIndex]);
}

/** The labels by which the children of one kind are told from other objects. */
export function childLabelsOf(api: CliqueApi, { group }: ResourceType): StringMap {
  return group === api.group ? {} : api.managedBy;
}

function watchChildren(runtime: Runtime, api: CliqueApi, type: ResourceType): Promise<Informer> {
  return runtime.watch(type, { ...childLabelsOf(api, type), ...shardLabelsOf(runtime.shard) });
}

export class Caches {
  readonly #runtime: Runtime;
  readonly #podsByOwner: (uid: string) => LiveObject[];
  readonly #quotasIn: (namespace: string) => LiveObject[];
  readonly #terminatingCliques: (key: string) => LiveObject[];
  readonly #started = new Map<ResourceType, Promise<Informer>>();
  readonly #optional = new Map<ResourceType, Informer>();
  /** For each kind of child, a look-up by the set's UID, alone or followed by a replica's index. */
  readonly #byOwner = new Map<Informer, (key: string) => LiveObject[]>();
  readonly #childListeners: InformerListener[] = [];
  readonly #children: readonly Informer[];
  /** The replicas that were observed since the last change, since each task of a reconcile asks anew. */
  #observed = new WeakMap<LiveObject, Map<number, Replica>>();

  private constructor(
    runtime: Runtime,
    readonly api: CliqueApi,
    readonly sets: Informer,
    readonly pods: Informer,
    readonly quotas: Informer,
    readonly cliques: Informer,
    readonly groups: Informer,
    readonly services: Informer,
    readonly autoscalers: Informer,
    readonly podGangs: Informer | undefined,
  ) {
    this.#runtime = runtime;
    this.#quotasIn = quotas.index((quota) => [quota.metadata.namespace!]);
    this.#podsByOwner = pods.index((pod) => [controllerUidOf(pod) ?? []].flat());
    this.#terminatingCliques = cliques.index(({ metadata: { namespace, labels, deletionTimestamp } }) =>
      deletionTimestamp ? [`${namespace}/${labels?.[PART_OF]}`] : [],
    );
    this.#children = [cliques, groups, services, autoscalers, ...(podGangs ? [podGangs] : [])];
    for (const kind of [pods, cliques, groups]) kind.onChange(() => (this.#observed = new WeakMap()));
  }

  static async fill(runtime: Runtime, api: CliqueApi): Promise<Caches> {
    const watch = (apiVersion: string, kind: string): Promise<Informer> =>
      watchChildren(runtime, api, knownType(apiVersion, kind));
    const informers = await Promise.all([
      runtime.watch(knownType(api.apiVersion, 'PodCliqueSet'), runtime.shard.labels),
      watch('v1', 'Pod'),
      runtime.watch(knownType('v1', 'ResourceQuota')),
      watch(api.apiVersion, 'PodClique'),
      watch(api.apiVersion, 'PodCliqueScalingGroup'),
      watch('v1', 'Service'),
      watch('autoscaling/v2', 'HorizontalPodAutoscaler'),
      api === GROVE_API ? watch(POD_GANG_API_VERSION, 'PodGang') : undefined,
    ]);
    return new Caches(runtime, api, ...informers);
  }

  /** The caches of pods and of every other kind of child that is watched so far. */
  get childKinds(): Informer[] {
    return [this.pods, ...this.#children, ...this.#optional.values()];
  }

  onChildChange(listener: InformerListener): void {
    this.#childListeners.push(listener);
    for (const informer of this.#children) informer.onChange(listener);
  }

  /** A kind that many clusters lack is watched from first use. Returns nothing if it is not served. */
  async watchIfServed(type: ResourceType): Promise<Informer | undefined> {
    if (!this.#started.has(type) && !(await this.#runtime.cluster.resolve(type))) return undefined;
    return cached(this.#started, type, async () => {
      const informer = await watchChildren(this.#runtime, this.api, type);
      this.#optional.set(type, informer);
      for (const listener of this.#childListeners) informer.onChange(listener);
      return informer;
    });
  }

  /** Returns the cache that `watchIfServed` has filled. */
  watched(type: ResourceType): Informer | undefined {
    return this.#optional.get(type);
  }

  /** Returns the children of one kind that a set owns, in all of its replicas or in one. */
  childrenOf(set: LiveObject, kind: Informer, index?: number): LiveObject[] {
    const keysOf = (child: LiveObject): string[] => {
      const owner = controllerUidOf(child);
      return owner === undefined ? [] : [owner, `${owner}/${replicaIndexOf(child)}`];
    };
    const lookUp = cached(this.#byOwner, kind, () => kind.index(keysOf));
    // Under Grove's API, a scaling group owns its members.
    const groups = this.api === GROVE_API && kind === this.cliques ? this.childrenOf(set, this.groups, index) : [];
    return [set, ...groups].flatMap(({ metadata: { uid } }) => lookUp(index === undefined ? uid : `${uid}/${index}`));
  }

  /** Returns the PodCliques that are being deleted and have a set's label, whether or not their owner still exists. */
  terminatingCliquesOf(set: LiveObject): LiveObject[] {
    return this.#terminatingCliques(objectKey(set));
  }

  replica(set: LiveObject, index: number): Replica {
    const observe = (): Replica =>
      observeReplica(set, index, {
        cliques: this.childrenOf(set, this.cliques, index),
        groups: this.childrenOf(set, this.groups, index),
        podsOf: (clique) => this.#podsByOwner(clique.metadata.uid),
      });
    return cached(
      cached(this.#observed, set, () => new Map<number, Replica>()),
      index,
      observe,
    );
  }

  hasQuota({ metadata }: LiveObject): boolean {
    return this.#quotasIn(metadata.namespace!).length > 0;
  }

  presentIndices(set: LiveObject): number[] {
    // A claim may be terminating for as long as a pod is on a lost node, and must not hold up its set.
    const optional = [...this.#optional.values()]
      .flatMap((kind) => this.childrenOf(set, kind))
      .filter(({ metadata }) => !metadata.deletionTimestamp);
    const indices = [...this.#children.flatMap((kind) => this.childrenOf(set, kind)), ...optional].map(replicaIndexOf);
    return distinct(indices.filter(Number.isInteger)).sort((a, b) => a - b);
  }

  /** Returns the indices of the replicas that exist or should. */
  indices(set: LiveObject): number[] {
    return distinct([...range(templateOf(set).replicas), ...this.presentIndices(set)]);
  }
}
