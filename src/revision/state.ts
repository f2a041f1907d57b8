import * as v from 'valibot';
import { UNAPPLIED_REASONS } from './unapplied-value.ts';

const PathSchema = v.pipe(v.array(v.union([v.string(), v.number()])), v.readonly());

export const StateSchema = v.object({
  /** It has been written, or its deletion has been asked for. */
  reconciled: v.optional(v.boolean()),
  /** When it became ready. For a tombstone, that is when its deletion was confirmed. */
  ready: v.optional(v.string()),
  /** Why its status could not be read. It counts as ready all the same, unless the run required more. */
  unverified: v.optional(v.string()),
  /** A run wrote it and did not wait, so it is not known to be ready. */
  unawaited: v.optional(v.boolean()),
  deleted: v.optional(v.boolean()),
  error: v.optional(v.string()),
  /** The error with which its write or deletion was still being retried when the last run stopped. */
  lastError: v.optional(v.string()),
  kept: v.optional(v.string()),
  /** The revision has nothing to do for it, as for a hook of another operation. */
  idle: v.optional(v.boolean()),
  fingerprint: v.optional(v.string()),
  /** The declared values that the last write left as they were. */
  unapplied: v.optional(
    v.array(
      v.object({
        path: PathSchema,
        reason: v.picklist(UNAPPLIED_REASONS),
      }),
    ),
  ),
  /** The fields to which its chart gives a new value in each render. An apply keeps their live values. */
  generated: v.optional(v.array(PathSchema)),
  /** For a Job or a hook: how far each of its runs has got. */
  runs: v.optional(v.record(v.string(), v.picklist(['started', 'done']))),
});

export type EntryState = Readonly<v.InferOutput<typeof StateSchema>>;

export type StackState = 'Reconciling' | 'NotReady' | 'Ready' | 'Failed' | 'Deleting';

interface Tally {
  readonly total: number;
  readonly reconciled: number;
  readonly ready: number;
  readonly failed: number;
}

function isSettled({ ready, idle, kept }: EntryState): boolean {
  return ready !== undefined || idle === true || kept !== undefined;
}

export function tally(states: readonly EntryState[]): Tally {
  const count = (test: (state: EntryState) => boolean): number => states.filter(test).length;
  return {
    total: states.length,
    reconciled: count((state) => state.reconciled === true || isSettled(state)),
    ready: count(isSettled),
    failed: count(({ error }) => error !== undefined),
  };
}

export function stackStateOf({ total, reconciled, ready, failed }: Tally, isDeleting: boolean): StackState {
  if (isDeleting) return 'Deleting';
  if (failed > 0) return 'Failed';
  return ready === total ? 'Ready' : reconciled === total ? 'NotReady' : 'Reconciling';
}
