import type { TimedOut } from '../engine/clients/deadline.ts';
import type { Holdup, RunExplanation } from '../engine/explain-unfinished.ts';
import type { Deadlocked, PreparedRun, Warning } from '../engine/prepare/prepared-run.ts';
import type { RunEvent } from '../engine/walk/run-events.ts';
import { formatDuration } from '../model/duration.ts';
import { fullNameOf, identityOf, type KubeObject } from '../model/object.ts';
import type { StackId } from '../model/stack.ts';
import type { EntryState, StackState } from '../revision/state.ts';
import { chainJson, chainLines, placeOf } from './chain.ts';
import { diagnosisJson, repairLines, trailLines, unexaminedLines } from './diagnosis.ts';
import { capped, plain, quotedLines, type Colours } from './text-format.ts';

const MOST_LISTED = 10;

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

export function warningLines({ message, chain }: Warning, colours: Colours): string[] {
  const loop = chain ? ['', ...chainLines(chain, chain.length > 1, colours), ''] : [];
  return [`${colours.yellow('warning')}: ${plain(message)}`, ...loop];
}

export function refusalLines({ phase, loops }: Deadlocked, colours: Colours): string[] {
  return loops.flatMap((loop) => [
    `${colours.red('deadlock')}: ${phase} cannot finish under Tideway`,
    '',
    ...chainLines(loop, loop.length > 1, colours),
    '',
  ]);
}

export function refusalJson({ phase, loops }: Deadlocked): unknown[] {
  return loops.map((loop) => ({ phase, kind: 'deadlock', chain: chainJson(loop) }));
}

export function explanationLines({ holdups, unexamined }: RunExplanation, colours: Colours): string[] {
  const detailed = holdups.filter(
    ({ chain, diagnosis, log }, index) => index === 0 || chain.length > 0 || diagnosis || log,
  );
  const others = holdups.filter((holdup) => !detailed.includes(holdup));
  const listed = others.map(({ object, reason }) => `  ${plain(`${fullNameOf(object)}: ${reason}`)}`);
  return [
    ...detailed.flatMap((holdup) => ['', ...holdupLines(holdup, colours)]),
    ...(others.length > 0 ? ['', 'Also:', ...capped(listed, MOST_LISTED, '  ')] : []),
    ...unexaminedLines(unexamined),
  ];
}

function holdupLines({ object, reason, chain, diagnosis, log }: Holdup, colours: Colours): string[] {
  const own = `    • ${colours.bold(plain(`${fullNameOf(object)}: ${reason}`))}  ${colours.cyan(placeOf(object.origin))}`;
  const found = diagnosis?.stuck ? diagnosis : undefined;
  const repairs = repairLines(found?.repairs ?? [], colours);
  return [
    ...chainLines(chain, false, colours),
    own,
    ...(found && !found.repeatsSummary ? trailLines(found, colours).map((line) => `    ${line}`) : []),
    ...(log
      ? ['', plain(`The log of ${log.container} in pod ${log.pod} ends:`), ...quotedLines(log.lines.join('\n'), '  | ')]
      : []),
    ...(repairs.length > 0 ? ['', 'Repairs, the safest first:', ...repairs] : []),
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
