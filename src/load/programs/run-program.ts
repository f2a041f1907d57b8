import { spawn, type ChildProcess } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, delimiter, isAbsolute, join } from 'node:path';
import pLimit, { type LimitFunction } from 'p-limit';
import { AsyncScope } from '../memo/async-scope.ts';
import { remembered } from '../memo/remembered.ts';
import { InvalidSource } from '../result/result.ts';

const LARGEST_OUTPUT = 2 ** 30;
const KEPT_STDERR = 2 ** 20;

/** Each piece of work has its own queue of programs, so one that hangs blocks no other work. */
interface Scope {
  readonly enqueue: LimitFunction;
  readonly signal?: AbortSignal;
}

const scopes = new AsyncScope<Scope>();
const unscoped = newScope();
let longestRun = 300_000;

function newScope(signal?: AbortSignal): Scope {
  return { enqueue: pLimit(availableParallelism() + 1), signal };
}

/** Runs `work`, and kills every program that it has started once the signal aborts. */
export function killingProgramsOn<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  return scopes.run(newScope(signal), work);
}

export function limitProgramsTo(milliseconds: number): void {
  longestRun = milliseconds;
}

/** The first of these programs that is on PATH. A relative entry could lead into the repository, and is skipped. */
export function programPath(...names: string[]): string {
  const found = names.map((name) => onPath(name)).find(Boolean);
  if (found) return found;
  throw new InvalidSource('program-missing', `it needs ${names.join(' or ')}, which is not on PATH; install it`);
}

const onPath = remembered((name): string | null => {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
  const suffix = process.platform === 'win32' ? '.exe' : '';
  return folders.map((folder) => join(folder, name + suffix)).find(isExecutable) ?? null;
});

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return !statSync(path).isDirectory();
  } catch {
    return false;
  }
}

export interface ProgramOptions {
  /** What messages call the program, if another one starts it. */
  readonly name?: string;
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly input?: string;
  /** Append its standard error to its output. */
  readonly withStderr?: boolean;
  /** In bytes. */
  readonly largestOutput?: number;
  /** The milliseconds for which it may print nothing. For a program that reports its progress over a network. */
  readonly longestSilence?: number;
}

export class ProgramSilent extends InvalidSource {}

export function runProgram(path: string, args: readonly string[], options: ProgramOptions = {}): Promise<Buffer> {
  const { enqueue, signal } = scopes.current ?? unscoped;
  return enqueue(() => execute(path, args, options, signal));
}

function execute(
  path: string,
  args: readonly string[],
  options: ProgramOptions,
  signal?: AbortSignal,
): Promise<Buffer> {
  const { name = basename(path), cwd, env, input, largestOutput = LARGEST_OUTPUT, longestSilence } = options;
  const failure = (why: string, type = InvalidSource): InvalidSource =>
    new type('render-failed', `${name} failed: ${why}`);
  if (args.some((arg) => arg.includes('\0'))) throw failure('a name or a value holds a NUL character');
  if (signal?.aborted) throw failure('it was stopped');
  // In a group of its own, it can be killed with what it starts. It could then no longer ask a person for a password.
  const detached = signal !== undefined && process.platform !== 'win32' && !process.stderr.isTTY;
  const child = spawn(path, args, { cwd, env: { ...process.env, ...env }, detached });

  return new Promise<Buffer>((resolve, reject) => {
    let reason: InvalidSource | undefined;
    const kill = (why: InvalidSource): void => {
      reason ??= why;
      killGroup(child);
      // What it has started may still hold the pipes open.
      for (const pipe of [child.stdout, child.stderr]) pipe?.destroy();
    };
    const stop = (): void => kill(failure('it was stopped'));
    const deadline = setTimeout(() => kill(failure(`it did not finish within ${longestRun / 1000} s`)), longestRun);
    const onSilence = (): void =>
      kill(failure(`the remote gave no answer for ${longestSilence! / 1000} s`, ProgramSilent));
    const silence = longestSilence === undefined ? undefined : setTimeout(onSilence, longestSilence);
    signal?.addEventListener('abort', stop);

    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    let [size, stderrSize] = [0, 0];
    child.stdout?.on('data', (bytes: Buffer) => {
      silence?.refresh();
      if ((size += bytes.length) <= largestOutput) stdout.push(bytes);
      else kill(failure(`it wrote more than ${largestOutput / 2 ** 20} MiB`));
    });
    child.stderr?.on('data', (bytes: Buffer) => {
      silence?.refresh();
      if (stderrSize < KEPT_STDERR) stderr.push(bytes);
      stderrSize += bytes.length;
    });
    child.stdin?.on('error', () => undefined).end(input);
    child.on('error', ({ code }: NodeJS.ErrnoException) => (reason ??= failure(`it cannot be run (${code})`)));
    child.on('close', (code, killer) => {
      for (const timer of [deadline, silence]) clearTimeout(timer);
      signal?.removeEventListener('abort', stop);
      if (!reason && code === 0) return resolve(Buffer.concat(options.withStderr ? [...stdout, ...stderr] : stdout));
      const text = Buffer.concat(stderr).toString();
      reject(reason ?? new ProgramFailure(name, cwd ? text.replaceAll(cwd, '') : text, code ?? killer));
    });
  });
}

/** Kills a child and, if it was spawned as `detached`, all that it has started. */
export function killGroup(child: ChildProcess): void {
  try {
    process.kill(-child.pid!, 'SIGKILL');
  } catch {
    child.kill('SIGKILL');
  }
}

const LONGEST_SUMMARY = 400;

/** A program exited with an error. The message summarises its standard error. */
export class ProgramFailure extends InvalidSource {
  readonly program: string;
  readonly #stderr: string;
  readonly #exitCode: string;

  constructor(program: string, stderr: string, exitCode: unknown) {
    super('render-failed', `${program} failed: ${summarizeStderr(stderr) || `exit code ${String(exitCode)}`}`);
    // A program that was killed, as for want of memory, says nothing about its input.
    if (/^\d+$/.test(String(exitCode))) this.defect = { code: 'build-failed', text: this.message };
    this.program = program;
    this.#stderr = stderr;
    this.#exitCode = String(exitCode);
  }

  /** Searches the program's own words. */
  find(pattern: RegExp): RegExpExecArray | null {
    return pattern.exec(this.#stderr);
  }

  /** The same failure, with all of standard error passed through `mask` before any of it is cut. */
  masked(mask: (text: string) => string): ProgramFailure {
    return new ProgramFailure(this.program, mask(this.#stderr), this.#exitCode);
  }
}

/** Keeps the first paragraph of an error, since Kustomize goes on to print whole objects, which may be Secrets. */
function summarizeStderr(stderr: string): string {
  const start = Math.max(0, stderr.search(/^(error|fatal):/im));
  const [paragraph = ''] = stderr
    .slice(start)
    .split(/\n\s*\n|\{"|map\[|\[\]interface|\n\s*(?:apiVersion|data|stringData):|patch: "/);
  const summary = paragraph
    .replace(/^(error|fatal): /i, '')
    .replace(/`[^`]*`/g, '`...`')
    .replace(/\/\/[^/@\s]+@/g, '//');
  return summary.replace(/\s+/g, ' ').trim().slice(0, LONGEST_SUMMARY).replace(/\.$/, '');
}
