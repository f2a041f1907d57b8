import type { CauseSeverity } from '../diagnose/causes/cause.ts';
import type { Diagnosis } from '../diagnose/diagnose.ts';
import { cached } from '../model/collections.ts';
import type { EventId, Graph, Wait } from '../model/graph.ts';
import type { KubeObject } from '../model/object.ts';
import { unmetWaits } from '../prove/cycles.ts';
import { describeCondition, linksOf, type Link } from '../prove/describe-waits.ts';
import type { Progress } from '../prove/progress.ts';
import type { PreparedRun } from './prepare/prepared-run.ts';
import type { LogTail, ObjectFailure } from './walk/run-events.ts';

/** Only this many holdups get a chain and a diagnosis. The rest are listed. */
export const MOST_DETAILED = 3;

/** An object whose gates are all open, and which has still not finished its step. */
export interface Holdup {
  readonly object: KubeObject;
  readonly step: string;
  readonly reason: string;
  /** The chain of waits from something that this object blocks down to the object. */
  readonly chain: readonly Link[];
  /** The root cause, as read from the cluster. */
  readonly diagnosis?: Diagnosis;
  readonly log?: LogTail;
  /** It is absent if the object was not examined. */
  readonly severity?: CauseSeverity;
}

export interface RunExplanation {
  readonly holdups: readonly Holdup[];
  /** The number of holdups that the diagnosis did not get to. */
  readonly unexamined?: number;
}

export interface RunProgress {
  readonly prepared: PreparedRun;
  readonly walk: { readonly progress: Progress };
  readonly reasons: ReadonlyMap<KubeObject, string>;
  /** Events that have happened although their gates have since closed again. They are not reported as missing. */
  readonly happened?: ReadonlySet<EventId | undefined>;
}

/** Explains from a phase's graph why the phase has not finished. The `detailed` holdups, or the first, get a chain. */
export function explainUnfinished(
  standing: RunProgress,
  failures: readonly ObjectFailure[] = [],
  detailed?: ReadonlySet<KubeObject>,
): RunExplanation {
  const { prepared, walk, reasons } = standing;
  const { plan } = prepared.layout;
  const paths = pathsToDueEvents(
    { events: plan.events, goal: plan.goal.filter((event) => !standing.happened?.has(event)) },
    walk.progress,
  );
  const failed = new Map(failures.map(({ object, message }) => [object, message]));
  const holdups = new Map<KubeObject, Holdup>();
  for (const [object, reason] of failed) holdups.set(object, { object, step: 'failed', reason, chain: [] });
  for (const [event, path] of paths) {
    const { object, step } = plan.events[event]!;
    if (!object || (failed.size > 0 ? !failed.has(object) : holdups.has(object))) continue;
    const reason = failed.get(object) ?? reasons.get(object) ?? UNDER_WAY[step] ?? 'it is under way';
    const chain = (detailed?.has(object) ?? holdups.size <= MOST_DETAILED) ? linksOf(plan.events, path()) : [];
    holdups.set(object, { object, step, reason, chain });
  }
  for (const { object, log } of failures) if (log) holdups.set(object, { ...holdups.get(object)!, log });
  return { holdups: [...holdups.values()] };
}

export interface ObjectWait {
  readonly on: KubeObject;
  /** As in "waits until Job migrate has completed". */
  readonly text: string;
}

/** Returns a function that finds an object for which an event waits. It looks past barriers, and at each only once. */
export function waitFinder(events: Graph['events'], progress: Progress): (event: EventId) => ObjectWait | undefined {
  const behindBarriers = new Map<EventId, ObjectWait | undefined>();
  return function waitOf(event): ObjectWait | undefined {
    const [gate] = progress.closedGatesOf(event);
    const on = gate?.on.find((input) => !progress.has(input));
    if (!gate || on === undefined) return undefined;
    const awaited = events[on]!;
    if (awaited.step === 'barrier') return cached(behindBarriers, on, () => waitOf(on));
    const quorum = gate.count < gate.on.length ? ` (${gate.count} of ${gate.on.length})` : '';
    return { on: awaited.object, text: `waits until ${describeCondition(awaited)}${quorum}` };
  };
}

const UNDER_WAY: Readonly<Record<string, string>> = {
  applied: 'it has not been applied yet',
  deleting: 'it has not been deleted yet',
};

/**
 * Finds each event that is due and has not happened, with a path of waits that leads to it. The search starts from the
 * events that have not begun, because those are what the user is waiting for.
 */
function pathsToDueEvents(
  { events, goal }: Pick<Graph, 'events' | 'goal'>,
  progress: Progress,
): Map<EventId, () => Wait[]> {
  const reachedBy = new Map<EventId, Wait | undefined>();
  const paths = new Map<EventId, () => Wait[]>();
  const pathTo = (event: EventId): Wait[] => {
    const path: Wait[] = [];
    for (let wait = reachedBy.get(event); wait; wait = reachedBy.get(wait.gate.event)) path.push(wait);
    return path.reverse();
  };
  const rank = (event: EventId): number => (progress.isDue(event) ? 2 : Number(events[event]!.step === 'barrier'));
  const roots = goal.filter((event) => !progress.has(event)).sort((a, b) => rank(a) - rank(b));
  for (const root of roots) {
    if (reachedBy.has(root)) continue;
    reachedBy.set(root, undefined);
    const queue = [root];
    for (const event of queue) {
      if (progress.isDue(event)) paths.set(event, () => pathTo(event));
      for (const wait of unmetWaits(progress, event)) {
        if (wait.on === undefined || reachedBy.has(wait.on)) continue;
        reachedBy.set(wait.on, wait);
        queue.push(wait.on);
      }
    }
  }
  return paths;
}
