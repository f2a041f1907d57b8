import type { Runtime } from '../../controller-runtime/runtime.ts';
import type { Caches } from './caches.ts';
import type { PodNames } from './pod-names.ts';
import type { ShardChildren } from './shard-children.ts';
import type { Topologies } from './topologies.ts';
import type { CliqueWriter } from './writer.ts';

export interface CliqueSettings {
  /** The image of the init container in which a pod waits. It needs `sh` and `sleep`. */
  readonly waitImage: string;
}

export interface CliqueContext extends CliqueSettings {
  readonly runtime: Runtime;
  readonly caches: Caches;
  readonly topologies: Topologies;
  readonly writer: CliqueWriter;
  readonly podNames: PodNames;
  readonly children: ShardChildren;
}

export interface ReplicaContext extends CliqueContext {
  /** Whether a time has come. If it has not, the replica is requeued for then. */
  readonly hasCome: (time: number) => boolean;
}

export interface TaskFailure {
  readonly code: string;
  readonly description: string;
}
