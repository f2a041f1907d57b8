import type { RunView } from '../../engine/run.ts';
import { timelineOf } from '../../report/timeline.ts';
import { objectRefOf } from './object-ref.ts';
import type { TimelineBar, TimelineChart } from './page-data.ts';
import { replayWithoutWaves } from './replay-without-waves.ts';

/** Builds the page's timeline of a run. `endedAt` is when an unfinished run was given up. */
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
