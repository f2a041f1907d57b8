import { objectKey, type Informer } from '../../cluster/informer.ts';
import { hasStatus } from '../../cluster/port.ts';
import { isInShard, type Shard } from '../../controller-runtime/shard.ts';
import { distinctBy } from '../../model/collections.ts';
import { findCycles } from '../../prove/find-cycles.ts';
import { stackKeyOf } from '../../revision/ownership.ts';
import { COMPOSITIONS, isDeleting, type Composition, type CompositionId, type DependencyStatus } from '../api/types.ts';
import type { TenantClients } from './tenant-clients.ts';

const MOST_NAMED = 50;

function dependenciesOf({ metadata, spec }: Composition): CompositionId[] {
  return (spec.dependsOn ?? []).map(({ name, namespace }) => ({ name, namespace: namespace || metadata.namespace }));
}

export function dependencyKeysOf(composition: Composition): string[] {
  return dependenciesOf(composition).map(stackKeyOf);
}

/** The Compositions of other shards. The look-ups answer only after `watch`. */
export interface OtherCompositions {
  readonly exist: boolean;
  watch(): Promise<void>;
  get(namespace: string, name: string): Composition | undefined;
  dependentsOf(key: string): Composition[];
}

/** Evaluates `dependsOn` in both directions. It reads only the objects, so it holds across a restart. */
export class CompositionDependencies {
  readonly #compositions: Informer;
  readonly #clients: TenantClients;
  readonly #shard: Shard;
  readonly #others: OtherCompositions;
  /** Those in this shard. */
  readonly dependentsOf: (key: string) => Composition[];

  constructor(compositions: Informer, clients: TenantClients, shard: Shard, others: OtherCompositions) {
    this.#shard = shard;
    this.#others = others;
    this.#compositions = compositions;
    this.#clients = clients;
    const index = compositions.index((object) => dependencyKeysOf(object as Composition));
    this.dependentsOf = (key) => index(key).filter((each) => isInShard(each, shard)) as Composition[];
  }

  async blockingDependencies(composition: Composition): Promise<DependencyStatus | undefined> {
    if (this.#others.exist && this.#leavesShard(composition)) await this.#others.watch();
    const blockedBy: DependencyStatus['blockedBy'] = [];
    for (const reference of dependenciesOf(composition)) {
      const reason = await this.#reasonBlockedBy(composition, reference);
      if (reason) blockedBy.push({ ...reference, reason });
    }
    const isForbidden = blockedBy.some(({ reason }) => reason === 'DependencyForbidden');
    const circular = isForbidden ? [] : dependenciesOf(composition).filter((each) => this.#leadsToCycle(each));
    if (circular.length === 0) return blockedFor('WaitingOnDependencies', blockedBy);
    const reason = 'CircularDependency';
    return { blocked: true, reason, blockedBy: circular.map((reference) => ({ ...reference, reason })) };
  }

  async blockingDependents(composition: Composition): Promise<DependencyStatus | undefined> {
    await this.#others.watch();
    const key = objectKey(composition);
    const dependents = distinctBy([...this.dependentsOf(key), ...this.#others.dependentsOf(key)], objectKey);
    const upstream = dependents.length > 0 ? this.#upstreamOf(composition) : new Set();
    const blockedBy: DependencyStatus['blockedBy'] = [];
    for (const dependent of dependents) {
      const { namespace, name } = dependent.metadata;
      // Members of a cycle would wait for each other for ever.
      if (isDeleting(dependent) && upstream.has(objectKey(dependent))) continue;
      if (!(await this.#mayRead(dependent, composition.metadata))) continue;
      if (blockedBy.push({ namespace, name, reason: 'DependentNotDeleted' }) === MOST_NAMED) break;
    }
    return blockedFor('WaitingOnDependents', blockedBy);
  }

  async #reasonBlockedBy(composition: Composition, reference: CompositionId): Promise<string | undefined> {
    if (!(await this.#mayRead(composition, reference))) return 'DependencyForbidden';
    const dependency = this.#get(reference);
    if (!dependency) return 'DependencyNotFound';
    const { metadata, spec, status } = dependency;
    const isFresh = spec.suspend || status?.currentSynthesis?.observedCompositionGeneration === metadata.generation;
    return status?.currentSynthesis?.ready && isFresh && !isDeleting(dependency) ? undefined : 'DependencyNotReady';
  }

  /**
   * Whether a Composition may read another. Without this check, anyone could probe other tenants and block their
   * deletions.
   */
  async #mayRead(composition: Composition, { namespace, name }: CompositionId): Promise<boolean> {
    if (namespace === composition.metadata.namespace) return true;
    try {
      await this.#clients.local(composition).cluster.get({ type: COMPOSITIONS, namespace, name });
      return true;
    } catch (error) {
      if (hasStatus(error, 400, 403)) return false;
      throw error;
    }
  }

  #own({ namespace, name }: CompositionId): Composition | undefined {
    const composition = this.#compositions.get(namespace, name) as Composition | undefined;
    return composition && isInShard(composition, this.#shard) ? composition : undefined;
  }

  #get(reference: CompositionId): Composition | undefined {
    return this.#own(reference) ?? this.#others.get(reference.namespace, reference.name);
  }

  /** Whether its dependencies, or theirs, name a Composition that this shard does not have. */
  #leavesShard(composition: Composition): boolean {
    return [...this.#upstreamOf(composition).values()].flatMap(dependenciesOf).some((each) => !this.#own(each));
  }

  #upstreamOf(start: Composition): Map<string, Composition> {
    const reached = new Map([[objectKey(start), start]]);
    for (const composition of reached.values()) {
      for (const next of this.#dependenciesOf(composition)) reached.set(objectKey(next), next);
    }
    return reached;
  }

  #leadsToCycle(reference: CompositionId): boolean {
    const start = this.#get(reference);
    return !!start?.spec.dependsOn && findCycles([start], (each) => this.#dependenciesOf(each)).length > 0;
  }

  #dependenciesOf(composition: Composition): Composition[] {
    return dependenciesOf(composition).flatMap((reference) => this.#get(reference) ?? []);
  }
}

function blockedFor(reason: string, blockedBy: DependencyStatus['blockedBy']): DependencyStatus | undefined {
  return blockedBy.length > 0 ? { blocked: true, reason, blockedBy } : undefined;
}
