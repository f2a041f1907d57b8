import type { Note } from '../../model/need.ts';
import type { Problem } from '../../model/problem.ts';

/** Collects the problems, assumptions and unread sources of a load, so that one run reports them all. */
export class LoadMessages {
  readonly problems: Problem[] = [];
  readonly assumed: Note[] = [];
  readonly unread: Note[] = [];
  readonly #added = new Set<string>();

  /** Adds another's messages without duplicates, since two stacks may read the same file. */
  add(other: LoadMessages): void {
    const isNew = (...parts: unknown[]): boolean => this.#added.size < this.#added.add(JSON.stringify(parts)).size;
    for (const problem of other.problems) {
      if (isNew(problem.message, problem.file, problem.line)) this.problems.push(problem);
    }
    for (const list of ['assumed', 'unread'] as const) {
      for (const note of other[list]) if (isNew(note.message, note.origin, note.object?.key)) this[list].push(note);
    }
  }
}
