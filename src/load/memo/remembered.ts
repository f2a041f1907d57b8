// Lets one check read a file, or parse a text, once, however many sources and revisions use it.
import { AsyncScope } from './async-scope.ts';

const memories = new AsyncScope<Map<unknown, Map<string, unknown>>>();

/** Within `work`, each `remembered` function keeps its answers. It may add files, but must edit none that it reads. */
export function rememberingReads<T>(work: () => Promise<T>): Promise<T> {
  return memories.run(new Map(), work);
}

/** Frees the answers that have been kept so far. */
export function forgetReads(): void {
  memories.current?.clear();
}

/** An error or `undefined` is never kept, since a download may yet add what was missing. */
export function remembered<T>(read: (key: string) => T): (key: string) => T {
  return (key) => {
    const memory = memories.current;
    if (!memory) return read(key);
    let answers = memory.get(read) as Map<string, T> | undefined;
    if (!answers) memory.set(read, (answers = new Map<string, T>()));
    const known = answers.get(key);
    if (known !== undefined) return known;
    const answer = read(key);
    if (answer !== undefined) answers.set(key, answer);
    return answer;
  };
}
