import { compareText } from '../../model/collections.ts';
import { nameOf, type Manifest, type Origin } from '../../model/object.ts';
import {
  awaitReads,
  owningFiles,
  InvalidSource,
  LoadMessages,
  UnreadSource,
  withoutManifests,
  type Content,
} from './result.ts';

/**
 * The parts of one source that are not available, such as a remote base or a chart's dependency. A check reads the rest
 * without them. A deploy leaves nothing out, since it would prune the objects that the part holds.
 */
export class Omissions {
  readonly causes: UnreadSource[] = [];
  readonly #isAllowed: boolean;

  constructor({ lenient }: { readonly lenient?: boolean }) {
    this.#isAllowed = lenient === true;
  }

  /** Whether a part may be left out for this error. A fault in the user's files is still thrown. */
  excuses(error: unknown): error is UnreadSource {
    const isUnavailable = error instanceof UnreadSource && !(error instanceof InvalidSource);
    // A path that no local folder has may be in another repository.
    const isDefect = isUnavailable && error.defect !== undefined && error.defect.repository === undefined;
    return this.#isAllowed && isUnavailable && !isDefect && error.code !== 'source-missing';
  }

  /** Returns a part, or `undefined` if it is left out. */
  async attempt<T>(read: Promise<T>): Promise<T | undefined> {
    try {
      return await read;
    } catch (error) {
      if (!this.excuses(error)) throw error;
      this.causes.push(error);
      return undefined;
    }
  }

  /** A build that lacks a part may fail for that reason alone, so its failure is reported as that part's. */
  explain(error: unknown): unknown {
    return error instanceof InvalidSource && this.causes.length > 0 ? this.#asOne() : error;
  }

  /** Throws if parts were left out and no object is left, since the source is then unread as a whole. */
  requireSome(objects: readonly unknown[]): void {
    if (objects.length === 0 && this.causes.length > 0) throw this.#asOne();
  }

  /** The files of the parts that were left out, and a note for each part. `subject` names the source. */
  content(subject: string, origin: Origin): Content {
    const messages = new LoadMessages();
    for (const { code, message, files } of this.#sorted()) {
      messages.unread.push({ code, message: `${subject} was read in part: ${message}.`, origin, files: [...files] });
    }
    return withoutManifests(this.#files(), messages);
  }

  #asOne(): UnreadSource {
    const [{ code, message, defect }] = this.#sorted() as [UnreadSource];
    const error = new UnreadSource(code, message, defect);
    for (const file of this.#files()) error.files.add(file);
    return error;
  }

  #files(): string[] {
    return this.causes.flatMap(({ files }) => [...files]);
  }

  /** Parts are read concurrently, so the order in which they fail varies. */
  #sorted(): UnreadSource[] {
    return this.causes.toSorted((a, b) => compareText(a.message, b.message));
  }
}

/** Awaits the parts of an owner's source. `omitted` has the files and the notes of those that were left out. */
export async function readParts<Part extends Content>(
  reads: readonly Promise<Part>[],
  owner: Manifest,
  options: { readonly lenient?: boolean },
): Promise<{ parts: Part[]; omitted: Content }> {
  const omissions = new Omissions(options);
  const attempts = reads.map((read) => omissions.attempt(read));
  const omitted = (): Content => omissions.content(nameOf(owner), owner.origin);
  const read = await owningFiles(
    () => omitted().files,
    () => awaitReads(attempts, (part) => part?.files ?? []),
  );
  const parts = read.filter((part) => part !== undefined);
  omissions.requireSome(parts);
  return { parts, omitted: omitted() };
}
