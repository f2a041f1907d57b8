import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { withClients } from '../../app/connect.ts';
import { isPluginPrompting } from '../../cluster/kube/exec-plugin.ts';
import type { Clients } from '../../engine/clients/clients.ts';
import { TimedOut } from '../../engine/clients/deadline.ts';
import { Rejected } from '../../engine/diff/preview.ts';
import type { OperationOptions } from '../../engine/operations.ts';
import { Deadlocked } from '../../engine/prepare/prepared-run.ts';
import type { RunOutcome, RunView } from '../../engine/run.ts';
import type { RunEvent } from '../../engine/walk/run-events.ts';
import { onceEach } from '../../engine/write/server-warnings.ts';
import type { StackId } from '../../model/stack.ts';
import type { Screen } from '../../report/layout.ts';
import { outcomeJson, outcomeLines, type RunResult } from '../../report/outcome.ts';
import { rejectionJson, rejectionLines } from '../../report/plan.ts';
import { progressLines } from '../../report/progress.ts';
import { eventLine, refusalJson, refusalLines, timedOutJson, warningLines } from '../../report/run.ts';
import { coloursFor, type Colours } from '../../report/text-format.ts';
import {
  migrationOf,
  type FormatFlag,
  type MigrationFlags,
  type RunFlags,
  type StackFlags,
  type WriteFlags,
} from '../options/flags.ts';
import { confirmDeletions } from './confirm.ts';
import { printResult, printWarning } from './output.ts';

type Flags = RunFlags & MigrationFlags & Pick<WriteFlags, 'forceConflicts'> & { readonly requireVerified?: boolean };

/** Runs one operation with progress, confirmation and a clean stop on Ctrl-C. */
export function runOperation<T>(flags: Flags, operate: (options: OperationOptions) => Promise<T>): Promise<T> {
  const { timeout, force, forceConflicts, requireVerified } = flags;
  const settings = { timeout, force, forceConflicts, requireVerified, migration: migrationOf(flags), failEarly: true };
  return untilInterrupted(async (signal) => {
    const display = await openDisplay();
    try {
      const approve = confirmDeletions(flags);
      return await operate({ ...display, ...settings, holder: leaseHolder(), approve, signal });
    } finally {
      display.close();
    }
  });
}

/** Gives `work` a signal that aborts on Ctrl-C. */
export async function untilInterrupted<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const stop = new AbortController();
  const interrupt = (): void => stop.abort(new Error('Interrupted.'));
  // Each handler runs once, so that a second signal ends the process in the usual way.
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, interrupt);
  try {
    return await work(stop.signal);
  } finally {
    for (const name of ['SIGINT', 'SIGTERM']) process.off(name, interrupt);
  }
}

export function leaseHolder(): string {
  return `${hostname()}_${process.pid}_${randomBytes(4).toString('hex')}`;
}

/**
 * Connects for a command on one stack, and returns its exit code. A deadlock, a failed dry run and an early timeout
 * are printed as results.
 */
export function onStack(
  name: string,
  flags: StackFlags,
  work: (clients: Clients, id: StackId) => Promise<number>,
): Promise<number> {
  return withClients(flags, (clients, namespace) =>
    work(clients, { name, namespace }).catch((error) => printRefusal(error, { name, namespace }, flags)),
  );
}

export function printRefusal(error: unknown, id: StackId, flags: FormatFlag): number {
  const refuse = (findings: unknown[], lines: (colours: Colours) => string[]): void =>
    printResult(flags, { ...id, result: 'refused', findings }, (colours) => [
      ...lines(colours),
      'Nothing was changed.',
    ]);
  if (error instanceof TimedOut)
    printResult(flags, timedOutJson(id, error), ({ red }) => [red(`${id.name} has timed out.`), error.message]);
  else if (error instanceof Deadlocked) refuse(refusalJson(error), (colours) => refusalLines(error, colours));
  else if (error instanceof Rejected)
    refuse(rejectionJson(error.changes), (colours) => rejectionLines(error.changes, colours));
  else throw error;
  return 1;
}

/** Returns the exit code. */
export function printOutcome(outcome: RunOutcome, flags: Flags): number {
  printResult(flags, outcomeJson(outcome), () => terminalOutcomeLines({ outcome }, flags));
  return outcome.walk.isComplete ? 0 : 1;
}

export function terminalOutcomeLines(result: RunResult, { timeout }: Flags): string[] {
  const { stdout } = process;
  const screen = stdout.isTTY ? screenOf(stdout) : undefined;
  return outcomeLines(result, { timeout, elapsed: process.uptime() * 1000 }, coloursFor(stdout), screen);
}

/** A terminal that was given no size reports 0. */
function screenOf({ columns, rows }: NodeJS.WriteStream): Screen {
  return { columns: columns || 80, rows: rows || 24 };
}

const FRAME_TIME = 100;
/** On a terminal, these events are printed above the live view, so that they stay. */
const LASTING: readonly RunEvent['type'][] = ['kept', 'released', 'failed', 'note'];

interface Display {
  readonly onEvent: (event: RunEvent) => void;
  readonly onWarning: OperationOptions['onWarning'];
  readonly onWalk?: (view: RunView) => void;
  readonly close: () => void;
}

/** Progress on standard error: a frame that is redrawn on a terminal, and a line for each event elsewhere. */
async function openDisplay(): Promise<Display> {
  const { stderr } = process;
  // A run must not stop half-way because a reader of its progress, such as `head`, has left.
  stderr.on('error', () => {});
  const colours = coloursFor(stderr);
  const start = Date.now();
  if (!stderr.isTTY || process.env.TERM === 'dumb') {
    const lines: string[] = [];
    const flush = (): void => void (lines.length > 0 && stderr.write(`${lines.splice(0).join('\n')}\n`));
    const onEvent = (event: RunEvent): void => {
      if (event.type !== 'unchanged' && lines.push(eventLine(event, start, colours)) === 1) setImmediate(flush);
    };
    const onWarning = onceEach((message) => {
      flush();
      printWarning(message);
    });
    return { onEvent, onWarning, close: flush };
  }

  // The cursor stays visible, since the library would install signal handlers to hide it.
  const frame = (await import('log-update')).createLogUpdate(stderr, { showCursor: true });
  let timer: NodeJS.Timeout | undefined;
  const stop = (): void => {
    clearInterval(timer);
    frame.clear();
  };
  return {
    onEvent(event) {
      if (LASTING.includes(event.type)) frame.persist(eventLine(event, start, colours));
    },
    onWarning: onceEach((message) => frame.persist(warningLines({ message }, colours).join('\n'))),
    onWalk(view) {
      const screen = { ...screenOf(stderr), rows: Math.min(screenOf(stderr).rows, 24) };
      clearInterval(timer);
      timer = setInterval(() => {
        if (!isPluginPrompting()) frame(progressLines(view, Date.now() - start, screen, colours).join('\n'));
      }, FRAME_TIME);
      view.walk.ended.addEventListener('abort', stop);
    },
    close: stop,
  };
}
