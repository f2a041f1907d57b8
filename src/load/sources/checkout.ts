import { join } from 'node:path';
import type { LoadContext } from '../context/load-context.ts';
import { checkoutOf } from '../files/files.ts';
import { originalOf } from '../git/base-revision.ts';
import { commitOf, tryGit } from '../git/commands.ts';
import { canonicalUrl } from '../remote/remote.ts';

const MAIN_LINES = new Set(['', 'HEAD', 'main', 'master']);
const PINNED = /^([0-9a-f]{7,64}$|v?\d+(\.|$)|refs\/tags\/)|[*^~<>=]/;

/** Looks up the remotes and revision of the user's git checkout. */
export class Checkout {
  readonly #gitFolder: string | undefined;
  readonly #context: LoadContext;

  constructor(folder: string, context: LoadContext) {
    const top = checkoutOf(originalOf(folder, context.copy));
    this.#gitFolder = top && join(top, '.git');
    this.#context = context;
  }

  /** The canonical URLs of its remotes. */
  async urls(): Promise<string[]> {
    const lines =
      (await this.#ask('config', '--local', '--get-regexp', String.raw`^remote\..*\.url$`))?.split('\n') ?? [];
    const urls = lines.map((line) => line.slice(line.indexOf(' ') + 1));
    // A clone of a folder says nothing of where the repository is served.
    return urls.filter((url) => !/^(file:|[./]|\w:\\)/.test(url)).map(canonicalUrl);
  }

  /** Whether the local files can be used for a revision: it is their commit or branch, or the default branch. */
  async isAt(revision: string): Promise<boolean> {
    const branch = revision.replace(/^refs\/heads\//, '');
    if (MAIN_LINES.has(branch)) return true;
    const gitFolder = this.#gitFolder;
    if (!gitFolder) return !PINNED.test(revision);
    if ((await this.#ask('symbolic-ref', '--short', 'refs/remotes/origin/HEAD')) === `origin/${branch}`) return true;
    const [head, ...named] = await Promise.all(
      ['HEAD', revision, `origin/${branch}`].map((ref) =>
        this.#context.once(['commit', gitFolder, ref], () => commitOf(gitFolder, ref)),
      ),
    );
    return head === undefined ? !PINNED.test(revision) : named.includes(head);
  }

  async #ask(...args: string[]): Promise<string | undefined> {
    const gitFolder = this.#gitFolder;
    return gitFolder && this.#context.once(['git', gitFolder, args], () => tryGit(gitFolder, ...args));
  }
}
