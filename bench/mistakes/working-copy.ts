// A throw-away clone of a repository, and the runs of `tideway check --against` in it.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';

const PROGRAM = resolve(process.env.TIDEWAY ?? 'dist/tideway.cjs');
const LARGEST_OUTPUT = 2 ** 30;

export interface Verdict {
  readonly exitCode: number | null;
  /** The findings that fail the check, or else the error. */
  readonly failures: readonly string[];
  readonly advice: readonly string[];
}

interface JsonFinding {
  kind: string;
  code: string;
  message: string;
  change?: string;
}

export class WorkingCopy {
  readonly folder = mkdtempSync(join(tmpdir(), 'tideway-mistakes-'));

  constructor(original: string) {
    this.git('clone', '--quiet', '--shared', resolve(original), '.');
    // Tideway tells a repository's own sources by its address.
    const address = spawnSync('git', ['-C', original, 'remote', 'get-url', 'origin'], { encoding: 'utf8' });
    if (address.status === 0) this.git('remote', 'set-url', 'origin', address.stdout.trim());
  }

  /** Returns the output, or nothing if the program fails. */
  run(program: string, ...args: string[]): string | undefined {
    const { status, stdout, error } = this.#spawn(program, args);
    if (error) throw error;
    return status === 0 ? stdout : undefined;
  }

  git(...args: string[]): string[] {
    const { status, stdout, stderr } = this.#spawn('git', ['-c', 'core.quotePath=false', ...args]);
    if (status !== 0) throw new Error(`git ${args.join(' ')} failed: ${stderr}`);
    return stdout.split('\n').filter(Boolean);
  }

  has(path: string): boolean {
    return existsSync(join(this.folder, path));
  }

  read(file: string): string {
    return readFileSync(join(this.folder, file), 'utf8');
  }

  write(file: string, text: string): void {
    writeFileSync(join(this.folder, file), text);
  }

  reset(commit = 'HEAD'): void {
    this.git('reset', '--quiet', '--hard', commit);
    this.git('clean', '--quiet', '-fdx');
  }

  remove(): void {
    rmSync(this.folder, { recursive: true, force: true });
  }

  /** Has Tideway ignore the charts that hold none of these files. */
  ignoreChartsWithout(files: readonly string[]): void {
    if (this.has('tideway.yaml')) throw new Error('--touched-charts needs a repository with no tideway.yaml');
    const charts = this.git('ls-files', '*/Chart.yaml').map(dirname);
    const ignore = charts.filter((chart) => !files.some((file) => file.startsWith(`${chart}/`)));
    // Some chart must stay, or there may be nothing to check.
    this.write('tideway.yaml', JSON.stringify({ ignore: ignore.length < charts.length ? ignore : ignore.slice(1) }));
  }

  check(against: string): Verdict {
    const args = [PROGRAM, 'check', '--against', against, '--format', 'json'];
    const { status, stdout, stderr } = this.#spawn(process.execPath, args);
    if (status !== 0 && status !== 1) return { exitCode: status, failures: stderr.trim().split('\n'), advice: [] };
    const { findings } = JSON.parse(stdout) as { findings: JsonFinding[] };
    const described = (areFaults: boolean): string[] =>
      findings
        .filter(({ kind, change }) => change === 'new' && ['deadlock', 'race'].includes(kind) === areFaults)
        .map(({ kind, code, message }) => `${kind}[${code}]: ${message}`);
    return { exitCode: status, failures: [...new Set(described(true))], advice: [...new Set(described(false))] };
  }

  #spawn(program: string, args: readonly string[]) {
    return spawnSync(program, args, { cwd: this.folder, encoding: 'utf8', maxBuffer: LARGEST_OUTPUT });
  }
}
