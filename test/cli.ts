// Runs the command line as a whole process.
import { spawn, type ChildProcess } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, inject } from 'vitest';

const scratch = mkdtempSync(join(tmpdir(), 'tideway-test-'));
const running = new Set<ChildProcess>();
afterAll(() => {
  for (const child of running) child.kill('SIGKILL');
  rmSync(scratch, { recursive: true, force: true });
});

export const PROGRAM = inject('program');

interface RunOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  input?: string;
}

interface Outcome {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** `sofar` grows while the process runs. */
export function startTideway(args: string[], { cwd, env, input = '' }: RunOptions = {}) {
  const own = { NO_COLOR: '1', KUBECONFIG: join(scratch, 'no-kubeconfig'), XDG_CACHE_HOME: join(scratch, 'cache') };
  // Node.js would read those certificates at every start, and no test needs them.
  const inherited = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
  const child = spawn(process.execPath, [PROGRAM, ...args], { cwd, env: { ...inherited, ...own, ...env } });
  const sofar: Outcome = { code: null, stdout: '', stderr: '' };
  running.add(child);
  child.stdout.setEncoding('utf8').on('data', (text) => (sofar.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (sofar.stderr += text));
  child.stdin.on('error', () => {}).end(input);
  const finished = new Promise<Outcome>((done) =>
    child.on('close', (code) => {
      running.delete(child);
      done({ ...sofar, code });
    }),
  );
  return { child, sofar, finished };
}

export function tideway(args: string[], options?: RunOptions): Promise<Outcome> {
  return startTideway(args, options).finished;
}

/** A new folder with these files in it. */
export function folderWith(files: Record<string, string | Uint8Array>): string {
  const folder = mkdtempSync(join(scratch, 'files-'));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}
