import type { Guard } from '../../model/need.ts';

/** A catch-all webhook has several guards for every object, so those are made as they are read, and never stored. */
export class GuardList implements Iterable<Guard> {
  readonly #sources: (() => Iterable<Guard>)[] = [];

  add(source: () => Iterable<Guard>): void {
    this.#sources.push(source);
  }

  push(guard: Guard): void {
    this.add(() => [guard]);
  }

  *[Symbol.iterator](): Iterator<Guard> {
    for (const source of this.#sources) yield* source();
  }
}
