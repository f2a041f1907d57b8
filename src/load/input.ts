import { resolve } from 'node:path';
import { detectDeployer } from '../deployers/index.ts';
import { scopesOf } from '../kube/placement.ts';
import type { Snapshot } from '../kube/snapshot/snapshot.ts';
import { notesOf } from '../model/chart-release.ts';
import type { ReleaseCount } from '../model/coverage.ts';
import type { Manifest } from '../model/object.ts';
import { InputError } from '../model/problem.ts';
import type { Settings } from '../model/settings.ts';
import type { DeployerName, Stack } from '../model/stack.ts';
import { givesValues } from './config/chart-options.ts';
import { findConfig, withPaths, type Config } from './config/config.ts';
import { configuresArgoCd, settingsOf } from './config/deployer-settings.ts';
import { baseFolderOf, type LoadOptions } from './config/load-options.ts';
import type { Target } from './config/target.ts';
import { LoadContext, type Download } from './context/load-context.ts';
import { chartsOfApplications } from './entry-points/application-charts.ts';
import { findCandidates, releasesInHelmfiles } from './entry-points/candidates.ts';
import { countReleases } from './entry-points/count-releases.ts';
import type { EntryPoint } from './entry-points/read-entry-points.ts';
import { entriesOf, readGroups, withCiValues } from './entry-points/read-groups.ts';
import { checkoutOf, kindOfPath, STANDARD_INPUT } from './files/files.ts';
import { pathInCopy, withBaseRevision, type BaseRevision } from './git/base-revision.ts';
import { joinContents, LoadMessages } from './result/result.ts';
import { repositoryKey } from './sources/locate-repository.ts';
import { earlierTargets } from './targets/earlier-targets.ts';
import { outsideTargets, readTargets, targetsIn } from './targets/read-targets.ts';
import { allNodes } from './tree/follow-sources.ts';
import { toStack } from './tree/to-stack.ts';

export interface Input {
  /** The entry point, for headings. */
  readonly label: string;
  /** The loose objects, with the followed sources as child stacks. */
  readonly root: Stack;
  readonly entries: readonly EntryPoint[];
  readonly config: Config;
  readonly settings: Settings;
  readonly snapshot?: Snapshot;
  readonly messages: LoadMessages;
  readonly releases: ReleaseCount;
  /** What the NOTES.txt of a chart among the paths rendered to. */
  readonly notes?: string;
  /** The repositories that its sources were read from. */
  readonly repositories: ReadonlySet<string>;
  /** It was found in a whole repository or it holds itself, so it is no mere part of what a cluster runs. */
  readonly isWhole: boolean;
  /** It is a chart that was given no values, so what is deployed from it may differ. */
  readonly usesDefaults: boolean;
  /** Neither the user nor the manifests say what deploys it. */
  readonly lacksDeployer: boolean;
}

/** Loads all paths as one input. Problems are collected in the result, not thrown. */
export async function loadInput(options: LoadOptions, download?: Download): Promise<Input> {
  const messages = new LoadMessages();
  const context = await contextFor(options, messages, download);
  const entries = await entriesOf(findCandidates(context, messages, false), context, messages, false);
  return toInput(entries, options.paths.join(', '), context, messages);
}

/** Like `loadInput`, with one input for each cluster or overlay. The first carries the messages common to all. */
export async function loadInputs(options: LoadOptions, download?: Download): Promise<Input[]> {
  const messages = new LoadMessages();
  const context = await contextFor(options, messages, download);
  return inputsOf(context, options.paths, targetsFor(options, context.config), messages);
}

/** Like `loadInputs`, for a git ref, a folder or a file. The current tideway.yaml is used for it too. */
export async function loadInputsAt(
  ref: string,
  options: LoadOptions,
  /** Runs while the copy of that revision's files still exists. */
  inspect?: (inputs: readonly Input[], copy: BaseRevision) => void,
  download?: Download,
): Promise<Input[]> {
  const base = baseFolderOf(options);
  const paths = options.paths.filter((path) => path !== STANDARD_INPUT).map((path) => resolve(base, path));
  if (paths.length < options.paths.length && !kindOfPath(resolve(base, ref))) {
    throw new InputError('standard input has no git revision; give a file or a folder to compare it with');
  }
  const config = findConfig(options, new LoadMessages());
  return withBaseRevision(ref, paths.length > 0 ? paths : [resolve(base, ref)], base, async (copy) => {
    const inCopy = (path: string): string => pathInCopy(resolve(base, path), copy);
    // Values and mapped folders need not be under version control.
    const inCopyIfThere = (path: string): string => (kindOfPath(inCopy(path)) ? inCopy(path) : path);
    const earlier = {
      ...options,
      paths: paths.length > 0 ? paths.map(inCopy).filter((path) => kindOfPath(path)) : [ref],
      root: options.root && inCopy(options.root),
      values: options.values?.map(inCopyIfThere),
      setFile: options.setFile?.map(({ key, path }) => ({ key, path: inCopyIfThere(path) })),
      rules: options.rules?.map(inCopyIfThere),
    };
    const earlierConfig = { ...withPaths(config, inCopyIfThere), ignore: config.ignore?.map(inCopy) };
    const targets = targetsFor(options, config);
    const context = new LoadContext(earlier, earlierConfig, copy, download);
    const inputs = await inputsOf(
      context,
      options.paths,
      targets && earlierTargets(targets, config, copy, base),
      new LoadMessages(),
    );
    inspect?.(inputs, copy);
    return inputs;
  });
}

async function contextFor(options: LoadOptions, messages: LoadMessages, download?: Download): Promise<LoadContext> {
  if (options.live && !options.confined) download ??= (await import('./remote/download.ts')).downloadOrFail;
  return new LoadContext(options, findConfig(options, messages), undefined, download);
}

/** `paths` are those that the user gave. `targets` take their place, if there are any. */
async function inputsOf(
  context: LoadContext,
  paths: readonly string[],
  targets: readonly Target[] | undefined,
  messages: LoadMessages,
): Promise<Input[]> {
  const candidates = findCandidates(context, targets ? new LoadMessages() : messages, true);
  const read = targets
    ? await readTargets(targets, resolve(context.base, context.options.paths[0] ?? ''), context, messages)
    : await readGroups(candidates, context, messages, paths.join(', '));
  if (targets) read[0]?.messages.assumed.push(...outsideTargets(candidates, read, context));
  const groups = context.options.useCiValues ? (await Promise.all(read.map(withCiValues))).flat() : read;
  // Argo CD's own configuration is often a separate entry point.
  const argoCdConfig =
    groups.length > 1 ? manifestsUnder(read.flatMap(({ entries }) => entries)).filter(configuresArgoCd) : [];
  const applicationCharts = chartsOfApplications(candidates);
  const preinstalled = releasesInHelmfiles(candidates);
  return groups.map((group) =>
    toInput(group.entries, group.label, group.context, group.messages, argoCdConfig, preinstalled, applicationCharts),
  );
}

function targetsFor(options: LoadOptions, config: Config): readonly Target[] | undefined {
  if (options.targets) return options.targets;
  const targets = options.useTargets ? targetsIn(resolve(baseFolderOf(options), options.paths[0]!), config) : [];
  return targets.length > 0 ? targets : undefined;
}

function manifestsUnder(entries: readonly EntryPoint[]): Manifest[] {
  const sources = allNodes(entries.flatMap((entry) => entry.nodes)).flatMap(({ source }) => source ?? []);
  return [...entries, ...sources].flatMap(({ manifests }) => manifests);
}

function deployerOf(entries: readonly EntryPoint[], manifests: readonly Manifest[], isChart: boolean): DeployerName {
  const detected = detectDeployer(manifests, isChart);
  // An overlay often holds what a chart once rendered, with its annotations, but Helm cannot install an overlay.
  return detected === 'helm' && entries.every(({ kind }) => kind === 'kustomize') ? 'kubectl' : detected;
}

function toInput(
  entries: readonly EntryPoint[],
  label: string,
  context: LoadContext,
  messages: LoadMessages,
  argoCdConfig: readonly Manifest[] = [],
  preinstalled?: readonly string[],
  applicationCharts?: ReadonlySet<string>,
): Input {
  const { options, config } = context;
  const { manifests, releases, messages: read } = joinContents(entries);
  messages.add(read);
  const all = manifestsUnder(entries);
  const isChart = entries.length > 0 && entries.every(({ kind }) => kind === 'helm' || kind === 'remote');
  const isOfApplication = isChart && entries.every(({ path }) => applicationCharts?.has(path));
  const isHelmfile = entries.some(({ kind }) => kind === 'helmfile');
  // Only helmfile and Tideway deploy a helmfile, and helmfile deploys nothing else.
  const given = options.as === 'tideway' || (!isHelmfile && options.as !== 'helmfile') ? options.as : undefined;
  const deployer =
    given ?? (isHelmfile ? 'helmfile' : isOfApplication ? 'argocd' : deployerOf(entries, manifests, isChart));
  const level = { manifests, namespace: options.namespace, deployer, releases };
  const nodes = entries.flatMap((entry) => entry.nodes);
  const root = toStack(label, level, nodes, { scopes: scopesOf(all), lenient: options.lenient, messages });
  const settings = settingsOf(config, all.some(configuresArgoCd) ? all : argoCdConfig, options.snapshot?.data.argocd);
  const repositories = new Set(allNodes(nodes).flatMap(({ source }) => source?.repositories?.map(repositoryKey) ?? []));
  const isWhole = entries.some(
    ({ holdsItself, foundIn }) =>
      holdsItself || (foundIn !== undefined && (checkoutOf(foundIn) ?? foundIn) === foundIn),
  );
  return {
    label,
    entries,
    root: { ...root, preinstalled: isHelmfile ? undefined : preinstalled },
    config,
    settings,
    snapshot: options.snapshot,
    messages,
    releases: countReleases(entries),
    notes: notesOf(releases),
    repositories,
    isWhole,
    usesDefaults: isChart && !givesValues(options),
    lacksDeployer: !options.as && deployer === 'tideway',
  };
}
