import type { KubeObject } from '../../model/object.ts';
import type { Operation } from './hook-annotations.ts';

/** What Tideway's own deployer is asked to do. */
export interface Course {
  readonly operation: Operation;
  /** `needs` drops wave and group numbers. */
  readonly order: 'declared' | 'needs';
  /** The objects that are due for deletion and stay, with why. */
  readonly kept: ReadonlyMap<KubeObject, string>;
  /** Whether an object is on the cluster. Without a cluster, a settled install is taken to be. */
  readonly isPresent?: (object: KubeObject) => boolean;
  readonly skipHooks?: boolean;
}

export const BY_TIDEWAY = 'Tideway';
