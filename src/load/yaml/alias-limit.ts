// Limits what YAML aliases may add to an input, over all its documents and files together.
import type { Json } from '../../model/json.ts';
import { AsyncScope } from '../memo/async-scope.ts';

/** Any document may grow to this many times its written size. */
const FREE_GROWTH = 10;
/** What all documents together may add beyond that. */
const MOST_ADDED_VALUES = 250_000;
const MOST_VALUES_IN_DOCUMENT = 1_000_000;
const CHARACTERS_PER_VALUE = 64;

export class AliasLimitError extends Error {}

export class AliasLimit {
  #left = MOST_ADDED_VALUES;

  /** Throws if the document grows too large. It walks no more of it than the limit allows. */
  charge(root: Json, written: { values: number; characters: number }, deepest: number): void {
    const free = FREE_GROWTH * (written.values + written.characters / CHARACTERS_PER_VALUE);
    const most = Math.min(free + this.#left, MOST_VALUES_IN_DOCUMENT);
    let size = 0;
    const visit = (value: Json | undefined, depth: number): boolean => {
      size += typeof value === 'string' ? 1 + value.length / CHARACTERS_PER_VALUE : 1;
      if (size > most || depth > deepest) return false;
      if (typeof value !== 'object' || value === null) return true;
      if (!Array.isArray(value)) for (const key in value) size += key.length / CHARACTERS_PER_VALUE;
      return Object.values(value).every((child) => visit(child, depth + 1));
    };
    const fits = visit(root, 0);
    this.#left = Math.max(0, this.#left - Math.max(0, size - free));
    if (fits) return;
    throw new AliasLimitError(
      size > MOST_VALUES_IN_DOCUMENT
        ? `its aliases expand to more than ${MOST_VALUES_IN_DOCUMENT} values`
        : `aliases expand the input by more than ${MOST_ADDED_VALUES} values, here and in the documents before`,
    );
  }
}

const limits = new AsyncScope<AliasLimit>();

/** All the YAML that `work` parses shares one limit. */
export function withinAliasLimit<T>(work: () => Promise<T>): Promise<T> {
  return limits.run(new AliasLimit(), work);
}

/** Returns the limit of the current load, or a new one outside a load. */
export function aliasLimit(): AliasLimit {
  return limits.current ?? new AliasLimit();
}
