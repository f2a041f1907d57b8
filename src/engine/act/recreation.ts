import { KEEP, PRECIOUS_TYPES } from '../../deployers/own/hook-marks.ts';
import { RECREATE } from '../../deployers/own/release-marks.ts';
import type { Life } from '../../deployers/plan/life.ts';
import type { LiveObject } from '../../model/live-object.ts';
import { assess } from '../../readiness/assess.ts';
import { DEFAULT_POLICY } from '../../readiness/policy.ts';
import type { Prepared } from '../prepare/prepared.ts';
import { isTask } from './runs.ts';

/** Why an object whose change the server refused as immutable may not be deleted and made again, if it may not. */
export function objectionToRecreating(
  life: Life,
  live: LiveObject,
  prepared: Prepared,
  error: unknown,
): string | undefined {
  const advice = adviceFor(life, live, prepared);
  return advice && `${immutableFields(error)} cannot be changed. ${advice}`;
}

function adviceFor(life: Life, live: LiveObject, prepared: Prepared): string | undefined {
  const { object } = life;
  const isAsked = object.annotations[RECREATE] === 'true';
  if (!isAsked && !(isTask(life) && isOver(life, live, prepared))) {
    return `To have it deleted and made again, annotate it with ${RECREATE}: "true".`;
  }
  const isKept = [object, live.metadata].some(({ annotations }) => annotations?.[KEEP] === 'true');
  if (isKept) return `It is marked ${KEEP}, so it is not made again.`;
  const losesData = PRECIOUS_TYPES.includes(object.type) && !prepared.allowDelete?.includes(object.kind);
  return losesData ? `Making it again loses what it holds; pass --allow-delete ${object.kind} to go ahead.` : undefined;
}

/** A Job that a run has given up on counts as finished, or a wrong image could be neither mended nor rolled back. */
function isOver({ object: { key } }: Life, live: LiveObject, { ledger, operation }: Prepared): boolean {
  const hasFailed = ledger?.revision.entries.some(
    ({ object }, index) => object.key === key && ledger.states[index]!.error,
  );
  const isAbandoned = operation === 'rollback' && ledger?.head.revisions.at(-1)!.outcome !== 'ready';
  return endOf(live) !== 'waiting' || hasFailed === true || isAbandoned;
}

export function endOf(task: LiveObject): 'ready' | 'failed' | 'waiting' {
  return assess(task, { ...DEFAULT_POLICY, mustFinish: true }, 0).state;
}

/** The server's own message quotes the whole of the new value. */
function immutableFields(error: unknown): string {
  const fields =
    (error as { causes?: readonly { field?: string }[] }).causes?.flatMap(({ field }) => field ?? []) ?? [];
  return [...new Set(fields)].join(', ') || 'one of its fields';
}
