// The CPU time and the priority of a process group. Where there is no /proc, a group seems to use none.
import { execFile } from 'node:child_process';
import { readFile, writeFile } from 'node:fs/promises';

const TICKS_PER_SECOND = 100;
/** A tenth of an ordinary share, so that it still ends on a busy machine. */
const NICENESS = '10';

/** What a process and its descendants have used so far. */
export async function cpuSecondsOf(pid: number): Promise<number> {
  const read = (name: string): Promise<string> => readFile(`/proc/${pid}/${name}`, 'utf8').catch(() => '');
  const [stat, children] = await Promise.all([read('stat'), read(`task/${pid}/children`)]);
  // The user and system times of the process and of its ended children are fields 14 to 17, and its name is field 2.
  const ticks = stat.slice(stat.lastIndexOf(')')).split(' ').slice(12, 16);
  const below = await Promise.all((children.match(/\d+/g) ?? []).map((child) => cpuSecondsOf(Number(child))));
  return [...ticks.map((each) => Number(each) / TICKS_PER_SECOND), ...below].reduce((sum, each) => sum + each, 0);
}

/** Lowers the priority of a process group whose leader was spawned as `detached`, as far as the system allows. */
export function lowerPriorityOf(leader: number): void {
  execFile('renice', ['-n', NICENESS, '-g', String(leader)], () => undefined);
  // Outside a container, Linux shares the CPU between sessions first, and the group is a session of its own.
  writeFile(`/proc/${leader}/autogroup`, NICENESS).catch(() => undefined);
}
