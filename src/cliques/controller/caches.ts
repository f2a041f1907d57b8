import type { Informer, InformerListener } from '../../cluster/informer.ts';
import { knownType } from '../../controller-runtime/resource-types.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { cached, distinct } from '../../model/collections.ts';
import { LABELS } from '../model/labels.ts';
import { controllerUidOf, observeReplica, upTo, type Replica } from '../model/replica.ts';
import { templateOf, type GangScheduler } from '../model/template.ts';
import { CLIQUE_API_VERSION, MANAGED_BY_TIDEWAY, POD_GROUP_TYPES } from './child-manifests.ts';

export class Children {
  readonly informer: Informer;
  readonly #lookUp: (key: string) => LiveObject[];

  constructor(informer: Informer) {
    this.informer = informer;
    this.#lookUp = informer.index((child) => {
      const owner = controllerUidOf(child);
      return owner === undefined ? [] : [owner, `${owner}/${replicaIndexOf(child)}`];
    });
  }

  ofSet(set: LiveObject): LiveObject[] {
    return this.#lookUp(set.metadata.uid);
  }

  ofReplica(set: LiveObject, index: number): LiveObject[] {
    return this.#lookUp(`${set.metadata.uid}/${index}`);
  }
}

export function replicaIndexOf({ metadata }: LiveObject): number {
  return Number(metadata.labels?.[LABELS.setIndex]);
}

export class Caches {
  readonly #runtime: Runtime;
  readonly #podsByOwner: (uid: string) => LiveObject[];
  readonly #quotasIn: (namespace: string) => LiveObject[];
  readonly #podGroups = new Map<GangScheduler, Promise<Children>>();
  readonly #childListeners: InformerListener[] = [];

  private constructor(
    runtime: Runtime,
    readonly sets: Informer,
    readonly pods: Informer,
    readonly quotas: Informer,
    readonly cliques: Children,
    readonly groups: Children,
    readonly services: Children,
    readonly autoscalers: Children,
  ) {
    this.#runtime = runtime;
    this.#quotasIn = quotas.index((quota) => [quota.metadata.namespace!]);
    this.#podsByOwner = pods.index((pod) => [controllerUidOf(pod) ?? []].flat());
  }

  static async fill(runtime: Runtime): Promise<Caches> {
    const children = async (apiVersion: string, kind: string, labels?: typeof MANAGED_BY_TIDEWAY): Promise<Children> =>
      new Children(await runtime.watch(knownType(apiVersion, kind), labels));
    const informers = await Promise.all([
      runtime.watch(knownType(CLIQUE_API_VERSION, 'PodCliqueSet'), runtime.shard.labels),
      runtime.watch(knownType('v1', 'Pod'), MANAGED_BY_TIDEWAY),
      runtime.watch(knownType('v1', 'ResourceQuota')),
      children(CLIQUE_API_VERSION, 'PodClique'),
      children(CLIQUE_API_VERSION, 'PodCliqueScalingGroup'),
      children('v1', 'Service', MANAGED_BY_TIDEWAY),
      children('autoscaling/v2', 'HorizontalPodAutoscaler', MANAGED_BY_TIDEWAY),
    ]);
    return new Caches(runtime, ...informers);
  }

  onChildChange(listener: InformerListener): void {
    this.#childListeners.push(listener);
    for (const { informer } of this.#children()) informer.onChange(listener);
  }

  /**
   * PodGroups are watched from first use, since most clusters lack them. Returns `undefined` if the kind is not served.
   */
  async podGroups(scheduler: GangScheduler): Promise<Children | undefined> {
    const type = POD_GROUP_TYPES[scheduler];
    if (!this.#podGroups.has(scheduler) && !(await this.#runtime.cluster.resolve(type))) return undefined;
    return cached(this.#podGroups, scheduler, async () => {
      const children = new Children(await this.#runtime.watch(type, MANAGED_BY_TIDEWAY));
      for (const listener of this.#childListeners) children.informer.onChange(listener);
      return children;
    });
  }

  replica(set: LiveObject, index: number): Replica {
    return observeReplica(set, index, {
      cliques: this.cliques.ofReplica(set, index),
      groups: this.groups.ofReplica(set, index),
      podsOf: (clique) => this.#podsByOwner(clique.metadata.uid),
    });
  }

  hasQuota({ metadata }: LiveObject): boolean {
    return this.#quotasIn(metadata.namespace!).length > 0;
  }

  presentIndices(set: LiveObject): number[] {
    const indices = this.#children().flatMap((children) => children.ofSet(set).map(replicaIndexOf));
    return distinct(indices.filter(Number.isInteger)).sort((a, b) => a - b);
  }

  /** Returns the indices of the replicas that exist or should. */
  indices(set: LiveObject): number[] {
    return distinct([...upTo(templateOf(set).replicas), ...this.presentIndices(set)]);
  }

  #children(): Children[] {
    return [this.cliques, this.groups, this.services, this.autoscalers];
  }
}
