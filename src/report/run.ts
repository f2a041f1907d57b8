import { stripVTControlCharacters } from 'node:util';
import type { CauseChain } from '../diagnose/trace-causes.ts';
import type { TimedOut } from '../engine/clients/deadline.ts';
import type { Holdup, RunExplanation } from '../engine/explain-unfinished.ts';
import type { Cure, Deadlocked, PreparedRun, Warning } from '../engine/prepare/prepared-run.ts';
import type { LogTail, RunEvent } from '../engine/walk/run-events.ts';
import { formatDuration } from '../model/duration.ts';
import { fullNameOf, identityOf, type KubeObject } from '../model/object.ts';
import { counted } from '../model/phrases.ts';
import type { StackId } from '../model/stack.ts';
import type { EntryState, StackState } from '../revision/state.ts';
import { chainJson, chainLines, DEFAULT_WIDTH, placeOf } from './chain.ts';
import { diagnosisJson, repairLines, trailLines, unexaminedLines } from './diagnosis.ts';
import { messageLines, WHOLE, type Layout } from './layout.ts';
import { plain, quotedLines, type Colours } from './text-format.ts';

const EVENT_COLOURS = {
  applied: 'cyan',
  unchanged: 'dim',
  waiting: 'dim',
  ready: 'green',
  deleting: 'cyan',
  gone: 'green',
  kept: 'yellow',
  released: 'yellow',
  failed: 'red',
  note: 'yellow',
} as const satisfies Record<RunEvent['type'], keyof Colours>;

export function eventLine({ type, at, object, message }: RunEvent, start: number, colours: Colours): string {
  const text = [object && fullNameOf(object), message].filter(Boolean).join(': ');
  return `${colours.dim(formatDuration(at - start).padStart(7))}  ${colours[EVENT_COLOURS[type]](type.padEnd(9))} ${plain(text)}`;
}

export function warningLines({ message, chain, isLoop }: Warning, colours: Colours): string[] {
  const loop = chain ? ['', ...chainLines(chain, isLoop ?? chain.length > 1, colours), ''] : [];
  return [`${colours.yellow('warning')}: ${plain(message)}`, ...loop];
}

const CURES: Readonly<Record<Cure, string>> = {
  'order-needs': 'It can finish without its wave and group numbers: pass --order needs.',
  'no-wait': 'Every object can be written if none is waited for: pass --no-wait.',
};

export function refusalLines({ phase, loops, cures }: Deadlocked, colours: Colours): string[] {
  const findings = loops.flatMap((loop) => [
    `${colours.red('deadlock')}: ${phase} cannot finish under Tideway`,
    '',
    ...chainLines(loop, loop.length > 1, colours),
    '',
  ]);
  return [...findings, ...cures.map((cure) => CURES[cure])];
}

export function refusalJson({ phase, loops }: Deadlocked): unknown[] {
  return loops.map((loop) => ({ phase, kind: 'deadlock', chain: chainJson(loop) }));
}

/** With `omitsRoot`, the caller prints the first holdup's root cause itself. */
export function explanationLines(
  { holdups, unexamined }: RunExplanation,
  colours: Colours,
  layout = WHOLE,
  omitsRoot = false,
): string[] {
  const detailed = holdups
    .filter(({ chain, diagnosis, log }, index) => index === 0 || chain.length > 0 || diagnosis || log)
    .slice(0, layout.explained);
  const others = holdups.filter((holdup) => !detailed.includes(holdup));
  const listed = others.slice(0, layout.listed).flatMap((holdup) => messageLines('  ', summaryOf(holdup), layout));
  const unlisted = others.length - layout.listed;
  const also =
    layout.listed > 0
      ? ['Also:', ...listed, ...(unlisted > 0 ? [`  and ${unlisted} more`] : [])]
      : [`Also unfinished: ${counted(others.length, 'object')}.`];
  return [
    ...detailed.flatMap((holdup, index) => ['', ...holdupLines(holdup, colours, layout, omitsRoot && index === 0)]),
    ...(others.length > 0 ? ['', ...also] : []),
    ...unexaminedLines(unexamined),
  ];
}

export function summaryOf({ object, reason }: Holdup): string {
  return `${fullNameOf(object)}: ${reason}`;
}

/** The waits from a holdup down to its root cause, if they say more than its own reason. */
export function trailOf({ diagnosis }: Holdup): CauseChain | undefined {
  return diagnosis?.stuck && !diagnosis.repeatsSummary && diagnosis.chain.length > 0 ? diagnosis : undefined;
}

function holdupLines(holdup: Holdup, colours: Colours, layout: Layout, omitsRoot: boolean): string[] {
  const { object, reason, chain, diagnosis, log } = holdup;
  // That the end of the run waits for the object goes without saying.
  const isTelling = layout.showsContext && chain.some(({ event }, index) => index > 0 || event !== 'barrier');
  const repairs = repairLines(diagnosis?.stuck ? diagnosis.repairs : [], colours, [], layout);
  const own = messageLines('    • ', summaryOf(holdup), layout, colours.bold);
  const place = placeOf(object.origin);
  const hasRoom = stripVTControlCharacters(own.at(-1)!).length + 2 + place.length <= layout.columns;
  own.push(hasRoom ? `${own.pop()}  ${colours.cyan(place)}` : `      ${colours.cyan(place)}`);

  const trail = layout.showsTrail ? trailOf(holdup) : undefined;
  const links = trail?.chain.map((link) => (link.because === reason ? { ...link, because: '' } : link)) ?? [];
  const inner = { ...layout, columns: layout.columns - 4 };
  return [
    ...(isTelling ? chainLines(chain, false, colours, Math.min(layout.columns, DEFAULT_WIDTH)) : []),
    ...own,
    ...trailLines({ ...trail, chain: links }, colours, inner, omitsRoot).map((line) => `    ${line}`),
    ...(log && layout.logLines > 0 ? ['', ...logLines(log, layout)] : []),
    ...(repairs.length > 0 ? ['', 'Repairs, the safest first:', ...repairs] : []),
  ];
}

export function logLines({ container, pod, lines }: LogTail, { logLines, columns, messageRows } = WHOLE): string[] {
  const longest = columns * messageRows;
  const quoted = quotedLines(lines.slice(-logLines).join('\n'), '  | ');
  return [
    plain(`The log of ${container} in pod ${pod} ends:`),
    ...quoted.map((line) => (line.length > longest ? `${line.slice(0, longest - 1)}…` : line)),
  ];
}

export function explanationJson({ holdups }: RunExplanation): unknown[] {
  return holdups.map(({ object, reason, severity, chain, diagnosis, log }) => ({
    object: identityOf(object),
    reason,
    severity,
    ...object.origin,
    chain: chainJson(chain),
    diagnosis: diagnosis && diagnosisJson(diagnosis),
    log,
  }));
}

export function statusJson(
  { id, revision }: PreparedRun,
  status: StackState | 'Deleted',
  states: readonly EntryState[],
  details?: ReadonlyMap<KubeObject, object>,
): object {
  const resources = revision.entries.flatMap(({ object }, index) => {
    const { reconciled = false, ready, deleted = false, error, kept, idle } = states[index]!;
    return idle ? [] : { object: identityOf(object), reconciled, ready, deleted, error, kept, ...details?.get(object) };
  });
  return { name: id.name, namespace: id.namespace, status, revision: revision.number, resources };
}

/** The result of a timeout before any revision was recorded, with the same fields as any other result. */
export function timedOutJson({ name, namespace }: StackId, { message }: TimedOut): object {
  const nothing = { resources: [], unapplied: [], unverified: [], holdups: [] };
  return { name, namespace, status: 'Unknown', revision: 0, result: 'timeout', message, ...nothing };
}
