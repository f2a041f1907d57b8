// The sources that are fetched and then rendered: a git repository, or a chart with its values.
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import semver from 'semver';
import { objectKey } from '../../cluster/informer.ts';
import type { Ledger } from '../../engine/ledger/read-ledger.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { maskerOf } from '../../kube/secrets/maskers.ts';
import { inTemporaryFolder } from '../../load/files/cache.ts';
import { killingProgramsOn, ProgramFailure } from '../../load/programs/run-program.ts';
import type { Composition, SourceVersion } from '../api/types.ts';
import { compositionMetadataOf } from '../context/apply-request.ts';
import type { SynthesisOutput, SynthesisRequest } from '../context/composition-state.ts';
import type { CompositionContext } from '../context/context.ts';
import { readVerifiedLedger } from '../context/ledger-checksum.ts';
import { readSecret } from '../context/tenant-clients.ts';
import { ChartRemote } from './chart-remote.ts';
import { GitRemote } from './git-remote.ts';
import { readInputs } from './read-inputs.ts';
import type { RenderJob } from './render-messages.ts';
import { renderInProcess } from './render-process.ts';
import { slotFor, withSynthesisTimeout } from './run-command.ts';
import { CHART_ARCHIVE, gitFolderOf } from './source-files.ts';

const LONGEST_RENDER = '10m';

/** Fetches and renders what a Composition's source is now. The request's `stop` aborts both. */
export async function remoteOutput(context: CompositionContext, request: SynthesisRequest): Promise<SynthesisOutput> {
  const { composition, record, stop } = request;
  const waiting = `it waits for the ${composition.spec.chart ? 'chart repository' : 'git remote'}`;
  const endFetch = await context.slots.fetches.take(slotFor(context, request, waiting));
  const output = await withRemotes(context, composition, async ({ git, chart }, scratch) => {
    const root = join(scratch, 'repository');
    const gitFolder = gitFolderOf(composition, root);
    await mkdir(gitFolder, { recursive: true });
    const inputs = await readInputs(context, request);
    await killingProgramsOn(stop.signal, async () => {
      if (git) record.commit = await git.fetch(gitFolder);
      if (chart) record.chartVersion = await chart.fetch(join(root, CHART_ARCHIVE));
    });
    endFetch();
    request.slowStep = undefined;
    return render(context, request, { composition, root, inputs }, scratch);
  }).finally(endFetch);
  const imported = output.fromCluster?.predecessor;
  if (!imported) return output;
  // The objects of other resource filters are dropped from an imported release, since this filter would prune them.
  const metadata = compositionMetadataOf(composition);
  const entries = imported.entries.flatMap(({ object, virtual }) =>
    !virtual && context.filter.selects(object, metadata) ? { object } : [],
  );
  return { ...output, fromCluster: { ...output.fromCluster, predecessor: { ...imported, entries } } };
}

async function render(
  context: CompositionContext,
  request: SynthesisRequest,
  fetched: Omit<RenderJob, 'resourceFilter'>,
  scratch: string,
): Promise<SynthesisOutput> {
  const { composition, stop } = request;
  const { clock, shard } = context.runtime;
  const { cluster } = await context.clients.target(composition);
  const ledger = async (): Promise<Ledger | undefined> => {
    const state = context.states.get(objectKey(composition));
    return state && readVerifiedLedger(context, state);
  };
  const job = { ...fetched, resourceFilter: shard.filter };
  const timeoutMessage = (): string => `it was not rendered within ${LONGEST_RENDER}`;
  return context.slots.renders.run(slotFor(context, request, 'it is still being rendered'), () =>
    withSynthesisTimeout(clock, { timeout: LONGEST_RENDER, timeoutMessage, signal: stop.signal }, ({ signal }) =>
      renderInProcess(job, scratch, { cluster, ledger }, signal),
    ),
  );
}

/** The commit and the chart's version that a synthesis would take now. A chart at a fixed version is not asked for. */
export function latestVersion(
  context: CompositionContext,
  composition: Composition,
  signal: AbortSignal,
): Promise<SourceVersion> {
  const version = composition.spec.chart?.version ?? '';
  const isFixed = semver.valid(version) !== null || version.startsWith('sha256:');
  const locate = async ({ git, chart }: Remotes, scratch: string): Promise<SourceVersion> => ({
    commit: (await git?.locate())?.commit,
    chartVersion: isFixed ? undefined : await chart?.fetch(join(scratch, CHART_ARCHIVE)),
  });
  return context.slots.polls.run({ tenant: composition.metadata.namespace, signal }, () =>
    killingProgramsOn(signal, () => withRemotes(context, composition, locate)),
  );
}

interface Remotes {
  readonly git?: GitRemote;
  readonly chart?: ChartRemote;
}

/** Opens a Composition's repositories with its own credentials, in a folder that goes when `work` ends. */
async function withRemotes<T>(
  { clients, settings }: CompositionContext,
  composition: Composition,
  work: (remotes: Remotes, scratch: string) => Promise<T>,
): Promise<T> {
  const { chart, git = chart?.git } = composition.spec;
  const { cluster } = await clients.verified(composition);
  const secretOf = async (source?: { secretRef?: { name: string } }): Promise<LiveObject | undefined> =>
    source?.secretRef && readSecret(cluster, composition.metadata.namespace, source.secretRef.name);
  const secrets = await Promise.all([secretOf(git), secretOf(chart)]);
  const options = { secret: secrets[0], allowsLocal: settings.allowLocalGit ?? false };
  const field = chart ? 'spec.chart.git' : 'spec.git';
  const open = (scratch: string): Remotes => ({
    git: git && new GitRemote(git, { ...options, scratch, field }),
    chart: chart && new ChartRemote(chart, scratch, secrets[1]),
  });
  return inTemporaryFolder((scratch) => work(open(scratch), scratch)).catch((error: unknown) => {
    // A remote may repeat the credential in its error.
    throw error instanceof ProgramFailure ? error.masked(maskerOf(secrets.flatMap((each) => each ?? []))) : error;
  });
}
