import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { objectKey } from '../../cluster/informer.ts';
import type { Ledger } from '../../engine/ledger/read-ledger.ts';
import { maskerOf } from '../../kube/secrets/maskers.ts';
import { inTemporaryFolder } from '../../load/files/cache.ts';
import { killingProgramsOn, ProgramFailure } from '../../load/programs/run-program.ts';
import type { Composition } from '../api/types.ts';
import { compositionMetadataOf } from '../context/apply-request.ts';
import type { SynthesisOutput, SynthesisRequest } from '../context/composition-state.ts';
import type { CompositionContext } from '../context/context.ts';
import { readVerifiedLedger } from '../context/ledger-checksum.ts';
import { readSecret } from '../context/tenant-clients.ts';
import { GitRemote } from './git-remote.ts';
import { renderInProcess } from './render-process.ts';
import { slotFor, withSynthesisTimeout } from './run-command.ts';

const LONGEST_RENDER = '10m';

/** Fetches and renders the commit that a Composition's ref points to. The request's `stop` aborts both. */
export async function gitOutput(context: CompositionContext, request: SynthesisRequest): Promise<SynthesisOutput> {
  const { composition, record, stop } = request;
  const endFetch = await context.slots.fetches.take(slotFor(context, request, 'it waits for the git remote'));
  const output = await withRemote(context, composition, async (remote, scratch) => {
    const root = join(scratch, 'repository');
    await mkdir(root);
    record.commit = await killingProgramsOn(stop.signal, () => remote.fetch(root));
    endFetch();
    request.slowStep = undefined;
    return render(context, request, root, scratch);
  }).finally(endFetch);
  const imported = output.fromCluster?.predecessor;
  if (!imported) return output;
  // The objects of other resource filters are dropped from an imported release, since this filter would prune them.
  const metadata = compositionMetadataOf(composition);
  const entries = imported.entries.filter(({ object }) => context.filter.selects(object, metadata));
  return { ...output, fromCluster: { ...output.fromCluster, predecessor: { ...imported, entries } } };
}

async function render(
  context: CompositionContext,
  request: SynthesisRequest,
  root: string,
  scratch: string,
): Promise<SynthesisOutput> {
  const { composition, stop } = request;
  const { clock, shard } = context.runtime;
  const { cluster } = await context.clients.target(composition);
  const ledger = async (): Promise<Ledger | undefined> => {
    const state = context.states.get(objectKey(composition));
    return state && readVerifiedLedger(context, state);
  };
  const job = { composition, root, resourceFilter: shard.filter };
  const timeoutMessage = (): string => `it was not rendered within ${LONGEST_RENDER}`;
  return context.slots.renders.run(slotFor(context, request, 'it is still being rendered'), () =>
    withSynthesisTimeout(clock, { timeout: LONGEST_RENDER, timeoutMessage, signal: stop.signal }, ({ signal }) =>
      renderInProcess(job, scratch, { cluster, ledger }, signal),
    ),
  );
}

export function latestCommit(
  context: CompositionContext,
  composition: Composition,
  signal: AbortSignal,
): Promise<string> {
  const locate = async (remote: GitRemote): Promise<string> => (await remote.locate()).commit;
  return context.slots.polls.run({ tenant: composition.metadata.namespace, signal }, () =>
    killingProgramsOn(signal, () => withRemote(context, composition, locate)),
  );
}

/** Opens a Composition's repository with its own credentials, in a folder that goes when `work` ends. */
async function withRemote<T>(
  { clients, settings }: CompositionContext,
  composition: Composition,
  work: (remote: GitRemote, scratch: string) => Promise<T>,
): Promise<T> {
  const source = composition.spec.git!;
  const { cluster } = await clients.verified(composition);
  const secret = source.secretRef && (await readSecret(cluster, composition.metadata.namespace, source.secretRef.name));
  const allowsLocal = settings.allowLocalGit ?? false;
  return inTemporaryFolder((scratch) => work(new GitRemote(source, { scratch, secret, allowsLocal }), scratch)).catch(
    (error: unknown) => {
      // A remote may repeat the credential in its error.
      throw secret && error instanceof ProgramFailure ? error.masked(maskerOf([secret])) : error;
    },
  );
}
