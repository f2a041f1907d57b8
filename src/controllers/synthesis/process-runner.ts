import { spawn } from 'node:child_process';
import type { Exit } from '../../cluster/port.ts';
import { killGroup } from '../../load/programs/run-program.ts';
import type { Clock } from '../../model/clock.ts';
import { outputOf, type SynthesizerJob } from './run-limits.ts';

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
