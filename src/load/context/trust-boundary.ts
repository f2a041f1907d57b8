import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import type { Config } from '../config/config.ts';
import { baseFolderOf, type LoadOptions } from '../config/load-options.ts';
import { confined, type Folder } from '../files/confine.ts';
import {
  checkoutOf,
  displayPath,
  isInside,
  kindOfPath,
  MANIFEST_FILE,
  realPathOf,
  relativePath,
} from '../files/files.ts';
import type { BaseRevision } from '../git/base-revision.ts';
import { InvalidSource } from '../result/result.ts';

const HOW_TO_TRUST = 'to lift this, give the mapping with --rules, in a file outside the checkout';

/** Builds an error message that omits its cause, since the cause may quote a file outside the checkout. */
export function withoutReason(what: string): string {
  return `${what}, and the reason is not shown, since it may quote files outside the checkout; ${HOW_TO_TRUST}`;
}

/**
 * Separates the user's files from those reached only through a mapping in the checkout's tideway.yaml. A pull request
 * can edit that file, and must not be able to get arbitrary files printed.
 */
export class TrustBoundary {
  /** Symlinks may not leave these folders: `--root`, and a copy of a whole checkout given with `--against`. */
  readonly roots: readonly string[];
  readonly #trusted: readonly string[];
  readonly #own: readonly string[];
  readonly #mappedOutside: readonly string[];
  readonly #base: string;

  constructor(options: LoadOptions, { repositories = [], charts = [], trusted = [] }: Config, copy?: BaseRevision) {
    this.#base = baseFolderOf(options);
    const root = options.root && resolve(this.#base, options.confined ? '.' : options.root);
    const copiedCheckout = copy && checkoutOf(copy.original) === copy.original ? copy.folder : undefined;
    this.roots = [root, copiedCheckout].flatMap((folder) => folder || []);
    this.#trusted = trusted;
    this.#own = [...trusted, ...this.roots, ...(copy ? [copy.folder] : [])].map(realPathOf);
    this.#mappedOutside = [...repositories, ...charts]
      .map(({ path }) => realPathOf(path))
      .filter((folder) => !this.#isOwn(folder));
  }

  get mapsOutside(): boolean {
    return this.#mappedOutside.length > 0;
  }

  /** Whether a path is reached only through a mapping. Error output about such a path is never shown. */
  isOutside(path: string): boolean {
    if (!this.mapsOutside) return false;
    const real = realPathOf(path);
    return !this.#isOwn(real) && this.#mappedOutside.some((folder) => isInside(folder, real));
  }

  /** Throws if a path that a chart or overlay refers to leaves its repository, or leaves the checkout by a mapping. */
  confined(from: Folder, path: string): string {
    confined(from.repository, path);
    if (!this.isOutside(path) || this.isOutside(from.path)) return path;
    throw new InvalidSource('source-escapes', `the path ${relativePath(from.path, path)} leads out of its repository`);
  }

  /**
   * Throws unless a file of values may be given to a template, which could copy it into an object's name. Outside the
   * checkout, it must belong to a repository: be in another checkout, with the chart, or in a folder beside this one.
   */
  checkSettings(path: string, chart?: Folder): void {
    if (!this.#isNextToCheckout(realPathOf(path))) this.checkRawFile(path, chart);
  }

  /** The stricter check for `--set-file`, which does not accept a file merely for being next to the checkout. */
  checkRawFile(path: string, chart?: Folder): void {
    if (!this.isOutside(path)) return;
    const real = realPathOf(path);
    const checkout = checkoutOf(dirname(real));
    if (checkout && this.#isSeparateRepository(checkout)) return;
    const home = chart && this.isOutside(chart.path) ? realPathOf(chart.repository) : undefined;
    if (home && this.#isSeparateRepository(home) && isVisibleIn(home, real)) return;
    const what = `${displayPath(path, this.#base)} is outside the checkout and in no other repository`;
    throw new InvalidSource('source-escapes', `${what}, so it is not given to a template; ${HOW_TO_TRUST}`);
  }

  #isOwn(real: string): boolean {
    return this.#own.some((folder) => isInside(folder, real));
  }

  /** A folder that contains the user's checkout or home does not count as a separate repository. */
  #isSeparateRepository(folder: string): boolean {
    return ![...this.#own, realPathOf(homedir())].some((own) => isInside(folder, own));
  }

  #isNextToCheckout(real: string): boolean {
    const parents = this.#trusted
      .filter((path) => kindOfPath(path) === 'folder')
      .map((folder) => dirname(realPathOf(folder)))
      .filter((parent) => !isInside(parent, realPathOf(homedir())));
    return MANIFEST_FILE.test(real) && parents.some((parent) => isVisibleIn(parent, real));
  }
}

/** Tools keep their credentials in hidden folders. */
function isVisibleIn(folder: string, path: string): boolean {
  return isInside(folder, path) && !/(^|\/)\./.test(relativePath(folder, path));
}
