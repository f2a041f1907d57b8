import type { Runtime } from '../../controller-runtime/runtime.ts';
import type { Caches } from './caches.ts';
import type { PodNames } from './pod-names.ts';
import type { CliqueWriter } from './writer.ts';

export interface CliqueSettings {
  /** The image of the init container in which a pod waits. It needs `sh` and `sleep`. */
  readonly waitImage: string;
}

export interface CliqueContext {
  readonly runtime: Runtime;
  readonly settings: CliqueSettings;
  readonly caches: Caches;
  readonly writer: CliqueWriter;
  readonly podNames: PodNames;
}

/** Requeues the replica at a time, in milliseconds since the epoch. */
export type RequeueAt = (time: number) => void;
