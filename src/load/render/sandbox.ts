import { createHash, randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname } from 'node:path';
import pLimit from 'p-limit';
import { cached, compareText } from '../../model/collections.ts';
import type { LoadContext } from '../context/load-context.ts';
import { cachePath, inTemporaryFolder } from '../files/cache.ts';
import { writeInside } from '../files/confine.ts';
import { kindOfPath, readBytes, whyUnreadable } from '../files/files.ts';
import { runProgram } from '../programs/run-program.ts';
import { sourceMissing } from '../result/result.ts';
import { identityOfProgram } from './program-identity.ts';

const enqueue = pLimit(availableParallelism() + 2);
/** The releases of one chart share its files' buffers. */
const digests = new WeakMap<Buffer, string>();

/**
 * The files that one run of Helm or Kustomize may see. The program runs on a copy of them, so it can neither write to
 * the user's tree nor read other files, and its output can be cached.
 */
export class Sandbox {
  readonly contents = new Map<string, Buffer>();
  /** The real file that each came from. */
  readonly paths = new Map<string, string>();
  readonly #context: LoadContext;

  constructor(context: LoadContext) {
    this.#context = context;
  }

  get files(): string[] {
    return [...this.paths.values()];
  }

  /** Adds a real file, and returns its content. */
  copy(name: string, path: string): Buffer {
    try {
      this.paths.set(name, path);
      const content = readBytes(path);
      this.contents.set(name, content);
      return content;
    } catch (error) {
      throw sourceMissing(`${this.#context.show(path)}: ${whyUnreadable(error)}`);
    }
  }

  write(name: string, text: string): void {
    this.contents.set(name, Buffer.from(text));
  }

  textOf(name: string): string | undefined {
    return this.contents.get(name)?.toString();
  }

  /** Runs a program on these files and returns its output, from the cache if allowed. */
  async render(program: string, args: readonly string[], env: NodeJS.ProcessEnv): Promise<string> {
    const { live, confined: isConfined } = this.#context.options;
    const mayCache = !live && !isConfined;
    const identity = mayCache ? await this.#context.once(['program', program], () => identityOfProgram(program)) : '';
    const contents = [...this.contents]
      .sort(([a], [b]) => compareText(a, b))
      .map(([name, content]) => [name, digestOf(content)]);
    const cacheFile = cachePath('rendered', [JSON.stringify([program, identity, args, contents])]);
    return this.#context.once(['render', cacheFile], async () => {
      if (mayCache && kindOfPath(cacheFile)) return readFileSync(cacheFile, 'utf8');
      const output = await this.unpacked((folder) => runProgram(program, args, { cwd: folder, env }));
      if (mayCache) writeToCache(cacheFile, output);
      return output.toString();
    });
  }

  unpacked<T>(work: (folder: string) => Promise<T>): Promise<T> {
    return enqueue(inTemporaryFolder<T>, (folder) => {
      for (const [name, content] of this.contents) writeInside(folder, name, content);
      return work(folder);
    });
  }
}

function digestOf(content: Buffer): string {
  return cached(digests, content, () => createHash('sha256').update(content).digest('base64'));
}

function writeToCache(cacheFile: string, output: Buffer): void {
  try {
    // Output may hold Secrets, and another run may be reading.
    mkdirSync(dirname(cacheFile), { recursive: true, mode: 0o700 });
    const draft = `${cacheFile}.${randomUUID()}`;
    writeFileSync(draft, output, { mode: 0o600 });
    renameSync(draft, cacheFile);
  } catch {
    // A cache that cannot be written only makes the next run slower.
  }
}
