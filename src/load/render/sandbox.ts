import { availableParallelism } from 'node:os';
import pLimit from 'p-limit';
import { compareText } from '../../model/collections.ts';
import type { LoadContext } from '../context/load-context.ts';
import { cachePath, digestOfContent, inTemporaryFolder, readFromCache, writeToCache } from '../files/cache.ts';
import { writeInside } from '../files/confine.ts';
import { readBytes, whyUnreadable } from '../files/files.ts';
import { remembered } from '../memo/remembered.ts';
import { runProgram } from '../programs/run-program.ts';
import { sourceMissing } from '../result/result.ts';
import { identityOfProgram } from './program-identity.ts';

const enqueue = pLimit(availableParallelism() + 2);
const cachedOutput = remembered(readFromCache);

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
      .map(([name, content]) => [name, digestOfContent(content)]);
    const cacheFile = cachePath('rendered', [JSON.stringify([program, identity, args, contents])]);
    return this.#context.once(['render', cacheFile], async () => {
      const known = mayCache ? cachedOutput(cacheFile) : undefined;
      if (known !== undefined) return known;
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
