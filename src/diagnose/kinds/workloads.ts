import { conditionOf } from '../../kube/conditions.ts';
import { parseGroupKind } from '../../kube/group-kind.ts';
import { groupBy } from '../../model/collections.ts';
import { numberAt, recordAt, textAt, valueAt } from '../../model/json.ts';
import { fullNameOf, nameOf, type StringMap } from '../../model/object.ts';
import { podTrouble } from '../../readiness/pods.ts';
import { until, type Explainer, type StuckCause } from '../causes/cause.ts';
import { kubectlTarget, safeRepair, type Repair } from '../causes/repairs.ts';
import { isPullSecret, unmetNeeds } from '../causes/unmet-needs.ts';
import { blockingWebhooks, refusingWebhook } from '../causes/webhooks.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import { eventsOf } from '../live/events.ts';
import { quoted } from '../live/masking.ts';
import { readinessOf, unmet } from '../live/object-state.ts';
import { isOwnedBy, isTerminating, type ExistingObject } from '../live/observed-object.ts';

const REVISION = 'deployment.kubernetes.io/revision';

export const workloadExplainer: Explainer = {
  async unready(subject, reader) {
    const creators =
      subject.type === 'Deployment.apps' ? await owned('ReplicaSet.apps', subject, [subject], reader) : [];
    const newest = creators.find(({ annotations }) => annotations[REVISION] === subject.annotations[REVISION]);
    const pods = await owned('Pod', subject, [subject, ...creators], reader);
    const current = pods.filter((pod) => isOwnedBy(pod, newest ?? subject));
    const refusal = await refusalOf(newest ?? subject, current, reader);
    const refused = refusal === undefined ? [] : await refusalCauses(subject, refusal, reader);
    const fromCurrent = await podCauses(subject, current, reader);
    const causes = [...refused, ...fromCurrent];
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
  const repair = safeRepair(
    `Scale ${fullNameOf(subject)} up again.`,
    'scale',
    ...kubectlTarget(subject),
    '--replicas=1',
  );
  return [{ text: 'is scaled to zero', repairs: [repair] }];
}

async function owned(
  type: string,
  subject: ExistingObject,
  owners: readonly ExistingObject[],
  reader: CachedReader,
): Promise<ExistingObject[]> {
  const labels = recordAt(subject.live, 'spec', 'selector', 'matchLabels') as StringMap;
  const objects = await reader.list(parseGroupKind(type), { namespace: subject.namespace, labels });
  return objects?.filter((object) => owners.some((owner) => isOwnedBy(object, owner))) ?? [];
}

/** Returns one cause for each distinct failure, so a hundred replicas with the same fault give one cause. */
async function podCauses(
  subject: ExistingObject,
  pods: readonly ExistingObject[],
  reader: CachedReader,
): Promise<StuckCause[]> {
  const { state, reason } = await readinessOf(subject, reader);
  const unready = await unmet(pods, 'ready', reader);
  const ways = groupBy(unready, ({ object }) => (isTerminating(object) ? 'terminating' : failureModeOf(object.body)));
  return [...ways.values()].map(([first, ...alike]) => {
    const { object } = first!;
    const because = `Its status: ${quoted(reason)}.${alike.length > 0 ? ` ${alike.length} more of its pods ${alike.length === 1 ? 'is' : 'are'} in the same state.` : ''}`;
    const next = { object, state: isTerminating(object) ? 'gone' : 'ready' } as const;
    if (subject.type !== 'Job.batch') return until('is not ready', next, { because });
    return {
      text: `${state === 'failed' ? 'has failed' : 'cannot complete'}, because of ${nameOf(object)}`,
      because,
      next,
    };
  });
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
    return safeRepair(
      text,
      'describe',
      ...kubectlTarget({ ...parseGroupKind('ResourceQuota'), namespace, name: quota }),
    );
  }
  if (refusal.includes('violates PodSecurity'))
    return safeRepair(`Change the pods' security context to meet the level that namespace ${namespace} enforces.`);
  return safeRepair('Change the pod template so that it is admitted, or change the policy that refuses it.');
}
