import type { RunOutcome } from '../engine/run.ts';
import { formatDuration } from '../model/duration.ts';
import { identityOf, nameOf } from '../model/object.ts';
import { counted } from '../model/phrases.ts';
import { plain, type Colours } from './text-format.ts';
import { rowsOf, timelineOf } from './timeline.ts';

const BAR_WIDTH = 32;
const WIDEST_NAME = 56;
const LONGEST_LINE = 116;
/** Past this many rows, those that took no time are summed up. */
const MOST_ROWS = 40;

export function timelineLines(outcome: RunOutcome, colours: Colours): string[] {
  const timeline = timelineOf(outcome);
  const { phase, duration } = timeline;
  const critical = new Set(timeline.criticalPath);
  const spans = rowsOf(timeline);
  const happened = spans.filter(({ start }) => start !== undefined);
  const changed = happened.filter(({ action }) => action !== 'unchanged');
  const shown = changed.filter((span) => changed.length <= MOST_ROWS || critical.has(span) || span.end !== span.start);
  const width = Math.min(Math.max(0, ...shown.map(({ object }) => nameOf(object).length)), WIDEST_NAME);
  const column = (time: number): number => Math.min(Math.floor((time / (duration || 1)) * BAR_WIDTH), BAR_WIDTH - 1);

  const rows = shown.map((span) => {
    const { start = 0, end = duration } = span;
    const [from, to] = [column(start), column(end)];
    const stroke = to > from ? (critical.has(span) ? '█' : '▒').repeat(to - from) : '▏';
    const bar = `${' '.repeat(from)}${stroke}`.padEnd(BAR_WIDTH);
    const verb = span.action === 'delete' ? 'gone' : span.hook ? `${span.hook} hook` : 'ready';
    const whole = plain(nameOf(span.object));
    const name = whole.length > width ? `${whole.slice(0, width - 1)}…` : whole.padEnd(width);
    return `  ${name}  ${critical.has(span) ? colours.cyan(bar) : bar}  ${formatDuration(end).padStart(6)}  ${verb}`;
  });
  const rest = [
    changed.length > shown.length && `${changed.length - shown.length} more took no time`,
    happened.length > changed.length && `${happened.length - changed.length} unchanged`,
    outcome.prepared.layout.kept.size > 0 && `${outcome.prepared.layout.kept.size} kept`,
  ].filter(Boolean);
  const verdict = outcome.walk.isComplete ? `${formatDuration(duration)} simulated` : colours.red('stuck');
  const path = timeline.criticalPath.map(({ object }) => plain(nameOf(object)));
  return [
    `${colours.bold(phase)}: ${counted(spans.length, 'object')}, ${verdict}`,
    ...rows,
    ...(rest.length > 0 ? [colours.dim(`  ${rest.join(', ')}`)] : []),
    ...(path.length > 0 && outcome.walk.isComplete ? pathLines(path) : []),
  ];
}

function pathLines([first, ...rest]: readonly string[]): string[] {
  const lines = [`  critical path: ${first}`];
  for (const name of rest) {
    const fits = lines.at(-1)!.length + name.length < LONGEST_LINE;
    lines.push(`${fits ? lines.pop() : '   '} → ${name}`);
  }
  return lines;
}

export function timelineJson(outcome: RunOutcome): object {
  const { phase, duration, spans, criticalEvents } = timelineOf(outcome);
  const { events } = outcome.prepared.layout.plan;
  return {
    phase,
    result: outcome.result,
    durationMs: duration,
    timeline: spans.map(({ object, hook, times }) => ({ object: identityOf(object), hook, ...times })),
    criticalPath: criticalEvents.flatMap(({ event, at }) => {
      const { step, object } = events[event]!;
      return step === 'barrier' ? [] : { object: identityOf(object), event: step, at };
    }),
  };
}
