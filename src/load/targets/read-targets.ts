// Reads the `targets` of tideway.yaml.
import type { Snapshot } from '../../kube/snapshot/snapshot.ts';
import { distinctBy } from '../../model/collections.ts';
import type { Note } from '../../model/need.ts';
import { problemAt, type Problem } from '../../model/problem.ts';
import type { Config } from '../config/config.ts';
import { readSnapshot } from '../config/snapshot-file.ts';
import { labelOfTarget, type Target } from '../config/target.ts';
import type { LoadContext } from '../context/load-context.ts';
import { findCandidates, isComponent, type Candidate } from '../entry-points/candidates.ts';
import { labelOf, readGroups, type LoadedGroup } from '../entry-points/read-groups.ts';
import { isSample } from '../entry-points/stray-files.ts';
import { leadsOut } from '../files/confine.ts';
import { checkoutOf, isInside, kindOfPath } from '../files/files.ts';
import { pathInCopy } from '../git/base-revision.ts';
import { LoadMessages } from '../result/result.ts';
import { filesOf } from '../tree/follow-sources.ts';

export const NO_TARGET = 'no-target';

/** The targets that a run in `folder` checks: all of them beside tideway.yaml, and further down those that lie there. */
export function targetsIn(folder: string, { targets = [], folder: home = folder }: Config): Target[] {
  return targets.filter(({ paths }) => isInside(folder, home) || paths.some((path) => isInside(folder, path)));
}

/** `top` is the folder that a run without targets would search. */
export async function readTargets(
  targets: readonly Target[],
  top: string,
  context: LoadContext,
  messages: LoadMessages,
): Promise<LoadedGroup[]> {
  const labelled = targets.map((target) => ({
    target,
    label: labelOfTarget(target, (path) => labelOf(path, context)),
  }));
  const first = new Set(distinctBy(labelled, ({ label }) => label));
  for (const { target, label } of labelled.filter((one) => !first.has(one))) {
    messages.problems.push(
      problemAt(target.origin, `two targets are called ${label}; give each a \`name\` of its own`),
    );
  }
  const groups = (
    await Promise.all([...first].map(({ target, label }) => readTarget(target, label, top, context)))
  ).flat();
  groups[0]?.messages.add(messages);
  return groups;
}

async function readTarget(target: Target, label: string, top: string, outer: LoadContext): Promise<LoadedGroup[]> {
  const { paths, values, release, namespace = outer.options.namespace, environment, deployer } = target;
  const problems = pathProblems(target, outer);
  const snapshot = outer.options.snapshot ?? (problems.length > 0 ? undefined : await snapshotOf(target, outer));
  const context = outer.with({ values, release, namespace, environment, snapshot, as: outer.options.as ?? deployer });
  const messages = new LoadMessages();
  const refuse = (problems: readonly Problem[]): LoadedGroup[] => {
    messages.problems.push(...problems);
    return [{ label, entries: [], context, messages }];
  };
  if (problems.length > 0) return refuse(problems);

  const found = findCandidates(context.with({ paths }), messages, true);
  if ((values.length > 0 || release) && !found.some(({ kind }) => kind === 'helm')) {
    return refuse([
      problemAt(target.origin, `target ${label}: \`values\` and \`release\` are for a chart, and it has none`),
    ]);
  }
  if (target.environment && !found.some(({ kind }) => kind === 'helmfile'))
    return refuse([problemAt(target.origin, `target ${label}: \`environment\` is for a helmfile, and it has none`)]);
  const candidates = found.map((candidate) => ({ ...candidate, foundIn: top }));
  const groups = await readGroups(candidates, context, messages, label);
  // A chart or an overlay is one group in every revision. A folder may gain a second, which must not rename the first.
  const isOne = found.length === 1 && !found[0]!.foundIn;
  const own = (group: LoadedGroup): boolean => isOne || paths.some((path) => labelOf(path, context) === group.label);
  return groups.map((group) => ({
    ...group,
    label: own(group) || group.label === label ? label : `${group.label} of target ${label}`,
  }));
}

async function snapshotOf({ snapshot: path }: Target, context: LoadContext): Promise<Snapshot | undefined> {
  if (path === undefined) return undefined;
  return context.once(['snapshot', path], () => Promise.resolve(readSnapshot(path, context.show(path))));
}

/** Notes the charts and overlays that no target reads, such as one that was added after `tideway init`. */
export function outsideTargets(
  candidates: readonly Candidate[],
  groups: readonly LoadedGroup[],
  context: LoadContext,
): Note[] {
  const entries = groups.flatMap((group) => group.entries);
  const read = new Set(entries.flatMap(({ marker, files, nodes }) => [marker, ...files, ...filesOf(nodes)]));
  return candidates
    .filter((candidate) => candidate.kind !== 'file' && !read.has(candidate.marker) && !isComponent(candidate))
    .filter((candidate) => !isSample(candidate))
    .map(({ path, marker }) => ({
      code: NO_TARGET,
      message: `${context.show(path)} is in no target, and was not checked; run \`tideway init\`, or list it under \`ignore\` in tideway.yaml.`,
      origin: { file: context.show(marker), line: 1 },
    }));
}

/** A pull request can edit tideway.yaml, so a target must stay inside the repository. */
function pathProblems({ paths, values, snapshot, origin }: Target, context: LoadContext): Problem[] {
  const { config, base, copy, boundary } = context;
  const home = checkoutOf(config.folder ?? base) ?? config.folder ?? base;
  const repositories = [copy ? pathInCopy(home, copy) : home, ...boundary.roots];
  // The earlier revision is rendered with today's snapshot, whose path has been checked already.
  return [...paths, ...values, ...(snapshot && !copy ? [snapshot] : [])].flatMap((path) => {
    const name = context.show(path);
    if (repositories.every((repository) => leadsOut(repository, path)))
      return problemAt(origin, `the path ${name} of this target leads out of its repository`);
    return kindOfPath(path) ? [] : problemAt(origin, `this target names ${name}, which is not there`);
  });
}
