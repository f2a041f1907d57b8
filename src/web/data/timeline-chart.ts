import { buildRunGraph } from '../../engine/prepare/run-graph.ts';
import { START } from '../../graph/lifecycle.ts';
import type { EventId, Gate, GraphEvent } from '../../model/graph.ts';
import { gateLink, quorumOf } from '../../prove/describe-waits.ts';
import { reach } from '../../prove/progress.ts';
import { gatesOpenAt, opensAt, rowsOf, timelineOf, type TimedRun, type TimelineSpan } from '../../report/timeline.ts';
import type { EntryState } from '../../revision/state.ts';
import { objectRefOf } from './object-ref.ts';
import type { CardState, TimelineBar, TimelineChart } from './page-data.ts';

/** `endedAt` is when an unfinished run was given up. */
export function timelineChartOf(run: TimedRun, basis: TimelineChart['basis'], endedAt?: number): TimelineChart {
  const timeline = timelineOf(run);
  const { phase, duration, criticalPath } = timeline;
  const { progress, times } = run.walk;
  const isComplete = progress.hasAll(run.prepared.layout.plan.goal);
  const replay = isComplete ? replayWithoutWaves(run) : undefined;
  const states = new Map(run.prepared.revision.entries.map(({ object }, index) => [object, run.states?.[index]]));
  const rows = rowsOf(timeline);
  const positions = new Map(rows.map((span, index) => [span, index]));
  return {
    picture: phase,
    basis,
    isComplete,
    duration: isComplete || endedAt === undefined ? duration : Math.max(endedAt - times[START]! || 0, duration),
    lostToWaves: replay && Math.max(duration - replay.duration, 0),
    bars: rows.map((span) => {
      const { object, event, hook, action, start, end } = span;
      const state = stateOf(span, states.get(object));
      return {
        ...objectRefOf(object),
        hook,
        action,
        state,
        start,
        end,
        needsMet: replay?.needsMetAt(event),
        wait: longestNeedOf(run, event),
      };
    }),
    criticalPath: criticalPath.map((span) => positions.get(span)!),
  };
}

function stateOf({ action, start, end }: TimelineSpan, recorded: EntryState | undefined): CardState {
  if (end !== undefined) return action === 'delete' ? 'gone' : recorded?.unverified ? 'unverified' : 'ready';
  if (recorded?.error) return 'failed';
  return start === undefined ? 'waiting' : action === 'delete' ? 'deleting' : 'applied';
}

function longestNeedOf({ prepared: { layout }, walk: { times } }: TimedRun, event: EventId): TimelineBar['wait'] {
  const openingOf = (gate: Gate): number => opensAt(gate, (input) => times[input]);
  const needs = layout.network
    .gatesOf(event)
    .filter((gate) => gate.reason.kind === 'need' && openingOf(gate) > times[START]!);
  const last = needs.sort((a, b) => openingOf(a) - openingOf(b)).at(-1);
  return last && { text: gateLink(layout.plan.events, last).text, quorum: quorumOf(last) };
}

interface Replay {
  readonly duration: number;
  /** When, in the real run, an event had nothing but wave numbers left to wait for. */
  readonly needsMetAt: (event: EventId) => number | undefined;
}

/** Replays a finished run under `--order needs`, with each event taking as long as it did once its gates were open. */
function replayWithoutWaves({ prepared, walk }: TimedRun): Replay {
  const { id, revision, found, operation, layout } = prepared;
  const { knowledge } = layout.plan.input;
  const { plan, network } = buildRunGraph(
    { id, contents: { ...revision, order: 'needs' }, knowledge, found },
    operation,
  );
  const [realKeys, keys] = [keysOf(layout.plan.events), keysOf(plan.events)];
  const realEvents = new Map(walk.progress.schedule.map((event) => [realKeys[event], event]));
  const realTime = (event: EventId): number => walk.times[event]! - walk.times[START]!;
  const { schedule } = reach(network);

  /** `timeOf` gets each event that the real run has too, and the time at which its gates open here. */
  const replay = (timeOf: (real: EventId, opening: number) => number): Float64Array => {
    const times = new Float64Array(network.size).fill(Infinity);
    // An input of a quorum may come later in the schedule and still be sooner in time, so one pass may not do.
    for (let hasMoved = true; hasMoved;) {
      hasMoved = false;
      for (const event of schedule) {
        const opening = Math.max(
          gatesOpenAt(network, event, (input) => times[input]),
          0,
        );
        const real = keys[event] ? realEvents.get(keys[event]) : undefined;
        const time = real === undefined ? opening : timeOf(real, opening);
        if (time < times[event]!) [times[event], hasMoved] = [time, true];
      }
    }
    return times;
  };
  const sooner = replay(
    (real, opening) => opening + Math.max(realTime(real) - Math.max(gatesOpenAt(layout.network, real, realTime), 0), 0),
  );
  const actual = replay(realTime);
  const openings = new Map(
    keys.map((key, event) => [
      key,
      Math.max(
        gatesOpenAt(network, event, (input) => actual[input]),
        0,
      ),
    ]),
  );
  return {
    duration: plan.goal.reduce((last, event) => Math.max(last, sooner[event]!), 0),
    needsMetAt: (event) => openings.get(realKeys[event]!),
  };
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
