import type { EntryPoint } from '../load/entry-points/read-entry-points.ts';
import { invalidFileNote, isSample, strayFileNote, usesTool } from '../load/entry-points/stray-files.ts';
import type { Input } from '../load/input.ts';
import { LoadMessages } from '../load/result/result.ts';
import { allNodes } from '../load/tree/follow-sources.ts';
import { groupBy } from '../model/collections.ts';
import type { Note } from '../model/need.ts';
import { InputError } from '../model/problem.ts';
import { entriesOfStack } from '../revision/entries-of-stack.ts';
import { identityProblems, validateTree } from '../revision/validate.ts';

/** Lists as unread what is invalid and seems not to be deployed, so that it does not stop the check of the rest. */
export function withoutInvalidStrays(inputs: readonly Input[]): Input[] {
  const foldersWithTools = new Set(
    inputs.flatMap(({ entries }) => entries.filter(usesTool).map(({ foundIn }) => foundIn)),
  );
  const isStray = (entry: EntryPoint): boolean =>
    entry.foundIn !== undefined && foldersWithTools.has(entry.foundIn) && !usesTool(entry);
  return inputs.map((input) => {
    const { entries, lacksDeployer } = input;
    if (inputs.length === 1 || entries.length === 0) return input;
    if (entries.every(isSample)) return unreadIfInvalid(input);
    return lacksDeployer && entries.every(isStray) ? withoutMisnamedFiles(input) : input;
  });
}

function unreadIfInvalid(input: Input): Input {
  const { entries, root, label, releases } = input;
  const sources = allNodes(entries.flatMap(({ nodes }) => nodes)).flatMap(({ source }) => source ?? []);
  const own = new Set([...entries, ...sources].flatMap(({ messages }) => messages.problems));
  const [problem] = [...own, ...validateTree(root).problems];
  if (!problem) return input;
  const messages = new LoadMessages(input.messages);
  messages.problems.splice(0, Infinity, ...messages.problems.filter((other) => !own.has(other)));
  messages.unread.push(invalidFileNote(label, problem));
  const unread = { ...releases, read: 0, partlyRead: 0 };
  return { ...input, root: { ...root, objects: [], children: [] }, messages, releases: unread };
}

/** A name that is invalid or taken is the mark of a template, or of one variant among several. */
function withoutMisnamedFiles(input: Input): Input {
  const { root } = input;
  const problems = groupBy(identityProblems(entriesOfStack(root, false)), ({ file }) => file!);
  if (problems.size === 0) return input;
  const messages = new LoadMessages(input.messages);
  for (const [file, [problem]] of problems) messages.unread.push(strayFileNote(file, problem!));
  const objects = root.objects.filter(({ origin }) => !problems.has(origin.file));
  return { ...input, root: { ...root, objects }, messages };
}

/** Invalid manifests that were only found in a folder may be leftovers, so the error says how to get past them. */
export function withIgnoreAdvice<T>({ entries, lacksDeployer }: Input, check: () => T): T {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof InputError) || !lacksDeployer || !entries.every(({ foundIn }) => foundIn)) throw error;
    const message = 'if nothing deploys those files, list them under `ignore` in tideway.yaml, and in no target';
    throw new InputError([...error.problems, { message }]);
  }
}

/** Where Argo CD or Flux deploys a repository, an entry point that neither refers to may run on no cluster. */
export function notDeployedNote({ label, lacksDeployer, snapshot }: Input, all: readonly Input[]): Note | undefined {
  if (!lacksDeployer || snapshot || !all.some(({ root }) => root.children.length > 0)) return undefined;
  const message = `Nothing deploys ${label}, so its update was not checked; name its deployer in a target to check it.`;
  return { code: 'not-deployed', message };
}
