import type { Informer } from '../../cluster/informer.ts';
import type { Slots } from '../../controller-runtime/fair-semaphore.ts';
import type { Runtime } from '../../controller-runtime/runtime.ts';
import type { WorkQueue } from '../../controller-runtime/work-queue.ts';
import type { Migration } from '../../kube/managed-fields.ts';
import type { ExpressionBudgets } from './cel-budgets.ts';
import type { Track } from './composition-state.ts';
import type { Dependencies } from './depends-on.ts';
import type { Drift } from './drift-detector.ts';
import type { Inputs } from './input-watches.ts';
import type { Part } from './resource-filter.ts';
import type { Access } from './tenant-clients.ts';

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

/** The caches, queues and services shared by all parts of the Composition controller. */
export interface Context {
  readonly runtime: Runtime;
  readonly settings: CompositionSettings;
  readonly part: Part;
  readonly compositions: Informer;
  readonly synthesizers: Informer;
  /** The state of each Composition in this shard, by namespace/name. */
  readonly tracks: ReadonlyMap<string, Track>;
  readonly access: Access;
  readonly inputs: Inputs;
  readonly drift: Drift;
  readonly ledgers: Informer<true>;
  readonly dependencies: Dependencies;
  readonly budgets: ExpressionBudgets;
  /** Each kind of slow work has slots of its own, so that one kind cannot starve another. */
  readonly slots: Readonly<Record<'polls' | 'fetches' | 'renders' | 'synthesizers' | 'runs', Slots>>;
  readonly queues: Readonly<Record<'decisions' | 'syntheses' | 'polls' | 'runs' | 'rollouts', WorkQueue>>;
}
