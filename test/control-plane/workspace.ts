import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';

// Each line of input lists the living processes. Input ends when we close it or die, even by SIGKILL.
const JANITOR =
  'while read -r line; do pids=$line; done; [ -z "$pids" ] || kill -9 $pids; rm -rf "$0" || { sleep 1; rm -rf "$0"; }';

/** A temporary folder and the programs that run in it. Neither outlives this process, however it ends. */
export class Workspace {
  readonly folder = mkdtempSync(join(tmpdir(), 'tideway-'));
  /** Why a program has ended, with the end of its log. */
  failure: string | undefined;
  private readonly running = new Set<ChildProcess>();
  private readonly restarters = new Map<string, () => Promise<void>>();
  private readonly janitor = spawn('sh', ['-c', JANITOR, this.folder], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  private readonly cleaned = once(this.janitor, 'exit');

  write(name: string, content: string | object): string {
    const path = join(this.folder, name);
    writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o600 });
    return path;
  }

  start(program: string, flags: Record<string, string | number | boolean>): void {
    const name = basename(program);
    const log = openSync(join(this.folder, `${name}.log`), 'w');
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    // Go then collects garbage less often, which leaves CPU time to the tests. etcd 3.4 needs the other to start on Arm.
    const env = { GOGC: '250', ...(process.arch === 'arm64' && { ETCD_UNSUPPORTED_ARCH: 'arm64' }) };
    const child = spawn(program, args, { env, cwd: this.folder, stdio: ['ignore', log, log] });
    closeSync(log);
    this.running.add(child);
    this.tellJanitor();
    this.restarters.set(name, async () => {
      child.kill('SIGKILL');
      await once(child, 'close');
      this.failure = undefined;
      this.start(program, flags);
    });
    child.on('error', (error) => (this.failure ??= error.message));
    child.on('close', (code, signal) => {
      this.running.delete(child);
      this.tellJanitor();
      this.failure ??= `${name} ended (${code ?? signal}):\n${this.endOfLog(name)}`;
    });
  }

  restart(name: string): Promise<void> {
    return this.restarters.get(name)!();
  }

  endOfLog(name: string): string {
    try {
      return readFileSync(join(this.folder, `${name}.log`), 'utf8').slice(-3000);
    } catch {
      return '(no log)';
    }
  }

  async remove(): Promise<void> {
    // Nothing here is worth a graceful end, which takes the API server up to a minute while watches are open.
    await Promise.all([...this.running].map((child) => (child.kill('SIGKILL'), once(child, 'close'))));
    this.janitor.stdin.end();
    await this.cleaned;
  }

  private tellJanitor(): void {
    this.janitor.stdin.write(`${[...this.running].map((child) => child.pid ?? '').join(' ')}\n`);
  }
}
