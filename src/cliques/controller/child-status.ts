// The status of a PodClique and of a PodCliqueScalingGroup.
import { withTransitionTimes, type DesiredCondition } from '../../controller-runtime/conditions.ts';
import { conditionOf } from '../../kube/conditions.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { formatTimestamp } from '../../kube/timestamp.ts';
import { recordAt, textAt, valueAt, type JsonObject } from '../../model/json.ts';
import type { StringMap } from '../../model/object.ts';
import * as health from '../model/availability.ts';
import { LABELS } from '../model/labels.ts';
import type { Clique, Replica, ScalingGroup } from '../model/replica.ts';
import {
  cliqueRollout,
  groupRollout,
  isOutdated,
  isRolling,
  replacedMembers,
  takesUpdates,
  type Rollout,
} from '../model/rollout.ts';
import { setLabels } from './child-manifests.ts';

export const BREACHED = 'MinAvailableBreached';
/** This condition stays True once a clique has been scheduled, or a group healthy. Until then no gang is terminated. */
export const ESTABLISHED = 'Established';

const UPDATING: DesiredCondition = {
  type: BREACHED,
  status: 'Unknown',
  reason: 'UpdateInProgress',
  message: 'it is being updated',
};

export function selectorText(labels: StringMap): string {
  return Object.entries(labels)
    .map(([key, value]) => `${key}=${value}`)
    .join();
}

export const isUpdated = (clique: Clique): boolean => clique.object !== undefined && !isOutdated(clique);

export function cliqueStatus(replica: Replica, clique: Clique, now: number): JsonObject {
  const { object, minAvailable, template } = clique;
  const rollout = template.group ? undefined : cliqueRollout(replica, clique);
  const [isScheduled, isBreached] = [health.isScheduled(clique), health.isBreached(clique)];
  const shortage = isScheduled ? 'InsufficientReadyPods' : 'ScheduledReplicasBelowMinAvailable';
  const conditions = [
    condition(
      'PodCliqueScheduled',
      isScheduled,
      isScheduled ? 'SufficientScheduledPods' : 'InsufficientScheduledPods',
      `${health.scheduledPods(clique)} of ${minAvailable} pods are scheduled`,
    ),
    rollout && isRolling(replica, rollout)
      ? UPDATING
      : condition(
          BREACHED,
          isBreached,
          isBreached ? shortage : 'SufficientReadyPods',
          `${health.healthyPods(clique)} of ${minAvailable} pods are ready or starting`,
        ),
    established(object!, isScheduled, 'Scheduled'),
  ];
  const current = (field: string, hash: string): JsonObject => ({
    [field]: isUpdated(clique) ? hash : textAt(object, 'status', field),
  });
  return {
    observedGeneration: object!.metadata.generation,
    replicas: clique.pods.length,
    readyReplicas: health.readyPods(clique),
    updatedReplicas: health.updatedPods(clique),
    scheduledReplicas: health.scheduledPods(clique),
    scheduleGatedReplicas: health.countPods(clique, (pod) => pod.hasGangGate),
    hpaPodSelector: template.group
      ? undefined
      : selectorText({ ...setLabels(replica.set), [LABELS.clique]: clique.name }),
    ...current('currentPodTemplateHash', template.hash),
    ...current('currentPodCliqueSetGenerationHash', replica.template.hash),
    updateProgress: rollout && updateProgress(replica, rollout, now),
    conditions: withTransitionTimes(object!, conditions, now),
  };
}

export function groupStatus(replica: Replica, group: ScalingGroup, now: number): JsonObject {
  const object = group.object!;
  const rollout = groupRollout(replica, group);
  const isBreached = health.isGroupBreached(group);
  const healthy = health.countReplicas(group, (clique) => !health.isBreached(clique));
  const reason = `${isBreached ? 'Insufficient' : 'Sufficient'}AvailablePodCliqueScalingGroupReplicas`;
  const conditions = [
    isRolling(replica, rollout)
      ? UPDATING
      : condition(BREACHED, isBreached, reason, `${healthy} of ${group.template.minAvailable} replicas are healthy`),
    established(object, !isBreached, 'Healthy'),
  ];
  const progress = updateProgress(replica, rollout, now);
  const cliques = group.replicas.flat();
  return {
    observedGeneration: object.metadata.generation,
    replicas: health.countReplicas(group, (clique) => clique.object !== undefined),
    scheduledReplicas: health.countReplicas(group, health.isScheduled),
    availableReplicas: health.countReplicas(group, health.isAvailable),
    updatedReplicas: health.countReplicas(group, isUpdated),
    selector: selectorText({ ...setLabels(replica.set), [LABELS.group]: group.name }),
    currentPodCliqueSetGenerationHash: rollout.isOutdated
      ? textAt(object, 'status', 'currentPodCliqueSetGenerationHash')
      : replica.template.hash,
    updateProgress: progress && {
      ...progress,
      updatedPodCliquesCount: cliques.filter(isUpdated).length,
      totalPodCliquesCount: cliques.length,
    },
    conditions: withTransitionTimes(object, conditions, now),
  };
}

function condition(type: string, holds: boolean, reason: string, message: string): DesiredCondition {
  return { type, status: holds ? 'True' : 'False', reason, message };
}

function established(object: LiveObject, isSoNow: boolean, state: 'Scheduled' | 'Healthy'): DesiredCondition {
  const holds = isSoNow || conditionOf(object, ESTABLISHED)?.isTrue === true;
  const message = `it has ${holds ? '' : 'never '}been ${state.toLowerCase()}`;
  return condition(ESTABLISHED, holds, `${holds ? 'HasBeen' : 'Never'}${state}`, message);
}

function updateProgress(replica: Replica, rollout: Rollout, now: number): JsonObject | undefined {
  const { object, progress, revision, selection } = rollout;
  const begun = { ...revision, updateStartedAt: formatTimestamp(now) };
  if (isRolling(replica, rollout)) return progress && !progress.updateEndedAt ? progress : begun;
  if (!progress && rollout.isOutdated && takesUpdates(replica))
    return { ...begun, updateEndedAt: formatTimestamp(now) };
  if (valueAt(object, 'status', 'updateProgress') === undefined) return undefined;
  const last = recordAt(object, 'status', 'updateProgress');
  if (last.updateEndedAt) return last;
  return {
    ...last,
    updateEndedAt: formatTimestamp(now),
    [selection]: progress?.[selection] && { completed: replacedMembers(rollout) },
  };
}
