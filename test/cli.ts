// Runs the command line as a whole process.
import { spawn, type ChildProcess } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, expect, inject, vi } from 'vitest';

const scratch = mkdtempSync(join(tmpdir(), 'tideway-test-'));
const running = new Set<ChildProcess>();
afterAll(() => {
  for (const child of running) child.kill('SIGKILL');
  rmSync(scratch, { recursive: true, force: true });
});

export const PROGRAM = inject('program');

/** A timeout that expires when the test says so, with `timedOutAt`. A short one would race with a busy machine. */
export const HELD_TIMEOUT = '--timeout=1h';
const EXPIRE_TIMEOUT = new URL('expire-timeout.js', import.meta.url);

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
  const preload = args.includes(HELD_TIMEOUT) ? [`--import=${EXPIRE_TIMEOUT}`] : [];
  const child = spawn(process.execPath, [...preload, PROGRAM, ...args], { cwd, env: { ...inherited, ...own, ...env } });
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

/** Lets the `HELD_TIMEOUT` of a run expire once it has printed all of this progress. */
export async function timedOutAt(run: ReturnType<typeof startTideway>, ...progress: RegExp[]): Promise<Outcome> {
  for (const line of progress) await vi.waitFor(() => expect(run.sofar.stderr).toMatch(line), 150_000);
  run.child.kill('SIGUSR2');
  return run.finished;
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

/** Writes a copy of a kubeconfig with another user, or another address for its server, and returns its path. */
export function kubeconfigLike(
  path: string,
  { token, as, server }: { token?: string; as?: string; server?: string },
): string {
  const config = JSON.parse(readFileSync(path, 'utf8'));
  if (token) config.users[0].user = { token };
  if (as) config.users[0].user.as = as;
  if (server) config.clusters[0].cluster.server = server;
  return join(folderWith({ kubeconfig: JSON.stringify(config) }), 'kubeconfig');
}
