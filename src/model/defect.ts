import type { Origin } from './object.ts';

/** Why the deployer would fail on a source too, as opposed to a source that only Tideway cannot read. */
export interface Defect {
  readonly code: 'missing-path' | 'build-failed';
  /** What is wrong, as a clause. It never quotes a Secret's value. */
  readonly text: string;
  /** The missing path as it is written, and the like one that is there. */
  readonly written?: string;
  readonly meant?: string;
  /** Absent if it is in the object that declares the source. */
  readonly origin?: Origin;
  /** The repository that lacks the path, if its URL does not show that it is the one being checked. */
  readonly repository?: string;
  /** What the deployer may have that Tideway had not, so that the source would build: `values` or a `cluster`. */
  readonly lacking?: 'values' | 'cluster';
  /**
   * Set if other values may cure it. A chart has `refused` its values with `required`, `fail` or its schema, or has
   * merely `failed` with them.
   */
  readonly withValues?: 'refused' | 'failed';
}
