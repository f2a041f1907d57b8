// A source is rendered in a process of its own, so a release whose turn finds the cluster changed takes a new synthesis.
import pLimit from 'p-limit';
import { lookupsAtTurn } from '../../app/request/turn-lookups.ts';
import { withMembers } from '../../app/request/replace-release.ts';
import { SourceLookups } from '../../app/request/source-lookups.ts';
import type { Clients } from '../../engine/clients/clients.ts';
import { Requests } from '../../engine/clients/requests.ts';
import type { Ledger } from '../../engine/ledger/read-ledger.ts';
import type { ApplyRequest } from '../../engine/prepare/prepare-apply.ts';
import { distinct } from '../../model/collections.ts';
import { asksCluster, declaredIn, isUnrendered, type Entry } from '../../revision/entry.ts';
import { areSameObjects, membersByOwner } from '../../revision/releases.ts';
import type { Desired } from '../../revision/revision.ts';
import type { CompositionState, SynthesisOutput } from '../context/composition-state.ts';
import type { CompositionContext } from '../context/context.ts';
import { synthesize } from '../synthesis/synthesize.ts';
import { newSynthesisRequest } from './synthesis-lifecycle.ts';

/** `resumed` is the ledger, if the run only goes on with its revision. A release that was ready then stays as it is. */
export function renderingAtTurn(
  context: CompositionContext,
  state: CompositionState,
  clients: Clients,
  request: ApplyRequest,
  resumed: Ledger | undefined,
): ApplyRequest['atTurn'] {
  const inTurn = pLimit(1);
  const done = new Set(
    resumed?.revision.entries.flatMap(({ object }, at) => (resumed.states[at]!.ready ? object.key : [])),
  );
  let { desired } = request;
  const referencedSecrets = [...(request.referencedSecrets ?? [])];
  return async ({ key }, crds, signal) => {
    const current = releaseIn(desired, key)!;
    if (done.has(key) || !asksCluster(current.owner)) return undefined;
    const requests = new Requests(clients, { signal, patient: true });
    const cluster = await lookupsAtTurn(crds, () => new SourceLookups(requests, request.id), clients.clock, signal);
    if (!isUnrendered(current.owner) && (await cluster.answersAs(current.owner.release!.reads))) return undefined;

    const { desired: whole, fromCluster } = await inTurn(synthesizeAgain, context, state, signal);
    const later = releaseIn(whole, key);
    if (!later?.owner.release || isUnrendered(later.owner))
      throw new Error(fromCluster?.unrendered?.get(key)?.message ?? 'its source could not be read again');
    if (!isUnrendered(current.owner) && areSameObjects(declaredIn(current.members), declaredIn(later.members)))
      return undefined;
    const releases = whole.releases?.filter(({ owner }) => owner === key);
    const secretTexts = distinct([...(desired.secretTexts ?? []), ...(whole.secretTexts ?? [])]);
    desired = { ...withMembers(desired, key, { ...later, record: later.owner.release, releases }), secretTexts };
    referencedSecrets.push(...(fromCluster?.referencedSecrets ?? []));
    return { desired, referencedSecrets };
  };
}

function releaseIn({ entries }: Desired, key: string): { owner: Entry; members: Entry[] } | undefined {
  const owner = entries.find(({ object }) => object.key === key);
  return owner && { owner, members: (membersByOwner(entries).get(key) ?? []).map((index) => entries[index]!) };
}

async function synthesizeAgain(
  context: CompositionContext,
  state: CompositionState,
  signal: AbortSignal,
): Promise<SynthesisOutput> {
  signal.throwIfAborted();
  const request = newSynthesisRequest(context, state, { trigger: 'Forced', synthesizer: undefined, inputs: [] });
  signal.addEventListener('abort', () => request.stop.abort());
  const output = await synthesize(context, request);
  const sameFields = ['commit', 'chartVersion', 'observedCompositionGeneration'] as const;
  if (sameFields.every((field) => request.record[field] === state.current?.[field])) return output;
  throw new Error('its source has changed since this revision was rendered, so the next synthesis renders it');
}
