import { cached } from '../../model/collections.ts';

/** Helm hashes at cost 10, which takes about a tenth of a second. Each step above that doubles the time. */
const HIGHEST_COST = 12;
const MOST_HASHES = 200;
/** The version, the cost and the salt. */
const SALT_LENGTH = 29;

/** Tells which password a bcrypt hash is of. It remembers its answers, and does a bounded amount of work. */
export class PasswordHasher {
  readonly #hashes = new Map<string, Promise<string>>();
  readonly #signal: AbortSignal | undefined;

  constructor(signal?: AbortSignal) {
    this.#signal = signal;
  }

  /** `undefined` if that would take too long to find out. */
  async isHashOf(hash: string, password: string): Promise<boolean | undefined> {
    const again = await this.hashLike(hash, password);
    return again === undefined ? undefined : again === hash;
  }

  /** The hash of a password, given as Latin-1 bytes, with the salt of another hash. */
  async hashLike(model: string, password: string): Promise<string | undefined> {
    const salt = model.slice(0, SALT_LENGTH);
    const cost = Number(/^\$2[aby]\$(\d\d)\$/.exec(salt)?.[1]);
    const isAffordable = this.#hashes.has(salt + password) || this.#hashes.size < MOST_HASHES;
    if (!(cost >= 4 && cost <= HIGHEST_COST) || !isAffordable) return undefined;
    this.#signal?.throwIfAborted();
    const { hash } = await import('bcryptjs');
    return cached(this.#hashes, salt + password, () => hash(Buffer.from(password, 'latin1').toString(), salt));
  }
}
