import { existsSync, readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { killingProgramsOn, ProgramSilent, runProgram } from '../../src/load/programs/run-program.ts';
import { folderWith } from '../cli.ts';

const sh = (script: string, options = {}) => runProgram('/bin/sh', ['-c', script], options);
const hasEnded = (pid: string) =>
  !existsSync(`/proc/${pid}`) || /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));

test('a signal kills a program together with what it has started', async () => {
  const [file, stop] = [join(folderWith({}), 'pid'), new AbortController()];
  const ended = killingProgramsOn(stop.signal, () => sh(`sleep 600 & echo $! > ${file}; wait`));
  const pid = await vi.waitFor(() => /^\d+(?=\n)/.exec(readFileSync(file, 'utf8'))![0], 60_000);
  expect(hasEnded(pid)).toBe(false);
  stop.abort();
  await expect(ended).rejects.toThrow('sh failed: it was stopped');
  await expect.poll(() => hasEnded(pid)).toBe(true);
});

test('programs that hang hold up those of no other work, and those that wait are never started', async () => {
  const [folder, stop] = [folderWith({}), new AbortController()];
  const hanging = killingProgramsOn(stop.signal, () => {
    const all = Array.from({ length: availableParallelism() + 1 }, () => sh('sleep 600'));
    return Promise.allSettled([...all, sh(`touch ${folder}/started`)]);
  });
  expect(String(await killingProgramsOn(new AbortController().signal, () => sh('printf done')))).toBe('done');
  stop.abort();
  expect(new Set((await hanging).map(({ status }) => status))).toEqual(new Set(['rejected']));
  expect(existsSync(`${folder}/started`)).toBe(false);
});

test('a program that stays silent or prints too much is stopped', async () => {
  await expect(sh('exec sleep 600', { longestSilence: 50 })).rejects.toBeInstanceOf(ProgramSilent);
  await expect(sh('exec yes', { largestOutput: 2 ** 20 })).rejects.toThrow('it wrote more than 1 MiB');
});
