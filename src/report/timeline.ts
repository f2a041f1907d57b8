import type { RunOutcome } from '../engine/run.ts';
import { isPreexisting, START } from '../graph/lifecycle.ts';
import type { EventId, Gate, Phase } from '../model/graph.ts';
import type { KubeObject } from '../model/object.ts';
import type { GateIndex } from '../prove/gate-index.ts';
import type { Progress } from '../prove/progress.ts';

/** A run, or the record of one, which does not say what was written. */
export type TimedRun = Pick<RunOutcome, 'prepared' | 'walk'> & Partial<Pick<RunOutcome, 'written' | 'states'>>;

/** One application or deletion of an object. Times are milliseconds into the phase, and absent for what did not happen. */
export interface TimelineSpan {
  readonly object: KubeObject;
  readonly hook?: string;
  /** The event at which it is applied, or else deleted. */
  readonly event: EventId;
  /** `virtual` is for an object that only groups others, as an expanded Application does. */
  readonly action: 'apply' | 'delete' | 'unchanged' | 'virtual';
  readonly times: Readonly<Partial<Record<'applied' | 'ready' | 'deleting' | 'gone', number>>>;
  readonly start?: number;
  readonly end?: number;
}

interface Timeline {
  readonly phase: Phase;
  readonly duration: number;
  /** In the order of the graph. */
  readonly spans: readonly TimelineSpan[];
  /** The spans that set the duration, from first to last. One that took no time is left out. */
  readonly criticalPath: readonly TimelineSpan[];
  /** The events by which that path runs through those spans. */
  readonly criticalEvents: readonly { readonly event: EventId; readonly at: number }[];
}

export function timelineOf({ prepared: { layout, revision, states }, walk, written }: TimedRun): Timeline {
  const timeOf = (event: EventId = START): number | undefined =>
    event !== START && walk.progress.has(event) ? walk.times[event]! - walk.times[START]! : undefined;
  const alreadyDeleted = new Set(revision.entries.filter((_, at) => states[at]!.deleted).map(({ object }) => object));
  const virtual = new Set(revision.entries.filter((entry) => entry.virtual).map(({ object }) => object));
  const isComplete = walk.progress.hasAll(layout.plan.goal);
  const spanAt = new Map<EventId | undefined, TimelineSpan>();
  const spans = layout.plan.lifecycles.flatMap((lifecycle) => {
    const { object, hook, applied, admitted, current, ready, removal } = lifecycle;
    const isDeletion = isPreexisting(lifecycle);
    if (isDeletion && (!removal || alreadyDeleted.has(object))) return [];
    // An object that nothing waits for is done once it is applied.
    const [event, last] = isDeletion ? [removal!.deleting, removal!.gone] : [applied, ready ?? applied];
    const isUnchanged = written && walk.progress.has(applied) && !written.has(object);
    const action = virtual.has(object) ? 'virtual' : isDeletion ? 'delete' : isUnchanged ? 'unchanged' : 'apply';
    const times = {
      applied: timeOf(applied),
      ready: timeOf(ready),
      deleting: timeOf(removal?.deleting),
      gone: timeOf(removal?.gone),
    };
    const end = timeOf(last) ?? (isComplete ? times.applied : undefined);
    const span: TimelineSpan = { object, hook, event, action, times, start: timeOf(event), end };
    if (action !== 'virtual')
      for (const own of [applied, admitted, current, ready, removal?.deleting, removal?.gone]) spanAt.set(own, span);
    return span;
  });
  const chain = chainToLastEvent(walk.progress).map((event) => ({ event, at: timeOf(event) ?? 0 }));
  const slow = chain.filter(({ at }, index) => at > (chain[index - 1]?.at ?? 0));
  const critical = new Set(slow.flatMap(({ event }) => spanAt.get(event) ?? []));
  return {
    phase: layout.plan.input.phase,
    duration: chain.at(-1)?.at ?? 0,
    spans,
    criticalPath: [...critical],
    criticalEvents: chain.filter(({ event }) => event !== START && critical.has(spanAt.get(event)!)),
  };
}

/** Returns the spans that get a row, by start and then by end. Those that have not begun come last. */
export function rowsOf({ spans }: Timeline): TimelineSpan[] {
  const byTime = (a = Number.MAX_VALUE, b = Number.MAX_VALUE): number => a - b;
  return spans
    .filter(({ action }) => action !== 'virtual')
    .sort((a, b) => byTime(a.start, b.start) || byTime(a.end, b.end));
}

/** Walks back from the last event, each time to the input that opened its last gate. */
function chainToLastEvent({ schedule, network }: Progress): EventId[] {
  const positions = new Map(schedule.map((event, position) => [event, position]));
  const path: EventId[] = [];
  for (
    let event = schedule.at(-1);
    event !== undefined;
    event = schedule[gatesOpenAt(network, event, (input) => positions.get(input))]
  ) {
    path.push(event);
  }
  return path.reverse();
}

type TimeOf = (input: EventId) => number | undefined;

/** Returns when the last of an event's gates opens. An input with no time never happens. */
export function gatesOpenAt(network: GateIndex, event: EventId, timeOf: TimeOf): number {
  return network.gatesOf(event).reduce((last, gate) => Math.max(last, opensAt(gate, timeOf)), -Infinity);
}

export function opensAt({ on, count }: Gate, timeOf: TimeOf): number {
  const known = on.map((input) => timeOf(input) ?? NaN).filter(Number.isFinite);
  return count === 0 ? -Infinity : (known.sort((a, b) => a - b)[count - 1] ?? Infinity);
}
