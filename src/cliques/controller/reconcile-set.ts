import type { Informer } from '../../cluster/informer.ts';
import { withTransitionTimes, type DesiredCondition } from '../../controller-runtime/conditions.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { formatTimestamp } from '../../kube/timestamp.ts';
import { listAt, recordAt, textAt, valueAt, type JsonObject } from '../../model/json.ts';
import { isBreached, isGroupBreached, isReplicaAvailable, scheduledPods } from '../model/availability.ts';
import { standaloneCliques, type Clique, type Replica } from '../model/replica.ts';
import { isOutdated, isRolloutComplete, rolloutsOf, updatingIndex } from '../model/rollout.ts';
import { EXPLICIT, templateOf } from '../model/template.ts';
import { cliqueWaits } from '../model/waits.ts';
import { INVALID, specErrorOf } from './accept-spec.ts';
import { setLabels } from './child-manifests.ts';
import { cliqueStatus, groupStatus, isUpdated, selectorText } from './child-status.ts';
import type { CliqueContext } from './context.ts';
import { isOrphaning, POD_CREATION_FAILED, type TaskFailure } from './reconcile-replica.ts';

const ORDERED_STOP_FINALIZER = 'tideway.dev/ordered-stop';
/**
 * Limits child status writes in one reconcile, so that the set's own status stays fresh. Each write requeues the set.
 */
const MOST_STATUSES = 200;

/** Validates a set's spec, manages its finalizer, and writes its status and its children's. */
export async function reconcileSet(
  context: CliqueContext,
  set: LiveObject,
  failuresOf: (index: number) => readonly TaskFailure[],
): Promise<void> {
  const { caches, writer, runtime } = context;
  const { finalizers = [], deletionTimestamp } = set.metadata;
  const setFinalizers = (names: string[]): Promise<void> =>
    writer.patch(caches.sets, set, { metadata: { finalizers: names } });
  if (deletionTimestamp) {
    const isOver = isOrphaning(set) || caches.presentIndices(set).length === 0;
    if (isOver && finalizers.includes(ORDERED_STOP_FINALIZER))
      await setFinalizers(finalizers.filter((name) => name !== ORDERED_STOP_FINALIZER));
    return;
  }
  if (!finalizers.includes(ORDERED_STOP_FINALIZER)) return setFinalizers([...finalizers, ORDERED_STOP_FINALIZER]);

  const specError = await specErrorOf(context, set);
  const now = runtime.clock.now();
  const replicas = caches
    .presentIndices(set)
    .map((index) => caches.replica(set, index))
    .filter((replica) => replica.isWanted);
  const failures = caches.indices(set).flatMap(failuresOf);
  const status = setStatus({ set, replicas, specError, failures }, now);
  if (specError) runtime.events.record(set, 'Warning', INVALID, specError);
  for (const { code, description } of failures.slice(0, 1)) runtime.events.record(set, 'Warning', code, description);
  warnOfIgnoredOrder(context, set);

  const changed = replicas
    .flatMap((replica) => childStatuses(context, replica, failuresOf(replica.index), now))
    .filter(({ object, status }) => writer.differs(object, status));
  try {
    await writer.each(changed.slice(0, MOST_STATUSES), ({ informer, object, status }) =>
      writer.status(informer, object, status),
    );
  } finally {
    await writer.status(caches.sets, set, status);
  }
}

function childStatuses(
  { caches }: CliqueContext,
  replica: Replica,
  failures: readonly TaskFailure[],
  now: number,
): { informer: Informer; object: LiveObject; status: JsonObject }[] {
  const errorsOf = (object: LiveObject, cliques: readonly Clique[]): JsonObject => {
    const isShort = cliques.some(({ pods, replicas }) => pods.length < replicas);
    return {
      lastErrors: lastErrors(
        object,
        failures.filter(({ code }) => isShort && code === POD_CREATION_FAILED),
        now,
      ),
    };
  };
  return [
    ...replica.cliques.flatMap((clique) => {
      const { object } = clique;
      if (!object) return [];
      const status = { ...cliqueStatus(replica, clique, now), ...errorsOf(object, [clique]) };
      return { informer: caches.cliques.informer, object, status };
    }),
    ...replica.groups.flatMap((group) => {
      const { object } = group;
      if (!object) return [];
      const status = { ...groupStatus(replica, group, now), ...errorsOf(object, group.replicas.flat()) };
      return { informer: caches.groups.informer, object, status };
    }),
  ];
}

/** Grove ignores `startsAfter` silently in this case. Its manifests must keep working, so this is only a warning. */
function warnOfIgnoredOrder({ runtime }: CliqueContext, set: LiveObject): void {
  const { startupType, cliques } = templateOf(set);
  if (startupType === EXPLICIT || recordAt(set, 'status').observedGeneration === set.metadata.generation) return;
  if (cliques.some(({ path }) => listAt(set, ...path, 'spec', 'startsAfter').length > 0))
    runtime.events.record(
      set,
      'Warning',
      'StartsAfterIgnored',
      `startsAfter has no effect unless cliqueStartupType is ${EXPLICIT}`,
    );
}

const MOST_ERRORS = 10;
const LONGEST_MESSAGE = 2048;

interface SetState {
  readonly set: LiveObject;
  /** The wanted replicas that have any live object. */
  readonly replicas: readonly Replica[];
  readonly specError: string | undefined;
  readonly failures: readonly TaskFailure[];
}

function setStatus(state: SetState, now: number): JsonObject {
  const { set, replicas, specError, failures } = state;
  const earlier = recordAt(set, 'status');
  const progress = specError ? (earlier.updateProgress as JsonObject | undefined) : updateProgress(state, now);
  const counts = {
    replicas: replicas.length,
    availableReplicas: replicas.filter(isReplicaAvailable).length,
    updatedReplicas: replicas.filter((replica) => replica.cliques.every(isUpdated)).length,
  };
  const ready = readiness(state, counts.availableReplicas, progress);
  return {
    observedGeneration: set.metadata.generation,
    ...counts,
    hpaPodSelector: selectorText(setLabels(set)),
    currentGenerationHash: specError ? earlier.currentGenerationHash : templateOf(set).hash,
    updateProgress: progress,
    lastErrors: lastErrors(set, failures, now),
    conditions: withTransitionTimes(set, [{ ...ready, message: ready.message.slice(0, LONGEST_MESSAGE) }], now),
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

function readiness(
  { set, replicas, specError, failures }: SetState,
  available: number,
  progress?: JsonObject,
): DesiredCondition {
  const not = (reason: string, message: string): DesiredCondition => ({
    type: 'Ready',
    status: 'False',
    reason,
    message,
  });
  const wanted = templateOf(set).replicas;
  const count = `${available} of ${wanted} replicas are available`;
  if (specError) return not(INVALID, specError);
  if (available < wanted) {
    const [failure] = failures;
    if (failure) return not(failure.code, failure.description);
    const first = replicas.find((replica) => !isReplicaAvailable(replica));
    return not('Waiting', (first && cliqueWaits(first)[0]?.message) ?? count);
  }
  if (progress && !progress.updateEndedAt) return not('UpdateInProgress', 'an update is under way');
  return { type: 'Ready', status: 'True', reason: 'Available', message: count };
}

/** The replica to update is chosen here and stored in the status, so that the choice survives a restart. */
function updateProgress({ set, replicas }: SetState, now: number): JsonObject | undefined {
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
  if (current && !rolloutsOf(current).every(isRolloutComplete)) return current;
  const outdated = replicas.filter((replica) => replica.cliques.some(isOutdated));
  return (
    outdated.find((replica) => replica.cliques.every((clique) => scheduledPods(clique) === 0)) ??
    outdated.find((replica) => standaloneCliques(replica).some(isBreached) || replica.groups.some(isGroupBreached)) ??
    outdated[0]
  );
}
