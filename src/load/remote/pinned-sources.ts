// Gives a load the remote sources that tideway.lock pins, and pins those that it fetches.
import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { cached } from '../../model/collections.ts';
import type { Note } from '../../model/need.ts';
import { throwIfAny, type Problem } from '../../model/problem.ts';
import { findConfig } from '../config/config.ts';
import { baseFolderOf, type LoadOptions } from '../config/load-options.ts';
import { leadsOut } from '../files/confine.ts';
import { checkoutOf, displayPath, kindOfPath } from '../files/files.ts';
import { replaceFile } from '../files/replace-file.ts';
import { pathInCopy, type BaseRevision } from '../git/base-revision.ts';
import { LoadMessages, UnreadSource } from '../result/result.ts';
import { keyOfSource, LOCK_NAME, lockText, readLock, sourceNameOf, type LockEntry } from './lock-file.ts';
import { PinMismatch } from './pin.ts';
import { describeRemote, pinnedPathOf, whyNotFetched, type Remote } from './remote.ts';

/** These faults can pass, and the sources that they hide must then still have their pins. */
const MAY_HIDE_SOURCES = new Set([
  'not-fetched',
  'other-revision',
  'render-failed',
  'source-missing',
  'program-missing',
]);

export interface FetchSummary {
  readonly lockFile: string;
  readonly downloaded: number;
  readonly added: number;
  readonly dropped: number;
  /** Why each source that could not be fetched was not. */
  readonly failures: readonly string[];
}

export class PinnedSources {
  readonly #path: string;
  readonly #name: string;
  readonly #mayFetch: boolean;
  /** The run is of the whole repository, and not of a part that the user named. */
  readonly #seesAll: boolean;
  readonly #locked: ReadonlyMap<string, LockEntry>;
  /** The entries that the current revision has asked for. */
  readonly #used = new Map<string, LockEntry>();
  readonly #earlierLocks = new Map<BaseRevision, ReadonlyMap<string, LockEntry>>();
  readonly #fetches = new Map<string, Promise<LockEntry>>();
  readonly #mismatches = new Map<string, Problem>();
  readonly #failures = new Map<string, string>();
  #downloaded = 0;

  /** The lock file is beside tideway.yaml, or else at the top of the checkout, or else in the working folder. */
  constructor(options: LoadOptions, mayFetch: boolean) {
    const base = baseFolderOf(options);
    const messages = new LoadMessages();
    const folder =
      findConfig(options, new LoadMessages()).folder ?? checkoutOf(resolve(base, options.paths[0]!)) ?? base;
    this.#seesAll = !!options.useTargets && folder === base;
    this.#path = join(folder, LOCK_NAME);
    this.#name = displayPath(this.#path, base);
    this.#mayFetch = mayFetch;
    if (leadsOut(checkoutOf(folder) ?? folder, this.#path))
      throwIfAny([{ file: this.#name, message: 'this link leads out of its repository' }]);
    this.#locked = readLock(this.#path, this.#name, messages);
    throwIfAny(messages.problems);
  }

  /** The pin of a source. An earlier revision has its own, so that a change of a pin is reviewed like any other. */
  pinOf(remote: Remote, copy?: BaseRevision): LockEntry | undefined {
    const key = keyOfSource(sourceNameOf(remote));
    return (copy && this.#lockIn(copy).get(key)) ?? this.#locked.get(key);
  }

  /** A `Download`. A source that is not pinned, in a run that may not fetch, is left to the cache of `tideway fetch`. */
  readonly pathOf = async (remote: Remote, copy?: BaseRevision): Promise<string | undefined> => {
    let entry = this.pinOf(remote, copy);
    const isThere = entry !== undefined && kindOfPath(pinnedPathOf(remote, entry)) !== undefined;
    if (this.#mayFetch && !isThere) entry = await this.#fetch(remote, entry, copy);
    if (entry && !copy) this.#used.set(keyOfSource(entry), entry);
    return entry && pinnedPathOf(remote, entry);
  };

  /** Writes the lock file, if it has changed. After a run that read everything, pins that nothing uses are dropped. */
  save(unread: readonly Note[]): FetchSummary {
    throwIfAny([...this.#mismatches.values()]);
    const prunes = this.#seesAll && !unread.some(({ code }) => MAY_HIDE_SOURCES.has(code));
    const entries = new Map([...(prunes ? [] : this.#locked), ...this.#used]);
    if (!isDeepStrictEqual(entries, this.#locked)) replaceFile(this.#path, lockText(entries));
    const added = [...entries.keys()].filter((key) => !this.#locked.has(key)).length;
    const dropped = this.#locked.size + added - entries.size;
    return {
      lockFile: this.#name,
      downloaded: this.#downloaded,
      added,
      dropped,
      failures: [...this.#failures.values()],
    };
  }

  async #fetch(remote: Remote, pinned: LockEntry | undefined, copy?: BaseRevision): Promise<LockEntry> {
    const source = sourceNameOf(remote);
    const key = keyOfSource(source);
    try {
      return await cached(this.#fetches, JSON.stringify([key, pinned]), async () => {
        const pin = await (await import('./download.ts')).downloadPinned(remote, pinned);
        this.#downloaded++;
        return { ...source, ...pin };
      });
    } catch (error) {
      const message = `${describeRemote(remote)} could not be fetched: ${whyNotFetched(error)}`;
      if (error instanceof PinMismatch && pinned && !copy) {
        const advice = 'If you trust what the server has now, delete this pin and fetch again';
        this.#mismatches.set(key, {
          file: this.#name,
          message: `${describeRemote(remote)} has changed: ${error.message}. ${advice}`,
        });
      }
      this.#failures.set(key, message);
      throw new UnreadSource('not-fetched', message);
    }
  }

  #lockIn(copy: BaseRevision): ReadonlyMap<string, LockEntry> {
    const path = pathInCopy(this.#path, copy);
    return cached(this.#earlierLocks, copy, () =>
      leadsOut(copy.folder, path) ? new Map() : readLock(path, this.#name, new LoadMessages()),
    );
  }
}
