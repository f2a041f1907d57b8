import type { EventId, Wait } from '../model/graph.ts';

/** `retry` and `unproven` are advice, and leave the verdict `ok`. */
export type FaultKind = 'deadlock' | 'race' | 'retry' | 'unproven';
export type Verdict = 'deadlock' | 'race' | 'ok';

export interface Fault {
  readonly kind: FaultKind;
  /** A cycle of waits, or a single wait that is never met. */
  readonly waits: readonly Wait[];
  /** In a fault of timing, `early` must not happen before `late`, but nothing prevents that. */
  readonly unordered?: { readonly early: EventId; readonly late: EventId };
  /** For a race, this is a schedule that ends stuck or at the write that fails. */
  readonly witness?: readonly EventId[];
}

export function verdictOf(faults: readonly { readonly kind: string }[]): Verdict {
  if (faults.some((fault) => fault.kind === 'deadlock')) return 'deadlock';
  return faults.some((fault) => fault.kind === 'race') ? 'race' : 'ok';
}
