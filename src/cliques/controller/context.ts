import type { Runtime } from '../../controller-runtime/runtime.ts';
import type { Caches } from './caches.ts';
import type { PodNames } from './pod-names.ts';
import type { Writer } from './writer.ts';

export interface CliqueSettings {
  /** The image of the init container in which a pod waits. It needs `sh` and `sleep`. */
  readonly waitImage: string;
}

/** The caches, clients and settings that all reconcilers of cliques share. */
export interface Context {
  readonly runtime: Runtime;
  readonly settings: CliqueSettings;
  readonly caches: Caches;
  readonly writer: Writer;
  readonly podNames: PodNames;
}

/** Requeues the replica at a time, in milliseconds since the epoch. */
export type WakeAt = (time: number) => void;
