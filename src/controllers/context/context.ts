import type { Informer } from '../../cluster/informer.ts';
import type { FairSemaphore } from '../../controller-runtime/fair-semaphore.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import type { WorkQueue } from '../../controller-runtime/work-queue.ts';
import type { Migration } from '../../kube/managed-fields.ts';
import type { CelBudgets } from './cel-budgets.ts';
import type { CompositionState } from './composition-state.ts';
import type { CompositionDependencies } from './depends-on.ts';
import type { DriftDetector } from './drift-detector.ts';
import type { InputWatches } from './inputs.ts';
import type { OtherShards } from './other-shards.ts';
import type { ResourceFilter } from './resource-filter.ts';
import type { TenantClients } from './tenant-clients.ts';

export interface CompositionSettings {
  readonly runner: 'pod' | 'process';
  /** The image whose /bin/sleep, which must be statically linked, keeps a synthesizer's pod alive. */
  readonly waitImage: string;
  readonly trustNamespace?: readonly string[];
  readonly allowLocalGit?: boolean;
  readonly migration?: Migration;
  /** These two flags stay strings, so that `manifests` can pass them on. */
  readonly concurrencyLimit: string;
  readonly rolloutCooldown: string;
}

export interface CompositionContext {
  readonly runtime: Runtime;
  readonly settings: CompositionSettings;
  readonly filter: ResourceFilter;
  readonly compositions: Informer;
  readonly otherShards: OtherShards;
  readonly synthesizers: Informer;
  /** The state of each Composition in this shard, by namespace/name. */
  readonly states: Map<string, CompositionState>;
  readonly clients: TenantClients;
  readonly inputs: InputWatches;
  readonly drift: DriftDetector;
  readonly ledgers: Informer<true>;
  readonly dependencies: CompositionDependencies;
  readonly budgets: CelBudgets;
  /** Each kind of slow work has slots of its own, so that one kind cannot starve another. */
  readonly slots: Readonly<Record<'polls' | 'fetches' | 'renders' | 'synthesizers' | 'runs', FairSemaphore>>;
  readonly queues: Readonly<Record<'decisions' | 'syntheses' | 'polls' | 'runs' | 'rollouts', WorkQueue>>;
}
