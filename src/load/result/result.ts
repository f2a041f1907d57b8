// What reading a source gives: its content and messages, or the error that says why it was not read.
import type { ChartRelease } from '../../model/chart-release.ts';
import type { Defect } from '../../model/defect.ts';
import type { Note } from '../../model/need.ts';
import type { Manifest } from '../../model/object.ts';
import type { Problem } from '../../model/problem.ts';

/** The result of reading a file or a folder, or of rendering a chart or an overlay. */
export interface Content {
  readonly manifests: readonly Manifest[];
  /** The absolute paths of the files that were read, and of the folders whose other files were skipped. */
  readonly files: readonly string[];
  /** The charts that were rendered. */
  readonly releases?: readonly ChartRelease[];
  /** The environments that a helmfile declares. */
  readonly environments?: readonly string[];
  readonly messages: LoadMessages;
}

export function joinContents(contents: readonly Content[]): Content {
  const messages = new LoadMessages();
  for (const content of contents) messages.add(content.messages);
  return {
    manifests: contents.flatMap((content) => content.manifests),
    files: contents.flatMap((content) => content.files),
    releases: contents.flatMap((content) => content.releases ?? []),
    messages,
  };
}

export function withoutManifests(files: readonly string[], messages = new LoadMessages()): Content {
  return { manifests: [], files, messages };
}

/** Collects the problems, assumptions and unread sources of a load, so that one run reports them all. */
export class LoadMessages {
  readonly problems: Problem[] = [];
  readonly assumed: Note[] = [];
  readonly unread: Note[] = [];
  readonly warnings: Note[] = [];
  readonly #added = new Set<string>();

  constructor(...others: readonly LoadMessages[]) {
    for (const other of others) this.add(other);
  }

  /** Adds another's messages without duplicates, since two stacks may read the same file. */
  add(other: LoadMessages): void {
    const isNew = (...parts: unknown[]): boolean => this.#added.size < this.#added.add(JSON.stringify(parts)).size;
    for (const problem of other.problems) {
      if (isNew(problem.message, problem.file, problem.line)) this.problems.push(problem);
    }
    for (const list of ['assumed', 'unread', 'warnings'] as const) {
      for (const note of other[list]) if (isNew(note.message, note.origin, note.object?.key)) this[list].push(note);
    }
  }
}

/** A source is not available. The message says how to provide it. */
export class UnreadSource extends Error {
  readonly code: string;
  /** The source's files, which must not be loaded as loose objects. */
  readonly files = new Set<string>();

  /** Set if the deployer would fail too. */
  defect?: Defect;

  constructor(code: string, message: string, defect?: Defect) {
    super(message);
    this.defect = defect;
    this.code = code;
  }
}

/** A source is available but invalid. This is an input error unless the load is `lenient`. */
export class InvalidSource extends UnreadSource {}

/** Runs `read`. If the source cannot be read, the error records `files` as belonging to it. */
export async function owningFiles<T>(files: () => Iterable<string>, read: () => Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof UnreadSource) for (const file of files()) error.files.add(file);
    throw error;
  }
}

/** Like `Promise.all`, but waits for every read, so that an error records the files of all of them. */
export async function awaitReads<T>(
  reads: readonly Promise<T>[],
  filesOf: (result: T) => Iterable<string> = () => [],
): Promise<T[]> {
  const outcomes = await Promise.allSettled(reads);
  const files = (): string[] =>
    outcomes.flatMap((outcome) => {
      if (outcome.status === 'fulfilled') return [...filesOf(outcome.value)];
      return outcome.reason instanceof UnreadSource ? [...outcome.reason.files] : [];
    });
  // A chart that was not fetched must not hide a file that is missing beside it.
  const broken = outcomes.findIndex(
    (outcome) => outcome.status === 'rejected' && outcome.reason instanceof UnreadSource && outcome.reason.defect,
  );
  return owningFiles(files, () => Promise.all(broken < 0 ? reads : reads.slice(broken)));
}

export function renderFailed(message: string): InvalidSource {
  return new InvalidSource('render-failed', message, { code: 'build-failed', text: message });
}

export function sourceMissing(message: string): InvalidSource {
  return new InvalidSource('source-missing', message, { code: 'build-failed', text: message });
}

/** What a deployment warns of. That a release is not selected is what the user asked for. */
export function loadWarnings({ unread, warnings }: LoadMessages): string[] {
  const notes = [
    ...unread.filter(({ code }) => code !== 'not-selected'),
    ...warnings.filter(({ code }) => code === 'unsupported-field' || code === 'not-used'),
  ];
  return notes.map(({ message }) => message);
}

/** A release that was rendered without some of its values may well build with them. */
export function lackingValues(error: unknown): unknown {
  if (error instanceof UnreadSource && error.defect) error.defect = { ...error.defect, lacking: 'values' };
  return error;
}
