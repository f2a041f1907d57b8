import { buildRunGraph } from '../../engine/prepare/run-graph.ts';
import type { RunView } from '../../engine/run.ts';
import { cached } from '../../model/collections.ts';
import type { EventId, GraphEvent } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Network } from '../../prove/gate-index.ts';
import { reach } from '../../prove/progress.ts';

export interface ReplayedTimes {
  readonly duration: number;
  /** When each object is first written or deleted. */
  readonly starts: ReadonlyMap<KubeObject, number>;
}

/** Returns when the last of an event's gates opens. An input with no time never happens. */
export function gatesOpenAt(network: Network, event: EventId, times: ArrayLike<number>): number {
  let opening = -Infinity;
  for (const { on, count } of network.gatesOf(event)) {
    if (count === 0) continue;
    const known = on.map((input) => times[input]!).filter(Number.isFinite);
    opening = Math.max(opening, known.sort((a, b) => a - b)[count - 1] ?? Infinity);
  }
  return opening;
}

/** Replays a finished run under `--order needs`, with each event taking as long as it did once its gates were open. */
export function replayWithoutWaves({ prepared, walk }: Pick<RunView, 'prepared' | 'walk'>): ReplayedTimes {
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
