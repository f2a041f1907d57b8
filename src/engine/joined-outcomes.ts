// The outcome of a run that took several walks.
import type { KubeObject } from '../model/object.ts';
import { TimedOut } from './clients/deadline.ts';
import { explainUnfinished } from './explain-unfinished.ts';
import { maskedMessageOf } from './prepare/run-maskers.ts';
import type { RunOutcome } from './run.ts';

/** The last walk's outcome, with what the earlier one wrote and deleted. */
export function joined(earlier: RunOutcome, later: RunOutcome): RunOutcome {
  const present = new Map(later.prepared.revision.entries.map(({ object }) => [object.key, object]));
  const both = (field: 'written' | 'removed'): Set<KubeObject> =>
    new Set([...[...earlier[field]].map((object) => present.get(object.key) ?? object), ...later[field]]);
  return { ...later, written: both('written'), removed: both('removed') };
}

/** The outcome when no walk could follow the one that was stopped. */
export function endedBy(earlier: RunOutcome, error: unknown, signal: AbortSignal | undefined): RunOutcome {
  if (signal?.aborted) return earlier;
  const explanation = explainUnfinished(earlier);
  if (error instanceof TimedOut) return { ...earlier, result: 'timeout', explanation };
  return { ...earlier, result: 'failed', explanation, message: maskedMessageOf(earlier.prepared, error) };
}
