import { buildRunGraph } from '../../engine/prepare/run-graph.ts';
import type { RunView } from '../../engine/run.ts';
import { cached } from '../../model/collections.ts';
import type { EventId, GraphEvent } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import type { GateIndex } from '../../prove/gate-index.ts';
import { reach } from '../../prove/progress.ts';
import { timelineOf } from '../../report/timeline.ts';
import { objectRefOf } from './object-ref.ts';
import type { TimelineBar, TimelineChart } from './page-data.ts';

/** `endedAt` is when an unfinished run was given up. */
export function timelineChartOf(
  view: Pick<RunView, 'prepared' | 'walk'>,
  basis: TimelineChart['basis'],
  endedAt?: number,
): TimelineChart {
  const { phase, duration, spans, criticalObjects } = timelineOf(view);
  const critical = new Set(criticalObjects);
  const { progress, times } = view.walk;
  const isComplete = progress.hasAll(view.prepared.layout.plan.goal);
  const replay = isComplete ? replayWithoutWaves(view) : undefined;
  const bars = spans.map(({ object, ...span }): TimelineBar => {
    const couldStart = replay?.starts.get(object);
    const isSooner = couldStart !== undefined && couldStart < (span.applied ?? span.deleting ?? 0);
    // A hook that nothing waits for is done once it is applied.
    const ready = span.ready ?? (isComplete ? span.applied : undefined);
    const isCritical = span.isCritical && critical.has(object);
    return { ...objectRefOf(object), ...span, ready, isCritical, couldStart: isSooner ? couldStart : undefined };
  });
  return {
    picture: phase,
    basis,
    isComplete,
    duration: isComplete || endedAt === undefined ? duration : Math.max(endedAt - times[0]! || 0, duration),
    lostToWaves: replay && Math.max(duration - replay.duration, 0),
    bars,
  };
}

interface ReplayedTimes {
  readonly duration: number;
  /** When each object is first written or deleted. */
  readonly starts: ReadonlyMap<KubeObject, number>;
}

/** Returns when the last of an event's gates opens. An input with no time never happens. */
export function gatesOpenAt(network: GateIndex, event: EventId, times: ArrayLike<number>): number {
  let opening = -Infinity;
  for (const { on, count } of network.gatesOf(event)) {
    if (count === 0) continue;
    const known = on.map((input) => times[input]!).filter(Number.isFinite);
    opening = Math.max(opening, known.sort((a, b) => a - b)[count - 1] ?? Infinity);
  }
  return opening;
}

/** Replays a finished run under `--order needs`, with each event taking as long as it did once its gates were open. */
function replayWithoutWaves({ prepared, walk }: Pick<RunView, 'prepared' | 'walk'>): ReplayedTimes {
  const { id, revision, found, operation, layout } = prepared;
  const { knowledge } = layout.plan.input;
  const took = new Map<string, number>();
  const keys = keysOf(layout.plan.events);
  for (const event of walk.progress.schedule) {
    const opening = Math.max(gatesOpenAt(layout.network, event, walk.times), walk.times[0]!);
    took.set(keys[event]!, Math.max(walk.times[event]! - opening, 0));
  }

  const { plan, network } = buildRunGraph(
    { id, contents: { ...revision, order: 'needs' }, knowledge, found },
    operation,
  );
  const lengths = keysOf(plan.events).map((key) => (key && took.get(key)) || 0);
  const { schedule } = reach(network);
  const times = new Float64Array(network.size).fill(Infinity);
  // An input of a quorum may come later in the schedule and still be sooner in time, so one pass may not do.
  for (let hasMoved = true; hasMoved;) {
    hasMoved = false;
    for (const event of schedule) {
      const time = Math.max(gatesOpenAt(network, event, times), 0) + lengths[event]!;
      if (time < times[event]!) [times[event], hasMoved] = [time, true];
    }
  }
  const starts = new Map<KubeObject, number>();
  plan.events.forEach(({ step, object }, event) => {
    if (step === 'applied' || step === 'deleting') cached(starts, object, () => times[event]!);
  });
  return { duration: plan.goal.reduce((last, event) => Math.max(last, times[event]!), 0), starts };
}

/** Gives each event a key that is the same under any order of the same objects. */
function keysOf(events: readonly GraphEvent[]): string[] {
  const counts = new Map<string, number>();
  return events.map(({ step, object }) => {
    if (step === 'barrier') return '';
    const key = `${step} ${object.key}`;
    return `${key} ${counts.set(key, (counts.get(key) ?? 0) + 1).get(key)}`;
  });
}
