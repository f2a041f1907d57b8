import { resolve } from 'node:path';
import { detectDeployer } from '../deployers/index.ts';
import { scopesOf } from '../kube/placement.ts';
import type { ReleaseCount } from '../model/coverage.ts';
import type { Manifest } from '../model/object.ts';
import { InputError } from '../model/problem.ts';
import type { Settings } from '../model/settings.ts';
import type { Stack } from '../model/stack.ts';
import { findConfig, withPaths, type Config } from './config/config.ts';
import { configuresArgoCd, settingsOf } from './config/deployer-settings.ts';
import { baseFolderOf, type LoadOptions } from './config/load-options.ts';
import { LoadContext, type Download } from './context/load-context.ts';
import { findCandidates, releasesInHelmfiles, type Candidate } from './entry-points/candidates.ts';
import { countReleases } from './entry-points/count-releases.ts';
import { readEntryPoints, type EntryPoint } from './entry-points/read-entry-points.ts';
import { groupEntryPoints, selectEntryPoints, type EntryGroup } from './entry-points/select-entry-points.ts';
import { displayPath, kindOfPath, STANDARD_INPUT } from './files/files.ts';
import { originalOf, pathInCopy, withBaseRevision } from './git/base-revision.ts';
import { joinContents, LoadMessages } from './result/result.ts';
import { allNodes, toStack } from './tree/follow-sources.ts';
import { withinAliasLimit } from './yaml/alias-limit.ts';

export interface Input {
  /** The entry point, for headings. */
  readonly label: string;
  /** The loose objects, with the followed sources as child stacks. */
  readonly root: Stack;
  readonly config: Config;
  readonly settings: Settings;
  readonly messages: LoadMessages;
  readonly releases: ReleaseCount;
  /** What the NOTES.txt of a chart among the paths rendered to. */
  readonly notes?: string;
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
  return inputsOf(await contextFor(options, messages, download), options, messages);
}

/** Like `loadInputs`, for a git ref, a folder or a file. The current tideway.yaml is used for it too. */
export async function loadInputsAt(ref: string, options: LoadOptions): Promise<Input[]> {
  const base = baseFolderOf(options);
  const paths = options.paths.filter((path) => path !== STANDARD_INPUT).map((path) => resolve(base, path));
  if (paths.length < options.paths.length && !kindOfPath(resolve(base, ref))) {
    throw new InputError('standard input has no git revision; give a file or a folder to compare it with');
  }
  const config = findConfig(options, new LoadMessages());
  return withBaseRevision(ref, paths.length > 0 ? paths : [resolve(base, ref)], base, (copy) => {
    const inCopy = (path: string): string => pathInCopy(resolve(base, path), copy);
    // Values and mapped folders need not be under version control.
    const inCopyIfThere = (path: string): string => (kindOfPath(inCopy(path)) ? inCopy(path) : path);
    const earlier = {
      ...options,
      paths: paths.length > 0 ? paths.map(inCopy).filter((path) => kindOfPath(path)) : [ref],
      root: options.root && inCopy(options.root),
      values: options.values?.map(inCopyIfThere),
      rules: options.rules?.map(inCopyIfThere),
    };
    const earlierConfig = { ...withPaths(config, inCopyIfThere), ignore: config.ignore?.map(inCopy) };
    return inputsOf(new LoadContext(earlier, earlierConfig, copy), options, new LoadMessages());
  });
}

async function contextFor(options: LoadOptions, messages: LoadMessages, download?: Download): Promise<LoadContext> {
  if (options.live && !options.confined) download ??= (await import('./remote/download.ts')).downloadOrFail;
  return new LoadContext(options, findConfig(options, messages), undefined, download);
}

async function entriesOf(
  candidates: readonly Candidate[],
  context: LoadContext,
  messages: LoadMessages,
  separately: boolean,
): Promise<EntryPoint[]> {
  const { values = [], set = [] } = context.options;
  const hasChart = candidates.some(({ kind }) => kind === 'helm' || kind === 'remote');
  if (values.length + set.length > 0 && !hasChart && !context.copy) {
    messages.problems.push({ message: '--values and --set are for a chart, and none is among the paths' });
  }
  return withinAliasLimit(async () =>
    selectEntryPoints(await readEntryPoints(candidates, context), context, messages, separately),
  );
}

async function inputsOf(context: LoadContext, given: LoadOptions, messages: LoadMessages): Promise<Input[]> {
  const candidates = findCandidates(context, messages, true);
  const entries = await entriesOf(candidates, context, messages, true);
  const groups: EntryGroup[] = entries.length > 0 ? groupEntryPoints(entries) : [{ entries }];
  // Argo CD's own configuration is often a separate entry point.
  const argoCdConfig = groups.length > 1 ? manifestsUnder(entries).filter(configuresArgoCd) : [];
  const preinstalled = releasesInHelmfiles(candidates);
  return groups.map(({ path, entries: own }, index) => {
    const label = path ? displayPath(originalOf(path, context.copy), context.base) : given.paths.join(', ');
    return toInput(own, label, context, index === 0 ? messages : new LoadMessages(), argoCdConfig, preinstalled);
  });
}

function manifestsUnder(entries: readonly EntryPoint[]): Manifest[] {
  const sources = allNodes(entries.flatMap((entry) => entry.nodes)).flatMap(({ source }) => source ?? []);
  return [...entries, ...sources].flatMap(({ manifests }) => manifests);
}

function toInput(
  entries: readonly EntryPoint[],
  label: string,
  context: LoadContext,
  messages: LoadMessages,
  argoCdConfig: readonly Manifest[] = [],
  preinstalled?: readonly string[],
): Input {
  const { options, config } = context;
  const { manifests, messages: read } = joinContents(entries);
  messages.add(read);
  const all = manifestsUnder(entries);
  const isChart = entries.length > 0 && entries.every(({ kind }) => kind === 'helm' || kind === 'remote');
  const level = { manifests, namespace: options.namespace, deployer: options.as ?? detectDeployer(manifests, isChart) };
  const nodes = entries.flatMap((entry) => entry.nodes);
  const root = toStack(label, level, nodes, { scopes: scopesOf(all), lenient: options.lenient, messages });
  const settings = settingsOf(config, all.some(configuresArgoCd) ? all : argoCdConfig);
  const notes = entries.flatMap((entry) => entry.notes ?? []).join('\n') || undefined;
  return {
    label,
    root: { ...root, preinstalled },
    config,
    settings,
    messages,
    releases: countReleases(entries),
    notes,
  };
}
