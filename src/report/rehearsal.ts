import type { RunOutcome } from '../engine/run.ts';
import { formatDuration } from '../model/duration.ts';
import { identityOf, nameOf } from '../model/object.ts';
import { counted, plain, type Colours } from './text-format.ts';
import { timelineOf, type TimelineSpan } from './timeline.ts';

const BAR_WIDTH = 32;
const WIDEST_NAME = 56;
const LONGEST_LINE = 116;
/** Past this many rows, those that took no time are summed up. */
const MOST_ROWS = 40;

export function timelineLines(outcome: RunOutcome, colours: Colours): string[] {
  const timeline = timelineOf(outcome);
  const { phase, duration } = timeline;
  const spans = timeline.spans.filter(({ isVirtual }) => !isVirtual);
  const startOf = ({ applied, deleting }: TimelineSpan): number => applied ?? deleting ?? Infinity;
  const endOf = ({ ready, applied, gone }: TimelineSpan): number =>
    (applied === undefined ? gone : (ready ?? applied)) ?? duration;
  const isChanged = (span: TimelineSpan): boolean => span.applied === undefined || outcome.written.has(span.object);
  const happened = spans.filter((span) => startOf(span) < Infinity);
  const changed = happened.filter(isChanged);
  const shown = changed.filter((span) => changed.length <= MOST_ROWS || span.isCritical || endOf(span) > startOf(span));
  const width = Math.min(Math.max(0, ...shown.map(({ object }) => nameOf(object).length)), WIDEST_NAME);
  const column = (time: number): number => Math.min(Math.floor((time / (duration || 1)) * BAR_WIDTH), BAR_WIDTH - 1);

  const rows = shown
    .sort((a, b) => startOf(a) - startOf(b) || endOf(a) - endOf(b))
    .map((span) => {
      const [from, to] = [column(startOf(span)), column(endOf(span))];
      const stroke = to > from ? (span.isCritical ? '█' : '▒').repeat(to - from) : '▏';
      const bar = `${' '.repeat(from)}${stroke}`.padEnd(BAR_WIDTH);
      const verb = span.applied === undefined ? 'gone' : span.hook ? `${span.hook} hook` : 'ready';
      const whole = plain(nameOf(span.object));
      const name = whole.length > width ? `${whole.slice(0, width - 1)}…` : whole.padEnd(width);
      return `  ${name}  ${span.isCritical ? colours.cyan(bar) : bar}  ${formatDuration(endOf(span)).padStart(6)}  ${verb}`;
    });
  const rest = [
    changed.length > shown.length && `${changed.length - shown.length} more took no time`,
    happened.length > changed.length && `${happened.length - changed.length} unchanged`,
    outcome.prepared.layout.kept.size > 0 && `${outcome.prepared.layout.kept.size} kept`,
  ].filter(Boolean);
  const verdict = outcome.walk.isComplete ? `${formatDuration(duration)} simulated` : colours.red('stuck');
  const path = timeline.criticalObjects.map(nameOf);
  return [
    `${colours.bold(phase)}: ${counted(spans.length, 'object')}, ${verdict}`,
    ...rows,
    ...(rest.length > 0 ? [colours.dim(`  ${rest.join(', ')}`)] : []),
    ...(path.length > 0 && outcome.walk.isComplete ? pathLines(path) : []),
  ];
}

function pathLines([first, ...rest]: readonly string[]): string[] {
  const lines = [`  critical path: ${plain(first!)}`];
  for (const name of rest.map(plain)) {
    const fits = lines.at(-1)!.length + name.length < LONGEST_LINE;
    lines.push(`${fits ? lines.pop() : '   '} → ${name}`);
  }
  return lines;
}

export function timelineJson(outcome: RunOutcome): object {
  const { phase, duration, spans, criticalPath } = timelineOf(outcome);
  const { events } = outcome.prepared.layout.plan;
  return {
    phase,
    result: outcome.result,
    durationMs: duration,
    timeline: spans.map(({ object, hook, applied, ready, deleting, gone }) => ({
      object: identityOf(object),
      hook,
      applied,
      ready,
      deleting,
      gone,
    })),
    criticalPath: criticalPath.flatMap(({ event, at }) => {
      const { step, object } = events[event]!;
      return step === 'barrier' ? [] : { object: identityOf(object), event: step, at };
    }),
  };
}
