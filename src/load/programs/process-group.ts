import type { ChildProcess } from 'node:child_process';

/** Kills a child and, if it was spawned as `detached`, all that it has started. */
export function killGroup(child: ChildProcess): void {
  try {
    process.kill(-child.pid!, 'SIGKILL');
  } catch {
    child.kill('SIGKILL');
  }
}
