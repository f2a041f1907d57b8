import type { JsonObject } from '../model/json.ts';
import type { Converter } from './converter.ts';
import type { Runtime } from './runtime.ts';

/** A rule of an RBAC role. */
export type Right = { apiGroups: string[]; resources: string[]; verbs: string[]; resourceNames?: string[] };

/** All that `tideway controller`, `manifests` and `import` know of one controller. `Settings` are its flags. */
export interface Controller<Settings> {
  readonly definitions: readonly JsonObject[];
  /** What it may do in the shard's namespaces. */
  readonly rights: readonly Right[];
  /** What it may do across the cluster, however it is sharded. */
  readonly clusterRights?: readonly Right[];
  readonly converters: readonly Converter[];
  /** Resolves once its caches are full and its queues run. It stops with the runtime's signal. */
  start(runtime: Runtime, settings: Settings): Promise<void>;
}
