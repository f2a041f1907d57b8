import type { RunView } from '../engine/run.ts';
import { isPreexisting, START } from '../graph/lifecycle.ts';
import type { EventId, Gate, Phase } from '../model/graph.ts';
import type { KubeObject } from '../model/object.ts';

/**
 * One application or deletion of an object. Times are milliseconds from the start of the phase, and absent for what did
 * not happen.
 */
export interface TimelineSpan {
  readonly object: KubeObject;
  readonly hook?: string;
  /** The object is not written: it only groups others, as an expanded Application does. */
  readonly isVirtual: boolean;
  readonly applied?: number;
  readonly ready?: number;
  readonly deleting?: number;
  readonly gone?: number;
  readonly isCritical: boolean;
}

export interface Timeline {
  readonly phase: Phase;
  readonly duration: number;
  readonly spans: readonly TimelineSpan[];
  /** The events that set the duration, from first to last. */
  readonly criticalPath: readonly { readonly event: EventId; readonly at: number }[];
  /** The objects of that path that took time, in order. The terminal and the page both show these. */
  readonly criticalObjects: readonly KubeObject[];
}

export function timelineOf({ prepared, walk }: Pick<RunView, 'prepared' | 'walk'>): Timeline {
  const { plan } = prepared.layout;
  const timeOf = (event: EventId | undefined): number | undefined =>
    event === undefined || event === START || !walk.progress.has(event)
      ? undefined
      : walk.times[event]! - walk.times[START]!;
  const criticalPath = criticalPathOf(walk).map((event) => ({ event, at: timeOf(event) ?? 0 }));
  const critical = new Set<EventId | undefined>(criticalPath.map(({ event }) => event));
  critical.delete(START);
  const alreadyDeleted = new Set(
    prepared.revision.entries.filter((_, at) => prepared.states[at]!.deleted).map(({ object }) => object),
  );
  const virtual = new Set(prepared.revision.entries.filter((entry) => entry.virtual).map(({ object }) => object));
  const spans = plan.lifecycles
    .filter((life) => !isPreexisting(life) || (life.removal && !alreadyDeleted.has(life.object)))
    .map(({ object, hook, applied, ready, removal }) => ({
      object,
      hook,
      isVirtual: virtual.has(object),
      applied: timeOf(applied),
      ready: timeOf(ready),
      deleting: timeOf(removal?.deleting),
      gone: timeOf(removal?.gone),
      isCritical: [applied, ready, removal?.deleting, removal?.gone].some((event) => critical.has(event)),
    }));
  const criticalObjects = criticalPath
    .filter(({ at }, index) => at > (criticalPath[index - 1]?.at ?? 0))
    .flatMap(({ event }) => plan.events[event]?.object ?? [])
    .filter((object, index, all) => object.key !== all[index - 1]?.key);
  return { phase: plan.input.phase, duration: criticalPath.at(-1)?.at ?? 0, spans, criticalPath, criticalObjects };
}

/** Walks back from the last event, each time to the input that opened its last gate. */
function criticalPathOf({ progress }: RunView['walk']): EventId[] {
  const positions = new Map(progress.schedule.map((event, position) => [event, position]));
  const openerOf = ({ on, count }: Gate): number =>
    on.flatMap((input) => positions.get(input) ?? []).sort((a, b) => a - b)[count - 1] ?? -1;
  const path: EventId[] = [];
  for (let event = progress.schedule.at(-1); event !== undefined;) {
    path.push(event);
    const opener: number = progress.network.gatesOf(event).reduce((last, gate) => Math.max(last, openerOf(gate)), -1);
    event = progress.schedule[opener];
  }
  return path.reverse();
}
