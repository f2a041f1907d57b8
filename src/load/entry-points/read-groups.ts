// Reads candidates into the groups that are each checked alone.
import { basename, join } from 'node:path';
import { isRecord } from '../../model/json.ts';
import { givesValues } from '../config/chart-options.ts';
import type { LoadContext } from '../context/load-context.ts';
import { displayPath, filesUnder, kindOfPath } from '../files/files.ts';
import { originalOf } from '../git/base-revision.ts';
import { LoadMessages } from '../result/result.ts';
import { withinAliasLimit } from '../yaml/alias-limit.ts';
import { readValue } from '../yaml/documents.ts';
import type { Candidate } from './candidates.ts';
import { readEntryPoints, type EntryPoint } from './read-entry-points.ts';
import { groupEntryPoints, selectEntryPoints } from './select-entry-points.ts';
import { withoutSourceIgnored } from './stray-files.ts';

export interface LoadedGroup {
  /** It is the same in every revision. */
  readonly label: string;
  readonly entries: readonly EntryPoint[];
  /** The context that it was read in, which has its values, namespace and deployer. */
  readonly context: LoadContext;
  readonly messages: LoadMessages;
}

export async function entriesOf(
  candidates: readonly Candidate[],
  context: LoadContext,
  messages: LoadMessages,
  separately: boolean,
): Promise<EntryPoint[]> {
  const hasChart = candidates.some(({ kind }) => kind === 'helm' || kind === 'remote');
  if (givesValues(context.options) && !hasChart && !context.copy) {
    messages.problems.push({ message: '--values and --set are for a chart, and none is among the paths' });
  }
  const { skipCrds, postRenderer } = context.options;
  if ((skipCrds || postRenderer !== undefined) && !hasChart && !context.copy) {
    messages.problems.push({ message: '--skip-crds and --post-renderer are for a chart, and none is among the paths' });
  }
  const { environment, selector, targets, useTargets } = context.options;
  const hasHelmfile = candidates.some(({ kind }) => kind === 'helmfile');
  if ((environment || selector?.length) && !hasHelmfile && !context.copy && !targets && !useTargets) {
    messages.problems.push({ message: '--environment and --selector are for a helmfile, and none is among the paths' });
  }
  const wanted = context.options.lenient ? withoutSourceIgnored(candidates, context, messages) : candidates;
  const entries = await withinAliasLimit(async () =>
    selectEntryPoints(await readEntryPoints(wanted, context), context, messages, separately),
  );
  const helmfile = separately ? undefined : entries.find(({ kind }) => kind === 'helmfile');
  const other = helmfile && entries.find((entry) => entry !== helmfile);
  if (helmfile && other) {
    const [one, two] = [helmfile, other].map(({ path }) => context.show(path));
    messages.problems.push({
      message: `a helmfile is deployed alone, and ${two} is no part of ${one}; name one of them`,
    });
  }
  return entries;
}

/** The first group carries the messages common to all. `label` names the group that has no folder of its own. */
export async function readGroups(
  candidates: readonly Candidate[],
  context: LoadContext,
  messages: LoadMessages,
  label: string,
): Promise<LoadedGroup[]> {
  const all = await entriesOf(candidates, context, messages, true);
  return (all.length > 0 ? groupEntryPoints(all) : [{ entries: all }]).map(({ path, entries }, index) => ({
    label: path ? labelOf(path, context) : label,
    entries,
    context,
    messages: index === 0 ? messages : new LoadMessages(),
  }));
}

export function labelOf(path: string, { copy, base }: LoadContext): string {
  return displayPath(originalOf(path, copy), base);
}

/** Adds a group for each `ci/*-values.yaml` of a chart that was given no values, as chart-testing installs them. */
export async function withCiValues(group: LoadedGroup): Promise<LoadedGroup[]> {
  const { entries, context } = group;
  if (givesValues(context.options)) return [group];
  const charts = entries.filter(({ kind, path }) => kind === 'helm' && kindOfPath(join(path, 'ci')) === 'folder');
  const variants = await Promise.all(
    charts.flatMap(({ kind, path, marker, foundIn = path }) =>
      ciValuesOf(path).map(async (file): Promise<LoadedGroup> => {
        const [own, messages] = [context.with({ values: [file] }), new LoadMessages()];
        const label = `${entries.length === 1 ? group.label : labelOf(path, context)} with ci/${basename(file)}`;
        const read = await entriesOf([{ kind, path, marker, foundIn }], own, messages, true);
        return { label, entries: read, context: own, messages };
      }),
    ),
  );
  const isRendered = (one: LoadedGroup): boolean => one.entries.some(({ manifests }) => manifests.length > 0);
  // Many charts require a value that has no default. That is no fault if their own test values render.
  const requiresValues = entries.length === 1 && !isRendered(group) && variants.some(isRendered);
  if (!requiresValues) return [group, ...variants];
  variants[0]!.messages.add(group.messages);
  return variants;
}

/** A file that sets nothing would only repeat the defaults. */
function ciValuesOf(chart: string): string[] {
  const setsNothing = (file: string): boolean => {
    const values = readValue(file);
    return values === null || (isRecord(values) && Object.keys(values).length === 0);
  };
  return filesUnder(join(chart, 'ci'), { enter: () => false }).filter(
    (file) => file.endsWith('-values.yaml') && !setsNothing(file),
  );
}
