import type { Phase } from './graph.ts';
import type { Origin } from './object.ts';

/** An `accept` entry of tideway.yaml: a known finding that must not fail a check. */
export interface Acceptance {
  readonly code: string;
  /** A glob over `Kind/name` or `Kind/namespace/name`. */
  readonly object: string;
  /** The keys of the objects that `object` matched under a former name of their release. */
  readonly renamed?: readonly string[];
  readonly phase?: Phase;
  readonly reason: string;
  readonly origin: Origin;
}
