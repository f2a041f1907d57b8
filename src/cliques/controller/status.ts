// The status of a PodClique, a PodCliqueScalingGroup and a PodCliqueSet.
import { condition, withTransitionTimes, type DesiredCondition } from '../../controller-runtime/object-writes.ts';
import { conditionOf } from '../../kube/conditions.ts';
import { selectorText } from '../../kube/label-selector.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { formatTimestamp } from '../../kube/timestamp.ts';
import { listAt, recordAt, textAt, valueAt, type JsonObject } from '../../model/json.ts';
import {
  countPods,
  countReplicas,
  healthyPods,
  isAvailable,
  isBreached,
  isGroupBreached,
  isReplicaAvailable,
  isScheduled,
  readyPods,
  scheduledPods,
  standaloneCliques,
  updatedPods,
  type Clique,
  type Replica,
  type ScalingGroup,
} from '../model/replica.ts';
import {
  cliqueRollout,
  groupRollout,
  isOutdated,
  isRolling,
  isRolloutComplete,
  replacedMembers,
  rolloutsOf,
  takesUpdates,
  updatingIndex,
  type Rollout,
} from '../model/rollout.ts';
import { templateOf } from '../model/template.ts';
import { cliqueWaits } from '../model/waits.ts';
import { setLabels } from './child-metadata.ts';
import type { TaskFailure } from './context.ts';
import type { NotReady, TopologyStatus } from './topologies.ts';

export const POD_CREATION_FAILED = 'PodCreationFailed';
export const BREACHED = 'MinAvailableBreached';
/** This condition stays True once a clique has been scheduled, or a group healthy. Until then no gang is terminated. */
export const ESTABLISHED = 'Established';

const UPDATING: DesiredCondition = {
  type: BREACHED,
  status: 'Unknown',
  reason: 'UpdateInProgress',
  message: 'it is being updated',
};

const isUpdated = (clique: Clique): boolean => clique.object !== undefined && !isOutdated(clique);

/** Returns each PodClique and scaling group of a replica that exists, with the status that it should have. */
export function childStatuses(
  replica: Replica,
  failures: readonly TaskFailure[],
  now: number,
): [LiveObject, JsonObject][] {
  const refusals = failures.filter(({ code }) => code === POD_CREATION_FAILED);
  const entry = (child: LiveObject, cliques: readonly Clique[], status: JsonObject): [LiveObject, JsonObject] => {
    const errors = cliques.some(({ pods, replicas }) => pods.length < replicas) ? refusals : [];
    return [
      child,
      { observedGeneration: child.metadata.generation, ...status, lastErrors: lastErrors(child, errors, now) },
    ];
  };
  const cliques = replica.cliques.filter(({ object }) => object);
  const groups = replica.groups.filter(({ object }) => object);
  return [
    ...cliques.map((clique) => entry(clique.object!, [clique], cliqueStatus(replica, clique, now))),
    ...groups.map((group) => entry(group.object!, group.replicas.flat(), groupStatus(replica, group, now))),
  ];
}

function cliqueStatus(replica: Replica, clique: Clique, now: number): JsonObject {
  const { object, minAvailable, template } = clique;
  const rollout = template.group ? undefined : cliqueRollout(replica, clique);
  const [scheduled, breached] = [isScheduled(clique), isBreached(clique)];
  const shortage = scheduled ? 'InsufficientReadyPods' : 'ScheduledReplicasBelowMinAvailable';
  const conditions = [
    condition(
      'PodCliqueScheduled',
      scheduled,
      scheduled ? 'SufficientScheduledPods' : 'InsufficientScheduledPods',
      `${scheduledPods(clique)} of ${minAvailable} pods are scheduled`,
    ),
    rollout && isRolling(replica, rollout)
      ? UPDATING
      : condition(
          BREACHED,
          breached,
          breached ? shortage : 'SufficientReadyPods',
          `${healthyPods(clique)} of ${minAvailable} pods are ready or starting`,
        ),
    // Scaling a clique to nothing, as Dynamo's operator does, must not end the rest of its replica.
    clique.replicas === 0
      ? condition(ESTABLISHED, false, 'ScaledToZero', 'it has no replicas')
      : established(object!, scheduled, 'Scheduled'),
  ];
  const current = (field: string, hash: string): JsonObject => ({
    [field]: isUpdated(clique) ? hash : textAt(object, 'status', field),
  });
  return {
    replicas: clique.pods.length,
    readyReplicas: readyPods(clique),
    updatedReplicas: updatedPods(clique),
    scheduledReplicas: scheduledPods(clique),
    scheduleGatedReplicas: countPods(clique, (pod) => pod.hasGangGate),
    hpaPodSelector: template.group
      ? undefined
      : selectorText({ ...setLabels(replica.set), [template.api.labels.clique]: clique.name }),
    ...current('currentPodTemplateHash', template.hash),
    ...current('currentPodCliqueSetGenerationHash', replica.template.hash),
    updateProgress: rollout && updateProgress(replica, rollout, now),
    conditions: withTransitionTimes(object!, conditions, now),
  };
}

function groupStatus(replica: Replica, group: ScalingGroup, now: number): JsonObject {
  const object = group.object!;
  const rollout = groupRollout(replica, group);
  const breached = isGroupBreached(group);
  const healthy = countReplicas(group, (clique) => !isBreached(clique));
  const reason = `${breached ? 'Insufficient' : 'Sufficient'}AvailablePodCliqueScalingGroupReplicas`;
  const conditions = [
    isRolling(replica, rollout)
      ? UPDATING
      : condition(BREACHED, breached, reason, `${healthy} of ${group.template.minAvailable} replicas are healthy`),
    established(object, !breached, 'Healthy'),
  ];
  const progress = updateProgress(replica, rollout, now);
  const cliques = group.replicas.flat();
  return {
    replicas: countReplicas(group, (clique) => clique.object !== undefined),
    scheduledReplicas: countReplicas(group, isScheduled),
    availableReplicas: countReplicas(group, isAvailable),
    updatedReplicas: countReplicas(group, isUpdated),
    selector: selectorText({ ...setLabels(replica.set), [replica.template.api.labels.group]: group.name }),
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

const MOST_ERRORS = 10;
const LONGEST_MESSAGE = 2048;

interface SetState {
  readonly set: LiveObject;
  /** The wanted replicas that have any live object. */
  readonly replicas: readonly Replica[];
  /** Why its spec is not acted on. */
  readonly refusal: NotReady | undefined;
  readonly topology: TopologyStatus;
  readonly failures: readonly TaskFailure[];
}

export function setStatus(state: SetState, now: number): JsonObject {
  const { set, replicas, refusal, failures, topology } = state;
  const earlier = recordAt(set, 'status');
  const progress = refusal ? (earlier.updateProgress as JsonObject | undefined) : setUpdateProgress(state, now);
  const ready = readiness(state, progress);
  const conditions = [{ ...ready, message: ready.message.slice(0, LONGEST_MESSAGE) }, ...topology.conditions];
  return {
    observedGeneration: set.metadata.generation,
    replicas: replicas.length,
    availableReplicas: replicas.filter(isReplicaAvailable).length,
    updatedReplicas: replicas.filter((replica) => replica.cliques.every(isUpdated)).length,
    hpaPodSelector: selectorText(setLabels(set)),
    currentGenerationHash: refusal ? earlier.currentGenerationHash : templateOf(set).hash,
    updateProgress: progress,
    lastErrors: lastErrors(set, failures, now),
    conditions: withTransitionTimes(set, conditions, now),
  };
}

function lastErrors(object: LiveObject, failures: readonly TaskFailure[], now: number): JsonObject[] | undefined {
  if (failures.length === 0) return undefined;
  const earlier = listAt(object, 'status', 'lastErrors');
  return failures.slice(0, MOST_ERRORS).map(({ code, description }) => {
    const same = earlier.find((error) => textAt(error, 'code') === code);
    return {
      code,
      description: description.slice(0, LONGEST_MESSAGE),
      observedAt: textAt(same, 'observedAt') ?? formatTimestamp(now),
    };
  });
}

function readiness(state: SetState, progress?: JsonObject): DesiredCondition {
  const { set, replicas, refusal, failures, topology } = state;
  const not = (reason: string, message: string): DesiredCondition => condition('Ready', false, reason, message);
  const [available, wanted] = [replicas.filter(isReplicaAvailable).length, templateOf(set).replicas];
  const count = `${available} of ${wanted} replicas are available`;
  if (refusal) return not(refusal.reason, refusal.message);
  if (available < wanted) {
    const [failure] = failures;
    if (failure) return not(failure.code, failure.description);
    if (topology.lack) return not(topology.lack.reason, topology.lack.message);
    const first = replicas.find((replica) => !isReplicaAvailable(replica));
    return not('Waiting', (first && cliqueWaits(first)[0]?.message) ?? count);
  }
  if (progress && !progress.updateEndedAt) return not('UpdateInProgress', 'an update is under way');
  return condition('Ready', true, 'Available', count);
}

/** The replica to update is chosen here and stored in the status, so that the choice survives a restart. */
function setUpdateProgress({ set, replicas }: SetState, now: number): JsonObject | undefined {
  const { hash, isRolling } = templateOf(set);
  const earlier = valueAt(set, 'status', 'updateProgress') as JsonObject | undefined;
  const isNew = (textAt(set, 'status', 'currentGenerationHash') ?? hash) !== hash;
  const current = isRolling ? replicaToUpdate(set, replicas) : undefined;
  if (!earlier && !isNew && !current) return undefined;

  const begins = isNew || !earlier || (current !== undefined && earlier.updateEndedAt !== undefined);
  const cliques = replicas.flatMap(standaloneCliques);
  const groups = replicas.flatMap((replica) => replica.groups);
  const stays = current?.index === updatingIndex(set);
  return {
    updateStartedAt: begins ? formatTimestamp(now) : earlier.updateStartedAt,
    updateEndedAt: current ? undefined : (!begins && earlier.updateEndedAt) || formatTimestamp(now),
    updatedPodCliquesCount: cliques.filter(isUpdated).length,
    totalPodCliquesCount: cliques.length,
    updatedPodCliqueScalingGroupsCount: groups.filter((group) => group.replicas.flat().every(isUpdated)).length,
    totalPodCliqueScalingGroupsCount: groups.length,
    currentlyUpdating:
      current &&
      (stays ? earlier?.currentlyUpdating : [{ replicaIndex: current.index, updateStartedAt: formatTimestamp(now) }]),
  };
}

/** Picks the replica already being updated; else one with no scheduled pod, one below `minAvailable`, or the lowest. */
function replicaToUpdate(set: LiveObject, replicas: readonly Replica[]): Replica | undefined {
  const current = replicas.find(({ index }) => index === updatingIndex(set));
  if (current && ![...rolloutsOf(current).values()].every(isRolloutComplete)) return current;
  const outdated = replicas.filter((replica) => replica.cliques.some(isOutdated));
  return (
    outdated.find((replica) => replica.cliques.every((clique) => scheduledPods(clique) === 0)) ??
    outdated.find((replica) => standaloneCliques(replica).some(isBreached) || replica.groups.some(isGroupBreached)) ??
    outdated[0]
  );
}
