import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import type { Config } from '../config/config.ts';
import { baseOf, type LoadOptions } from '../config/load-options.ts';
import { confined, type Folder } from '../files/confine.ts';
import { checkoutOf, isInside, kindOfPath, MANIFEST_FILE, realPathOf, shown, wayTo } from '../files/files.ts';
import type { Mirror } from '../git/base-revision.ts';
import { Broken } from '../result/errors.ts';

/** The one way for the user to say that a mapped folder may be read and quoted freely. */
const HOW_TO_TRUST = 'to lift this, give the mapping with --rules, in a file outside the checkout';

/** Says that something went wrong, in place of a reason that may quote a file outside the checkout. */
export function withheld(what: string): string {
  return `${what}, and the reason is not shown, since it may quote files outside the checkout; ${HOW_TO_TRUST}`;
}

/**
 * Tells the user's own files from those that only a mapping in the checkout's tideway.yaml leads to. A pull request
 * can write that file, so it must not be able to have any file of the machine printed.
 */
export class Boundary {
  /** Folders that bound links as a checkout does: `--root`, and a copy that stands for a whole checkout. */
  readonly roots: readonly string[];
  readonly #trusted: readonly string[];
  readonly #own: readonly string[];
  readonly #mappedOutside: readonly string[];
  readonly #base: string;

  constructor(options: LoadOptions, { repositories = [], charts = [], trusted = [] }: Config, mirror?: Mirror) {
    this.#base = baseOf(options);
    const root = options.root && resolve(this.#base, options.confined ? '.' : options.root);
    const copy = mirror && checkoutOf(mirror.original) === mirror.original ? mirror.folder : undefined;
    this.roots = [root, copy].filter((folder) => folder !== undefined && folder !== '') as string[];
    this.#trusted = trusted;
    this.#own = [...trusted, ...this.roots, ...(mirror ? [mirror.folder] : [])].map(realPathOf);
    this.#mappedOutside = [...repositories, ...charts]
      .map(({ path }) => realPathOf(path))
      .filter((folder) => !this.#isOwn(folder));
  }

  get mapsOutside(): boolean {
    return this.#mappedOutside.length > 0;
  }

  /** Whether only a mapping leads to this file or folder. What a program says of it stays out of messages. */
  isOutside(path: string): boolean {
    if (!this.mapsOutside) return false;
    const real = realPathOf(path);
    return !this.#isOwn(real) && this.#mappedOutside.some((folder) => isInside(folder, real));
  }

  /** A path that a chart or an overlay refers to. One in the checkout stays there, even if a mapping reaches further. */
  confined(from: Folder, path: string): string {
    confined(from.repository, path);
    if (!this.isOutside(path) || this.isOutside(from.path)) return path;
    throw new Broken('source-escapes', `the path ${wayTo(from.path, path)} leads out of its repository`);
  }

  /**
   * Throws unless a file of values may be given to a template, which could copy it into an object's name. Outside the
   * checkout, it must belong to a repository: be in another checkout, with the chart, or in a folder beside this one.
   */
  checkSettings(path: string, chart?: Folder): void {
    if (!this.#isBeside(realPathOf(path))) this.checkRawFile(path, chart);
  }

  /** As `checkSettings`, for a file of any format. It is not enough that this lies beside the checkout. */
  checkRawFile(path: string, chart?: Folder): void {
    if (!this.isOutside(path)) return;
    const real = realPathOf(path);
    const checkout = checkoutOf(dirname(real));
    if (checkout && this.#isApart(checkout)) return;
    const home = chart && this.isOutside(chart.path) ? realPathOf(chart.repository) : undefined;
    if (home && this.#isApart(home) && isVisibleIn(home, real)) return;
    const what = `${shown(path, this.#base)} is outside the checkout and in no other repository`;
    throw new Broken('source-escapes', `${what}, so it is not given to a template; ${HOW_TO_TRUST}`);
  }

  #isOwn(real: string): boolean {
    return this.#own.some((folder) => isInside(folder, real));
  }

  /** A folder that holds the user's checkout or home is no repository of its own. */
  #isApart(folder: string): boolean {
    return ![...this.#own, realPathOf(homedir())].some((own) => isInside(folder, own));
  }

  #isBeside(real: string): boolean {
    const parents = this.#trusted
      .filter((path) => kindOfPath(path) === 'folder')
      .map((folder) => dirname(realPathOf(folder)))
      .filter((parent) => !isInside(parent, realPathOf(homedir())));
    return MANIFEST_FILE.test(real) && parents.some((parent) => isVisibleIn(parent, real));
  }
}

/** Tools keep their credentials in hidden folders. */
function isVisibleIn(folder: string, path: string): boolean {
  return isInside(folder, path) && !/(^|\/)\./.test(wayTo(folder, path));
}
