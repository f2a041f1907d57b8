import type { Migration } from '../../kube/managed-fields.ts';

export interface CompositionSettings {
  readonly runner: 'pod' | 'process';
  /** Its /bin/sleep, which must be statically linked, keeps a synthesizer's pod alive. */
  readonly waitImage: string;
  readonly trustNamespace?: readonly string[];
  readonly allowLocalGit?: boolean;
  readonly migration?: Migration;
  /** These two are as they were typed, so that `manifests` can pass them on. */
  readonly concurrencyLimit: string;
  readonly rolloutCooldown: string;
}
