import type { KubeObject } from '../model/object.ts';
import { suggestedRule } from '../readiness/suggested-rule.ts';
import type { EntryState } from '../revision/state.ts';
import type { PreparedRun } from './prepare/prepared-run.ts';
import { sentenceMaskerFor } from './prepare/run-maskers.ts';

export interface UnverifiedObject {
  readonly object: KubeObject;
  readonly reason: string;
  /** The rule to write, as YAML. */
  readonly rule: string;
}

/** The objects of a run or a stack whose status could not be read. */
export function unverifiedObjects(run: { prepared: PreparedRun; states: readonly EntryState[] }): UnverifiedObject[] {
  const { prepared, states } = run;
  if (prepared.operation === 'delete') return [];
  return prepared.revision.entries.flatMap(({ object, tombstone }, index) => {
    const reason = states[index]!.unverified;
    if (reason === undefined || tombstone) return [];
    return { object, reason, rule: sentenceMaskerFor(prepared)(suggestedRule(object, prepared.found.get(object.key))) };
  });
}
