/** A source is not available. The message says how to provide it. */
export class UnreadSource extends Error {
  readonly code: string;
  /** The source's files, which must not be loaded as loose objects. */
  readonly files = new Set<string>();

  constructor(code: string, message: string) {
    super(message);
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
  return owningFiles(files, () => Promise.all(reads));
}

export function renderFailed(message: string): InvalidSource {
  return new InvalidSource('render-failed', message);
}

export function sourceMissing(message: string): InvalidSource {
  return new InvalidSource('source-missing', message);
}
