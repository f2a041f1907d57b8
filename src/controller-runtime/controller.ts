import type { JsonObject } from '../model/json.ts';
import type { Converter } from './converter.ts';
import type { Runtime } from './runtime.ts';

export type PolicyRule = { apiGroups: string[]; resources: string[]; verbs: string[]; resourceNames?: string[] };

/** What `tideway controller`, `manifests` and `import` need from one controller. `Settings` are its flags. */
export interface Controller<Settings> {
  readonly definitions: readonly JsonObject[];
  /** The RBAC rules that it needs in the shard's namespaces. */
  readonly rules: readonly PolicyRule[];
  /** The RBAC rules that it needs cluster-wide, in every shard. */
  readonly clusterRules?: readonly PolicyRule[];
  readonly converters: readonly Converter[];
  /** Resolves once its caches are full and its queues run. It stops with the runtime's signal. */
  start(runtime: Runtime, settings: Settings): Promise<void>;
}
