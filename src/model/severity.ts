import type { Code } from './finding-codes.ts';
import type { Phase } from './graph.ts';

/** Only an `error` fails a check. */
export type Severity = 'error' | 'warning' | 'note';

/** A `severity` entry of tideway.yaml. Without a code or a phase, it applies to all. */
export interface SeveritySetting {
  readonly code?: Code;
  readonly phase?: Phase;
  readonly level: 'error' | 'warning' | 'off';
}
