import { checkTree, type CheckTreeOptions } from '../check/check.ts';
import { changesOf } from '../check/fixes/field-changes.ts';
import { mistakesIn } from '../check/mistakes/mistakes.ts';
import type { Surroundings } from '../check/mistakes/not-on-cluster.ts';
import {
  reviewOf,
  type EntryPointResult,
  type Review,
  type ReviewedFinding,
  type SnapshotUse,
} from '../check/review.ts';
import type { Snapshot } from '../kube/snapshot/snapshot.ts';
import { chartOptionsOf, givesValues, type ChartOptions } from '../load/config/chart-options.ts';
import type { LoadOptions } from '../load/config/load-options.ts';
import { shippedRules } from '../load/config/shipped-rules.ts';
import { readSnapshot } from '../load/config/snapshot-file.ts';
import { forgetReads, rememberingReads } from '../load/memo/remembered.ts';
import { loadInputs, type Input } from '../load/input.ts';
import { PinnedSources, type FetchSummary } from '../load/remote/pinned-sources.ts';
import { systemClock } from '../model/clock.ts';
import type { Phase } from '../model/graph.ts';
import { InputError, throwIfAny } from '../model/problem.ts';
import type { Settings } from '../model/settings.ts';
import { objectsIn, type DeployerName } from '../model/stack.ts';
import { readBaseline } from './baseline-file.ts';
import { comparedWith, formerTreeOf, loadEarlierRevision } from './earlier-revision.ts';
import { draftOf, editableFolders, type OpenFile } from './fix/draft.ts';
import { renamedObjects } from './renamed-objects.ts';
import { checkUnlessStored } from './stored-results.ts';
import { notDeployedNote, withIgnoreAdvice, withoutInvalidStrays } from './stray-inputs.ts';

export interface DeployerChoice {
  readonly name: DeployerName;
  readonly version?: string;
}

interface InputChoices extends Pick<LoadOptions, 'rules' | 'root' | keyof ChartOptions | 'useCiValues'> {
  readonly namespace: string;
  readonly as?: DeployerChoice;
}

export interface CheckPathsOptions extends InputChoices {
  /** Download the remote sources that are missing, pin them, and call this. Without it no network is used. */
  readonly onFetched?: (summary: FetchSummary) => void;
  readonly phase?: Phase;
  readonly against?: string;
  /** The file of `tideway snapshot`. */
  readonly snapshot?: string;
  readonly strict?: boolean;
  readonly baseline?: string;
  readonly updateBaseline?: boolean;
  readonly wait: boolean;
  readonly waitForJobs?: boolean;
  /**
   * A digest of the running program. With it, a review keeps the results of untouched entry points in the cache, and
   * those that it finds there have no graphs.
   */
  readonly build?: string;
}

/** What `check` loads: the paths, or with none the targets. */
export function checkedInput(paths: readonly string[], given: InputChoices): LoadOptions {
  const { namespace, rules, root, useCiValues = true } = given;
  return {
    paths: paths.length > 0 ? paths : ['.'],
    useTargets: paths.length === 0 && !givesValues(given) && !given.environment,
    useCiValues,
    namespace,
    rules,
    root,
    ...chartOptionsOf(given),
    as: given.as?.name,
    follow: true,
    lenient: true,
  };
}

/** Loads the paths, or with none the targets, and checks each entry point among them. It needs no cluster. */
export function checkPaths(named: readonly string[], given: CheckPathsOptions): Promise<Review> {
  return rememberingReads(() => loadAndCheck(named, given));
}

async function loadAndCheck(named: readonly string[], given: CheckPathsOptions): Promise<Review> {
  const { phase, against, baseline: file, updateBaseline, onFetched } = given;
  const recorded = file === undefined || updateBaseline ? undefined : { ...readBaseline(file), file };
  const snapshot = given.snapshot === undefined ? undefined : readSnapshot(given.snapshot, given.snapshot);
  const options = { ...checkedInput(named, given), snapshot };
  const pinned = new PinnedSources(options, onFetched !== undefined);
  const inputs = withoutInvalidStrays(await loadInputs(options, pinned.pathOf));
  throwIfAny(inputs.flatMap(({ messages }) => messages.problems));
  if (inputs.every((input) => input.root.objects.length === 0 && input.messages.unread.length === 0)) {
    throw new InputError(`there is no manifest in ${options.paths.join(', ')}`);
  }
  if (phase === 'update' && against === undefined && !inputs.every((input) => input.snapshot))
    throw new InputError('--phase update needs --against or a snapshot, for the revision to update from');
  const renamed = await renamedObjects(inputs, recorded, () =>
    loadInputs({ ...options, releaseFromFolder: true }, pinned.pathOf),
  );
  const baseline = recorded && renamed.baseline(recorded);
  const earlier =
    against === undefined ? undefined : await loadEarlierRevision(against, options, inputs, pinned.pathOf);
  onFetched?.(pinned.save(inputs.flatMap(({ messages }) => messages.unread)));
  // A review keeps them, since the key of a stored result needs the files as they were read.
  if (!earlier) forgetReads();

  const checked = inputs.map((input): EntryPointResult => {
    const { label, config, messages, releases } = input;
    const notDeployed = earlier && !phase ? notDeployedNote(input, inputs) : undefined;
    const checking: CheckTreeOptions = {
      rules: [...shippedRules(), ...config.rules],
      settings: withOptions(input.settings, given),
      phases: notDeployed ? ['install', 'teardown'] : phase && [phase],
      accept: renamed.accept(config.accept),
      severity: config.severity,
      before: earlier && formerTreeOf(input, earlier),
      snapshot: input.snapshot,
      surroundings: input.snapshot && surroundingsOf(input, inputs),
      baseline,
      mistakes: mistakesIn(input, inputs, earlier && { tree: earlier.formers.get(input), all: earlier.inputs }),
    };
    const result = withIgnoreAdvice(input, () =>
      given.build ? checkUnlessStored(input, checking, given.build) : checkTree(input.root, checking),
    );
    const warnings = [...messages.warnings, ...result.warnings];
    const found = {
      label,
      result: { ...result, warnings },
      assumed: [...messages.assumed, ...(notDeployed ? [notDeployed] : [])],
      unread: messages.unread,
      releases,
      snapshot: input.snapshot && useOf(input.snapshot),
    };
    return earlier ? comparedWith(earlier, input, found) : found;
  });
  const review = reviewOf(checked, {
    strict: given.strict,
    phase,
    accept: renamed.accept(inputs[0]!.config.accept),
  });
  const folders = editableFolders(options.paths, options.root);
  const opened = new Map<string, OpenFile>();
  return { ...review, findings: review.findings.map((finding) => withPatch(finding, folders, opened)) };
}

function surroundingsOf(input: Input, all: readonly Input[]): Surroundings {
  const others = all.filter((other) => other !== input && other.snapshot === input.snapshot);
  return { hasUnread: input.messages.unread.length > 0, neighbours: objectsIn(others.map(({ root }) => root)) };
}

function useOf({ file, data: { takenAt, unseen } }: Snapshot): SnapshotUse {
  const ageSeconds = Math.max(Math.floor((systemClock.now() - Date.parse(takenAt)) / 1000), 0);
  return { file, takenAt, ageSeconds, unseen };
}

function withPatch(
  finding: ReviewedFinding,
  folders: readonly string[],
  opened: Map<string, OpenFile>,
): ReviewedFinding {
  if (!finding.fix) return finding;
  const { diff, obstacles } = draftOf(changesOf(finding.fix), folders, opened);
  return { ...finding, patch: { diff, obstacles } };
}

function withOptions({ argocd, helm }: Settings, { as, wait, waitForJobs }: CheckPathsOptions): Settings {
  const [major, minor = 0] = as?.version?.split('.').map(Number) ?? [];
  const version = as?.name === 'helm' && major ? (major as 3 | 4) : helm.version;
  const waiting = version === helm.version || helm.wait === 'none' ? helm.wait : version === 3 ? 'legacy' : 'watcher';
  return {
    argocd: as?.name === 'argocd' && major !== undefined ? { ...argocd, version: [major, minor] } : argocd,
    helm: { version, wait: wait ? waiting : 'none', waitForJobs: waitForJobs ?? helm.waitForJobs },
  };
}
