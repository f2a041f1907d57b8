import { resolve } from 'node:path';
import { compareUnread, compareWarnings, withoutUnreadChanges } from '../check/change-notes.ts';
import type { EntryPointResult } from '../check/review.ts';
import type { LoadOptions } from '../load/config/load-options.ts';
import type { Download } from '../load/context/load-context.ts';
import { displayPath, kindOfPath } from '../load/files/files.ts';
import { pathInCopy } from '../load/git/base-revision.ts';
import { changedFilesAt } from '../load/git/changed-files.ts';
import { loadInputsAt, type Input } from '../load/input.ts';
import { NO_TARGET } from '../load/targets/read-targets.ts';
import { filesOf } from '../load/tree/follow-sources.ts';
import { cached, distinct } from '../model/collections.ts';
import type { Note } from '../model/need.ts';
import { objectsIn, type Stack } from '../model/stack.ts';
import { validateTree } from '../revision/validate.ts';
import { withoutInvalidStrays } from './stray-inputs.ts';

/** The revision that `--against` names. */
interface EarlierRevision {
  readonly inputs: readonly Input[];
  /** What each entry point was. One that the change adds has no entry. */
  readonly formers: ReadonlyMap<Input, Input>;
  /** For each unread source of either revision, the files of it that differ. */
  readonly changedFiles: ReadonlyMap<Note, readonly string[]>;
}

export async function loadEarlierRevision(
  ref: string,
  options: LoadOptions,
  current: readonly Input[],
  download?: Download,
): Promise<EarlierRevision> {
  const formers = new Map<Input, Input>();
  const changedFiles = new Map<Note, readonly string[]>();
  let earlier: readonly Input[] = [];
  await loadInputsAt(
    ref,
    options,
    (loaded, copy) => {
      earlier = withoutInvalidStrays(loaded);
      // A review must not pass over a chart or an overlay that the change adds outside the targets.
      for (const { messages } of current) {
        const isAdded = ({ origin }: Note): boolean => !kindOfPath(pathInCopy(resolve(origin!.file), copy));
        messages.unread.push(...messages.assumed.filter((note) => note.code === NO_TARGET && isAdded(note)));
      }
      const known = new Map<string, string[]>();
      const changedAmong = (paths: readonly string[]): string[] =>
        distinct(paths.flatMap((path) => cached(known, path, () => changedFilesAt(path, copy))));
      for (const note of [...current, ...earlier].flatMap(({ messages }) => messages.unread)) {
        const own = note.files ?? (note.object || !note.origin ? [] : [resolve(note.origin.file)]);
        changedFiles.set(
          note,
          changedAmong(own).map((file) => displayPath(file)),
        );
      }
      const labels = new Set(current.map(({ label }) => label));
      const unpaired = earlier.filter(({ label }) => !labels.has(label));
      for (const input of current) {
        const same =
          current.length === 1 && earlier.length === 1
            ? earlier[0]
            : earlier.find(({ label }) => label === input.label);
        // A folder that has lost what referred to it becomes an entry point, though the change has not touched it.
        const isUntouched = (): boolean => changedAmong(filesOfInput(input)).length === 0;
        const former = same ?? mostAlike(input, unpaired) ?? (isUntouched() ? input : undefined);
        if (former) formers.set(input, former);
      }
    },
    download,
  );
  return { inputs: earlier, formers, changedFiles };
}

export function filesOfInput({ entries }: Input): string[] {
  return entries.flatMap(({ marker, files, nodes }) => [marker, ...files, ...filesOf(nodes)]);
}

/** Finds an entry point under its former name: the two share more than half of their objects. */
function mostAlike({ root }: Input, others: readonly Input[]): Input | undefined {
  const keys = new Set(objectsIn([root]).map(({ key }) => key));
  const shareOf = (other: Input): number => {
    const objects = objectsIn([other.root]);
    return objects.filter(({ key }) => keys.has(key)).length / Math.max(objects.length, keys.size, 1);
  };
  return others.filter((other) => shareOf(other) > 0.5).sort((a, b) => shareOf(b) - shareOf(a))[0];
}

export function formerTreeOf(input: Input, { formers }: EarlierRevision): Stack {
  return formers.get(input)?.root ?? { ...input.root, objects: [], children: [] };
}

/** Marks the notes of an entry point as new or unchanged, and takes back what its unread sources leave unknown. */
export function comparedWith(earlier: EarlierRevision, input: Input, checked: EntryPointResult): EntryPointResult {
  const before = formerTreeOf(input, earlier);
  const former = earlier.formers.get(input);
  const formerlyUnread = [...earlier.inputs, former].flatMap((one) => one?.messages.unread ?? []);
  const unread = compareUnread(checked.unread, formerlyUnread, (note) => earlier.changedFiles.get(note) ?? []);
  const { findings, warnings } = withoutUnreadChanges(checked.result.findings, before, input.root, unread);
  const formerWarnings = [...(former?.messages.warnings ?? []), ...validateTree(before).warnings];
  warnings.push(...compareWarnings(checked.result.warnings, formerWarnings));
  // What cannot be read of the earlier revision is no fault of this one, so it is only noted.
  const notes = (former?.messages.problems ?? []).map(({ message, file }) => ({
    code: 'earlier-revision',
    message: `The earlier revision was read in part: ${file === undefined ? '' : `${file}: `}${message}`,
  }));
  return {
    ...checked,
    result: { ...checked.result, findings, warnings },
    unread,
    assumed: [...checked.assumed, ...notes],
  };
}
