import { conditionOf } from '../../kube/conditions.ts';
import { isOwnedBy } from '../../kube/live-object.ts';
import { isNewReplicaSet, podLabelsOf } from '../../kube/pods.ts';
import { blocksUpdate, isOfAbandonedRevision } from '../../kube/stateful-set.ts';
import { groupBy } from '../../model/collections.ts';
import { numberAt, textAt, valueAt } from '../../model/json.ts';
import { fullNameOf, nameOf } from '../../model/object.ts';
import { podTrouble } from '../../readiness/pods.ts';
import { listSome, until, type Explainer, type StuckCause } from '../causes/cause.ts';
import { deletion, inspect, kubectlTarget, safeRepair, type Repair } from '../causes/repairs.ts';
import { isPullSecret, unmetNeeds } from '../causes/unmet-needs.ts';
import { blockingWebhooks, refusingWebhook } from '../causes/webhooks.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import { quoted } from '../live/masking.ts';
import { readinessOf, unmet } from '../live/object-state.ts';
import { isTerminating, type ExistingObject } from '../live/observed-object.ts';
import { eventsOf, ownedBy } from '../live/related-objects.ts';

export const workloadExplainer: Explainer = {
  async unready(subject, reader) {
    const labels = podLabelsOf(subject.live);
    const sets = await ownedBy(
      [subject],
      subject.type === 'Deployment.apps' ? ['ReplicaSet.apps'] : [],
      reader,
      labels,
    );
    const creator = sets.find(({ live }) => isNewReplicaSet(live, subject.live)) ?? subject;
    const pods = await ownedBy([subject, ...sets], ['Pod'], reader, labels);
    const current = pods.filter(({ live }) => isOwnedBy(live, creator.live));
    const refusal = await refusalOf(creator, current, reader);
    const refused = refusal === undefined ? [] : await refusalCauses(subject, refusal, reader);
    const causes = [...refused, ...(await podCauses(subject, current, reader))];
    if (causes.length > 0) return causes;
    if (pods.length > 0) return podCauses(subject, pods.filter(isTerminating), reader);
    // There is no pod and no rejection to inspect, so report what the pods would need.
    return [
      ...(await unmetNeeds(subject, ['admit', 'ready'], reader)).filter((cause) => !isPullSecret(cause)),
      ...(await blockingWebhooks(subject, 'admit', reader)),
    ];
  },
};

/** Returns a cause if the workload is scaled to zero. */
export function idleCauses(subject: ExistingObject): StuckCause[] {
  if (numberAt(subject.live, 'spec', 'replicas') !== 0) return [];
  const scale = ['scale', ...kubectlTarget(subject), '--replicas=1'];
  return [{ text: 'is scaled to zero', repairs: [safeRepair(`Scale ${fullNameOf(subject)} up again.`, ...scale)] }];
}

/** Returns one cause for each distinct failure, so a hundred replicas with the same fault give one cause. */
async function podCauses(
  subject: ExistingObject,
  pods: readonly ExistingObject[],
  reader: CachedReader,
): Promise<StuckCause[]> {
  const { state, reason } = await readinessOf(subject, reader);
  const blocking =
    subject.type === 'StatefulSet.apps' ? pods.filter(({ live }) => blocksUpdate(live, subject.live)) : [];
  const abandoned = blocking.filter(({ live }) => isOfAbandonedRevision(live, subject.live));
  // What is wrong with such a pod lies in a template that the StatefulSet no longer has.
  if (abandoned.length > 0) {
    const text = `cannot update while ${listSome(abandoned.map(nameOf))}, of an abandoned revision, is not ready`;
    const because = 'Kubernetes waits for the pod to be ready before it replaces it.';
    return [{ text, because, names: abandoned, repairs: abandoned.slice(0, 3).map(replacePod) }];
  }
  const unready = await unmet(pods, 'ready', reader);
  const ways = groupBy(unready, ({ object }) => (isTerminating(object) ? 'terminating' : failureModeOf(object.body)));
  return [...ways.values()].map(([first, ...alike]) => {
    const { object } = first!;
    const because = `Its status: ${quoted(reason)}.${alike.length > 0 ? ` ${alike.length} more of its pods ${alike.length === 1 ? 'is' : 'are'} in the same state.` : ''}`;
    const next = { object, state: isTerminating(object) ? 'gone' : 'ready' } as const;
    const repairs = blocking.filter((pod) => pod === object).map(replacePod);
    if (subject.type !== 'Job.batch') return until('is not ready', next, { because, repairs });
    const verdict = state === 'failed' ? 'has failed' : 'cannot complete';
    return { text: `${verdict}, because of ${nameOf(object)}`, because, next };
  });
}

function replacePod(pod: ExistingObject): Repair {
  const text = `Delete ${fullNameOf(pod)}, so that it is made again from the present template.`;
  return { ...deletion(pod, text), risk: 'disruptive' };
}

function failureModeOf(pod: ExistingObject['body']): string {
  // A pod that cannot pull or start alternates between two reasons, which count as one.
  const reason = podTrouble(pod)?.reason ?? textAt(pod, 'status', 'phase') ?? '';
  return reason.replace('ErrImagePull', 'ImagePullBackOff').replace(/^Error$/, 'CrashLoopBackOff');
}

/**
 * Finds why the API server rejects a controller's pods. An Event outlives its cause, so it counts only while pods are
 * missing.
 */
async function refusalOf(
  maker: ExistingObject,
  pods: readonly ExistingObject[],
  reader: CachedReader,
): Promise<string | undefined> {
  const condition = conditionOf(maker.live, 'ReplicaFailure');
  if (condition?.isTrue) return quoted(condition.detail || condition.summary);
  const wanted =
    valueAt(maker.live, 'status', 'desiredNumberScheduled') ?? valueAt(maker.live, 'spec', 'replicas') ?? 1;
  if (pods.length >= Number(wanted)) return undefined;
  const last = (await eventsOf(maker, reader)).find(({ reason }) => /^(Failed|Successful)Create$/.test(reason));
  return last?.isWarning ? last.message : undefined;
}

async function refusalCauses(subject: ExistingObject, refusal: string, reader: CachedReader): Promise<StuckCause[]> {
  const byWebhook = await refusingWebhook('gets no pods', refusal, reader);
  if (byWebhook.length > 0) return byWebhook;
  const needs = await unmetNeeds(subject, ['admit'], reader);
  if (needs.length > 0) return needs.map((cause) => ({ ...cause, because: refusal }));
  return [{ text: `gets no pods: ${refusal}`, repairs: [repairFor(refusal, subject)] }];
}

function repairFor(refusal: string, { namespace }: ExistingObject): Repair {
  const [, quota] = /(?:exceeded|failed) quota: ([\w.-]+)/.exec(refusal) ?? [];
  if (quota) {
    const text = `Raise ResourceQuota ${namespace}/${quota}, free some of it, or change what the pods request.`;
    return inspect({ group: '', kind: 'ResourceQuota', namespace, name: quota }, text);
  }
  if (refusal.includes('violates PodSecurity'))
    return safeRepair(`Change the pods' security context to meet the level that namespace ${namespace} enforces.`);
  return safeRepair('Change the pod template so that it is admitted, or change the policy that refuses it.');
}
