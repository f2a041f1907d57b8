import { spawn } from 'node:child_process';
import { objectKey } from '../../cluster/informer.ts';
import type { Command, Exit } from '../../cluster/port.ts';
import type { SlotRequest } from '../../controller-runtime/fair-semaphore.ts';
import { killGroup } from '../../load/programs/run-program.ts';
import type { Clock } from '../../model/clock.ts';
import { parseDuration } from '../../model/duration.ts';
import type { Composition, Synthesizer } from '../api/types.ts';
import type { SynthesisRequest } from '../context/composition-state.ts';
import type { CompositionContext } from '../context/context.ts';
import { SynthesisError } from './krm-function.ts';

export const LARGEST_OUTPUT_MIB = 64;
const KEPT_STDERR = 64 * 1024;
const LAST_LINES = 5;

export interface SynthesizerJob {
  readonly composition: Composition;
  readonly synthesizer: Synthesizer;
  readonly uuid: string;
  readonly environment: Readonly<Record<string, string>>;
  readonly input: Buffer;
  /** Hides the values of the Secrets among the inputs. */
  readonly mask: (text: string) => string;
  readonly signal: AbortSignal;
}

type Execute = (command: Omit<Command, 'container'>) => Promise<Exit>;

/** Runs work until the timeout or until `signal` aborts, and then throws the reason. */
export async function withSynthesisTimeout<T>(
  clock: Clock,
  { timeout, timeoutMessage, signal }: { timeout: string; timeoutMessage: () => string; signal: AbortSignal },
  work: (stop: AbortController) => Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  const stop = new AbortController();
  const forward = (): void => stop.abort(signal.reason);
  signal.addEventListener('abort', forward);
  const cancel = clock.after(parseDuration(timeout)!, () => stop.abort(new SynthesisError(timeoutMessage())));
  try {
    return await work(stop).finally(() => stop.signal.throwIfAborted());
  } finally {
    cancel();
    signal.removeEventListener('abort', forward);
  }
}

/** Runs the command within its limits of time and size, and gives its standard output. */
export function outputOf(job: SynthesizerJob, clock: Clock, execute: Execute): Promise<Buffer> {
  const { command: argv, execTimeout: timeout } = job.synthesizer.spec;
  const timeoutMessage = (): string => `it did not finish within its execTimeout of ${timeout}`;
  return withSynthesisTimeout(clock, { timeout, timeoutMessage, signal: job.signal }, async (stop) => {
    const stdout: Buffer[] = [];
    let [size, stderr] = [0, Buffer.alloc(0)];
    const onOutput: Command['onOutput'] = (stream, bytes) => {
      if (stream === 'stderr') stderr = Buffer.concat([stderr, bytes]).subarray(-KEPT_STDERR);
      else if ((size += bytes.length) <= LARGEST_OUTPUT_MIB * 2 ** 20) stdout.push(bytes);
      else stop.abort(new SynthesisError(`it wrote more than ${LARGEST_OUTPUT_MIB} MiB`));
    };
    const exit = await execute({ argv, input: job.input, onOutput, signal: stop.signal });
    if ('failure' in exit) throw new SynthesisError(exit.failure);
    if (exit.code === 0) return Buffer.concat(stdout);
    // The start of what is kept may be the end of a Secret's value, which the mask would not know.
    const kept = stderr.length < KEPT_STDERR ? stderr.toString() : stderr.toString().replace(/^(.*\n|\S*)/, '');
    const said = job.mask(kept).trim().split('\n').slice(-LAST_LINES).join('\n');
    throw new SynthesisError(`it exited with code ${exit.code}${said && `: ${said}`}`);
  });
}

/** The slot request for one step of a synthesis. If the step outlasts its turn, the status shows `slowStep`. */
export function slotFor({ queues }: CompositionContext, request: SynthesisRequest, slowStep: string): SlotRequest {
  const onSlow = (): void => {
    request.slowStep = slowStep;
    queues.decisions.add(objectKey(request.composition));
  };
  return { tenant: request.composition.metadata.namespace, signal: request.stop.signal, onSlow };
}

/** Runs the command on this machine, as this user. The image is not used. */
export function runAsProcess(job: SynthesizerJob, clock: Clock): Promise<Buffer> {
  return outputOf(job, clock, ({ argv: [program, ...args], input, onOutput, signal }) => {
    return new Promise<Exit>((resolve) => {
      // The command leads its own process group, so that its children are killed with it.
      const child = spawn(program!, args, { env: { PATH: process.env.PATH, ...job.environment }, detached: true });
      const stop = (): void => {
        resolve({ failure: 'it was stopped' });
        killGroup(child);
      };
      signal.addEventListener('abort', stop);
      child.stdout.on('data', (bytes: Buffer) => onOutput('stdout', bytes));
      child.stderr.on('data', (bytes: Buffer) => onOutput('stderr', bytes));
      child.stdin.on('error', () => undefined).end(input);
      child.on('error', ({ code }: NodeJS.ErrnoException) =>
        resolve({ failure: `${program} cannot be run (${code})` }),
      );
      child.on('close', (code, killer) => {
        signal.removeEventListener('abort', stop);
        resolve(code === null ? { failure: `it was ended by ${killer}` } : { code });
      });
    });
  });
}
