// Works out what a repository deploys: its entry points, with each chart once for each of its environments.
import { basename, join } from 'node:path';
import type { Config } from '../../load/config/config.ts';
import type { LoadOptions } from '../../load/config/load-options.ts';
import type { Target } from '../../load/config/target.ts';
import { LoadContext, type Download } from '../../load/context/load-context.ts';
import { findCandidates, isComponent, type Candidate } from '../../load/entry-points/candidates.ts';
import { isSample } from '../../load/entry-points/stray-files.ts';
import { toolOf } from '../../load/files/detect-renderer.ts';
import { commonFolder, filesUnder, isInside, realPathOf, relativePath } from '../../load/files/files.ts';
import { loadInputs, type Input } from '../../load/input.ts';
import { releaseNamedAfterChart } from '../../load/render/helm/release-name.ts';
import { LoadMessages } from '../../load/result/result.ts';
import { allNodes } from '../../load/tree/follow-sources.ts';
import { compareText, groupBy } from '../../model/collections.ts';
import { matchesGlob } from '../../model/glob.ts';
import { throwIfAny } from '../../model/problem.ts';
import { withoutInvalidStrays } from '../stray-inputs.ts';
import { environmentsOf, templatesOf, type Environment } from './environments.ts';

export type FoundTarget = Omit<Target, 'origin'>;

interface Found {
  readonly targets: readonly FoundTarget[];
  /** Values files that looked like a chart's, and with which it does not render. */
  readonly rejected: readonly { readonly target: FoundTarget; readonly why: string }[];
}

interface Trial {
  readonly chart: Candidate;
  readonly target: FoundTarget;
  readonly input: Input;
}

const DEPLOYS_OTHERS = /^kind: *["']?(Application|ApplicationSet|HelmRelease|Kustomization)\b/m;

export async function findTargets(
  top: string,
  options: LoadOptions,
  config: Config,
  download: Download,
): Promise<Found> {
  const inputs = withoutInvalidStrays(await loadInputs(options, download)).filter(({ entries }) => entries.length > 0);
  throwIfAny(inputs.flatMap(({ messages }) => messages.problems));
  const candidates = findCandidates(new LoadContext(options, config), new LoadMessages(), true);
  const charts = candidates.filter((one) => one.kind === 'helm' && !isComponent(one));
  const deployed = new Set(inputs.flatMap(deployedBy));
  const loose = candidates.filter(({ kind, path }) => kind === 'file' && !deployed.has(path)).map(({ path }) => path);
  const isIgnored = (file: string): boolean => !!config.ignore?.some((glob) => matchesGlob(glob, file));

  // A chart of Applications gives the charts under it their values, so those are no targets of their own.
  const rounds = groupBy(charts, ({ path }) => DEPLOYS_OTHERS.test(templatesOf(path)));
  const trials: Trial[] = [];
  for (const round of [rounds.get(true) ?? [], rounds.get(false) ?? []]) {
    const pairs = round
      .filter((chart) => !deployed.has(chart.marker) && !isSample(chart))
      .flatMap((chart) => environmentsOf(chart.path, loose, top, charts.length === 1).map((one) => ({ chart, one })))
      .filter(({ one }) => !one.values.some(isIgnored));
    trials.push(...(await tryEnvironments(pairs, options, download)));
    for (const file of trials.flatMap(({ input }) => deployedBy(input))) deployed.add(file);
  }

  const own = trials.filter(({ chart }) => !deployed.has(chart.marker));
  const working = own.filter(({ input }) => failureOf(input) === undefined);
  const underEnvironments = new Set(working.flatMap(({ input }) => deployedBy(input)));
  const kept = inputs.filter(
    (input) => !input.entries.every(({ marker }) => underEnvironments.has(marker)) && !isReplaced(input, working),
  );
  // Tests and examples are targets only where there is nothing else.
  const real = kept.filter(({ entries }) => !entries.every(isSample));
  const plain = await Promise.all(
    (real.length + working.length > 0 ? real : kept).map(async (input) =>
      inEnvironments(await targetOf(input, inputs, top), input),
    ),
  );
  return {
    targets: [
      ...plain.flat(),
      ...working.map(({ target, input }) => ({ ...target, deployer: deployerOf(input) })),
    ].sort((a, b) => compareText(a.paths[0]!, b.paths[0]!)),
    rejected: own
      .filter((one) => !working.includes(one))
      .map(({ target, input }) => ({ target, why: failureOf(input)! })),
  };
}

async function tryEnvironments(
  pairs: readonly { chart: Candidate; one: Environment }[],
  options: LoadOptions,
  download: Download,
): Promise<Trial[]> {
  if (pairs.length === 0) return [];
  const targets = await Promise.all(
    pairs.map(async ({ chart: { path }, one }): Promise<FoundTarget> => ({
      name: `${basename(path)}/${one.name}`,
      paths: [path],
      values: one.values,
      release: await releaseNamedAfterChart(path),
      namespace: options.namespace,
    })),
  );
  const origin = { file: '', line: 1 };
  const numbered = targets.map((target, index) => ({ ...target, name: String(index), origin }));
  const inputs = await loadInputs({ ...options, targets: numbered }, download);
  return inputs.map((input) => ({ input, chart: pairs[+input.label]!.chart, target: targets[+input.label]! }));
}

/** The files of its sources. A chart that names a missing values file was not given its own values, and owns nothing. */
function deployedBy({ entries }: Input): string[] {
  return entries.flatMap(({ kind, nodes }) =>
    allNodes(nodes).flatMap(({ source, unread }) =>
      kind === 'helm' && unread?.code === 'source-missing' ? [] : [...(source ?? unread).files],
    ),
  );
}

/** A chart that only waits for a download has not failed. */
function failureOf({ messages, root }: Input): string | undefined {
  const invalid = root.objects.length === 0 ? messages.unread.filter(({ code }) => code === 'render-failed') : [];
  return (messages.problems[0] ?? invalid[0])?.message;
}

/** A chart with environments stays a target as it is only if it works so, or has test values of its own. */
function isReplaced(input: Input, working: readonly Trial[]): boolean {
  const { path, nodes } = input.entries[0]!;
  const values = working
    .filter(({ chart }) => chart.path === path)
    .flatMap(({ target }) => target.values.map(realPathOf));
  if (values.length === 0) return false;
  const hasTests = filesUnder(join(path, 'ci')).some((file) => !values.includes(realPathOf(file)));
  return !hasTests && (nodes.length > 0 || input.root.objects.length === 0);
}

/** A helmfile is a target once for each environment that it declares. */
function inEnvironments(target: FoundTarget, { entries }: Input): FoundTarget[] {
  const environments = entries.flatMap((entry) => entry.environments ?? []);
  return environments.length > 0 ? environments.map((environment) => ({ ...target, environment })) : [target];
}

async function targetOf(input: Input, all: readonly Input[], top: string): Promise<FoundTarget> {
  const { entries, root } = input;
  const paths = entries.map(({ path }) => path);
  const target = { paths, values: [], deployer: deployerOf(input) };
  if (entries.length === 1 && entries[0]!.kind === 'helm')
    return { ...target, release: await releaseNamedAfterChart(paths[0]!), namespace: root.namespace };
  if (entries.some(({ kind }) => kind !== 'file')) return target;
  // A folder also covers the files that are added to it later.
  const folder = commonFolder(paths);
  const holdsOthers = all.some(
    (other) =>
      other !== input &&
      [...other.entries.flatMap(({ marker, files }) => [marker, ...files]), ...deployedBy(other)].some((file) =>
        isInside(folder, file),
      ),
  );
  if (!holdsOthers && toolOf(folder) === 'directory') return { ...target, paths: [folder] };
  return { ...target, name: paths.length > 1 ? relativePath(top, folder) || '.' : undefined };
}

/** Tideway's own order is only what is left when nothing is detected, so it is not written down. */
function deployerOf({ root }: Input): FoundTarget['deployer'] {
  return root.objects.length > 0 && root.deployer !== 'tideway' ? root.deployer : undefined;
}
