import type { TimedOut } from '../engine/clients/deadline.ts';
import type { Cure, Deadlocked, PreparedRun, Warning } from '../engine/prepare/prepared-run.ts';
import type { RunEvent } from '../engine/walk/run-events.ts';
import { formatDuration } from '../model/duration.ts';
import { fullNameOf, identityOf, type KubeObject } from '../model/object.ts';
import type { StackId } from '../model/stack.ts';
import type { EntryState, StackState } from '../revision/state.ts';
import { chainJson, chainLines } from './chain.ts';
import { plain, type Colours } from './text-format.ts';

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

/** `lacking` are the cures for which the command has no flag. */
export function refusalLines({ phase, loops, cures }: Deadlocked, colours: Colours, lacking: Cure[] = []): string[] {
  const findings = loops.flatMap((loop) => [
    `${colours.red('deadlock')}: ${phase} cannot finish under Tideway`,
    '',
    ...chainLines(loop, loop.length > 1, colours),
    '',
  ]);
  return [...findings, ...cures.filter((cure) => !lacking.includes(cure)).map((cure) => CURES[cure])];
}

export function refusalJson({ phase, loops }: Deadlocked): unknown[] {
  return loops.map((loop) => ({ phase, kind: 'deadlock', chain: chainJson(loop) }));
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
