/** Why a source cannot be read, and how to supply it. */
export class Unread extends Error {
  readonly code: string;
  /** Files that belong to the source all the same, and so are not loose. */
  readonly files = new Set<string>();

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/** A source that is at hand and is wrong. Only a lenient reading goes on without it. */
export class Broken extends Unread {}

/** Runs `read`. If the source proves to be unread, `files` are still its own. */
export async function claiming<T>(files: () => Iterable<string>, read: () => Promise<T>): Promise<T> {
  try {
    return await read();
  } catch (error) {
    if (error instanceof Unread) for (const file of files()) error.files.add(file);
    throw error;
  }
}

/** As `Promise.all`, but it lets all finish, so that one failure leaves no file unclaimed and nothing running. */
export async function allRead<T>(
  reads: readonly Promise<T>[],
  filesOf: (result: T) => Iterable<string> = () => [],
): Promise<T[]> {
  const outcomes = await Promise.allSettled(reads);
  const files = (): string[] =>
    outcomes.flatMap((outcome) => {
      if (outcome.status === 'fulfilled') return [...filesOf(outcome.value)];
      return outcome.reason instanceof Unread ? [...outcome.reason.files] : [];
    });
  return claiming(files, () => Promise.all(reads));
}
