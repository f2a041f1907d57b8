import { AsyncLocalStorage } from 'node:async_hooks';
import { execFile } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { availableParallelism } from 'node:os';
import { basename, delimiter, isAbsolute, join } from 'node:path';
import pLimit from 'p-limit';
import { Broken } from './content.ts';
import { kindOfPath } from './files.ts';
import { complaintIn } from './program-errors.ts';

const LONGEST_RUN_MINUTES = 5;
const LARGEST_OUTPUT = 2 ** 30;
const inTurn = pLimit(availableParallelism() + 1);
const signals = new AsyncLocalStorage<AbortSignal>();

/** Runs `work`, and kills every program that it has started once the signal aborts. */
export function killingProgramsOn<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  return signals.run(signal, work);
}

/** The first of these programs that is on PATH. A relative entry could lead into the repository, and is skipped. */
export function programPath(...names: string[]): string {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(isAbsolute);
  const suffix = process.platform === 'win32' ? '.exe' : '';
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name + suffix))).find(isExecutable);
  if (found) return found;
  throw new Broken('program-missing', `it needs ${names.join(' or ')}, which is not on PATH; install it`);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return kindOfPath(path) === 'file';
  } catch {
    return false;
  }
}

export interface RunOptions {
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly input?: string;
}

export function runProgram(
  path: string,
  args: readonly string[],
  { cwd, env, input }: RunOptions = {},
): Promise<Buffer> {
  const options = {
    cwd,
    env: { ...process.env, ...env },
    timeout: LONGEST_RUN_MINUTES * 60_000,
    maxBuffer: LARGEST_OUTPUT,
    signal: signals.getStore(),
  };
  return inTurn(
    () =>
      new Promise<Buffer>((resolve, reject) => {
        const fail = (why: string): void => reject(new Broken('render-failed', `${basename(path)} failed: ${why}`));
        if (args.some((arg) => arg.includes('\0'))) return fail('a name or a value holds a NUL character');
        const child = execFile(path, args, { ...options, encoding: 'buffer' }, (error, stdout, stderr) => {
          if (!error) return resolve(stdout);
          const said = complaintIn(cwd ? stderr.toString().replaceAll(cwd, '') : stderr.toString());
          fail(
            error.killed
              ? `it ran for ${LONGEST_RUN_MINUTES} minutes, or wrote too much`
              : said || `exit code ${error.code}`,
          );
        });
        child.stdin?.on('error', () => undefined).end(input);
      }),
  );
}
