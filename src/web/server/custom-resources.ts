// Reads Compositions and PodCliqueSets, which both report through a Ready condition.
import { OUR_GROUP, PART_OF } from '../../cliques/model/labels.ts';
import type { ResourceType } from '../../cluster/port.ts';
import { diagnose } from '../../diagnose/diagnose.ts';
import { replicasOf } from '../../diagnose/kinds/cliques.ts';
import { CachedReader } from '../../diagnose/live/cached-reader.ts';
import { present } from '../../diagnose/live/observed-object.ts';
import type { Clients } from '../../engine/clients/clients.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { conditionOf } from '../../kube/conditions.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { listAt, textAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { StackId } from '../../model/stack.ts';
import { stuckFinding } from '../data/chain-findings.ts';
import { objectRefOf } from '../data/object-ref.ts';
import type { NoteSection, Report } from '../data/page-data.ts';
import { cliqueSetView } from './clique-set-view.ts';
import type { Look, Watched } from './feed.ts';
import { readStackReport, type UiClients } from './stack-report.ts';

/** Returns `undefined` on a cluster that lacks the CRD. */
export function resolveOwnKind(clients: Clients, kind: string): Promise<ResourceType | undefined> {
  return new Requests(clients).send((cluster) => cluster.resolve({ group: OUR_GROUP, kind }));
}

async function readOwnResource(
  clients: Clients,
  kind: string,
  id: StackId,
): Promise<{ live?: LiveObject; watched: Watched[] }> {
  const type = await resolveOwnKind(clients, kind);
  if (!type) return { watched: [] };
  const live = await new Requests(clients).send((cluster) => cluster.get({ type, ...id }));
  const collection = { type, namespace: id.namespace, fields: { 'metadata.name': id.name } };
  return { live, watched: [{ cluster: clients.cluster, collection }] };
}

export function verdictOfResource(live: LiveObject): Report['verdict'] {
  const ready = conditionOf(live, 'Ready');
  const sentence = ready?.detail ?? 'no controller has reported on it yet';
  if (live.metadata.deletionTimestamp) return { word: 'Deleting', tone: 'busy', sentence };
  if (!ready) return { word: 'Pending', tone: 'busy', sentence };
  if (ready.isTrue) return { word: 'Ready', tone: 'good', sentence };
  const hasFailed = ready.reason === 'Invalid' || textAt(live, 'status', 'simplified', 'error') !== undefined;
  return { word: ready.reason || 'NotReady', tone: hasFailed ? 'bad' : 'warn', sentence };
}

/** In these states a Composition is synthesized, so its stack explains best what it waits for. */
const ROLLING_OUT = ['Ready', 'NotReady', 'Reconciling', 'Deleting'];
const ELSEWHERE: NoteSection = {
  title: 'Could not see',
  items: [{ text: 'Its objects are in the cluster that spec.kubeConfig names, so only its own status is shown.' }],
};

/** Reports a Composition's stack, together with what its own status says about synthesis. */
export async function readCompositionReport(clients: UiClients, id: StackId): Promise<Look<Report>> {
  const { live, watched: own } = await readOwnResource(clients, 'Composition', id);
  const isRemote = valueAt(live, 'spec', 'kubeConfig') !== undefined;
  const stack = isRemote ? undefined : await readStackReport(clients, id);
  const watched = [...own, ...(stack?.watched ?? [])];
  const empty = { title: `${id.namespace}/${id.name}`, pictures: [], findings: [], timelines: [] };
  const base = { ...empty, notes: isRemote ? [ELSEWHERE] : [], ...stack?.value, source: 'Composition' };
  if (!live) {
    const absence = `There is no Composition ${id.name} in namespace ${id.namespace}`;
    return { value: stack?.value && { ...stack.value, ...base }, absence, watched };
  }
  const verdict = verdictOfResource(live);
  const hasError = textAt(live, 'status', 'simplified', 'error') !== undefined;
  const isBlocked = listAt(live, 'status', 'dependencyStatus', 'blockedBy').length > 0;
  const isExplained = base.findings.some(({ rootCause }) => rootCause);
  if (stack?.value && ROLLING_OUT.includes(verdict.word) && (isExplained || (!hasError && !isBlocked))) {
    return { value: { ...stack.value, ...base }, watched };
  }
  const context = { cardOf: () => undefined, hasFailed: verdict.tone === 'bad', kubectlFlags: [] };
  const blockers =
    verdict.tone === 'good' ? [] : [stuckFinding(verdict.sentence || verdict.word, [], undefined, context)];
  return { value: { ...base, verdict, findings: [...blockers, ...base.findings] }, watched };
}

export async function readCliqueSetReport(clients: UiClients, { namespace, name }: StackId): Promise<Look<Report>> {
  const { live, watched } = await readOwnResource(clients, 'PodCliqueSet', { namespace, name });
  if (!live)
    return { value: undefined, absence: `There is no PodCliqueSet ${name} in namespace ${namespace}`, watched };
  const [set, reader] = [present(live), new CachedReader(clients)];
  const verdict = verdictOfResource(live);
  const [replicas, diagnosis, pods] = await Promise.all([
    replicasOf(set, reader),
    verdict.tone === 'good' ? undefined : diagnose(clients, set),
    reader.typeFor({ group: '', kind: 'Pod' }),
  ]);
  const start = cliqueSetView(replicas, 'start-up');
  const cards = new Map(start.cards.map(({ id }, card) => [id, card]));
  const context = {
    picture: start.id,
    cardOf: (object: KubeObject) => cards.get(objectRefOf(object).id),
    hasFailed: verdict.tone === 'bad',
    kubectlFlags: clients.kubectlFlags,
  };
  const value = {
    title: `${namespace}/${name}`,
    source: 'PodCliqueSet',
    verdict,
    pictures: [start, cliqueSetView(replicas, 'stop')],
    findings: diagnosis?.stuck ? [stuckFinding(verdict.sentence, [], diagnosis, context)] : [],
    notes: [{ title: 'Could not see', items: reader.unseen.map(({ message }) => ({ text: message })) }],
    timelines: [],
  };
  const collection = { type: pods!, namespace, labels: { [PART_OF]: name } };
  return { value, watched: [...watched, { cluster: clients.cluster, collection }] };
}
