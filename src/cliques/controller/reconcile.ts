import { writeStatus } from '../../controller-runtime/object-writes.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { isSameJson } from '../../kube/merge-patch.ts';
import { recordAt } from '../../model/json.ts';
import { messageOf } from '../../model/problem.ts';
import type { Replica } from '../model/replica.ts';
import { INVALID } from '../model/validate.ts';
import { isAccepted, specErrorOf } from './accept-spec.ts';
import type { CliqueContext, ReplicaContext, TaskFailure } from './context.ts';
import { syncPodGangs } from './pod-gangs.ts';
import { childStatuses, POD_CREATION_FAILED, setStatus } from './status.ts';
import { stepRollingUpdate, stopInOrder, terminateGangs } from './stop-cliques.ts';
import { syncAutoscalers, syncCliques, syncPodGroups, syncScalingGroups, syncService } from './sync-children.ts';
import {
  createClaims,
  DEVICE_FAILED,
  releaseDevices,
  removeClaimsOf,
  syncComputeDomains,
  watchDevices,
} from './sync-devices.ts';
import { labelOverduePods } from './sync-packing.ts';
import { createFirstPods, createMissingPods, liftGangGates, removeExcessPods } from './sync-pods.ts';
import { adoptGroveHashes, releaseGroveFinalizers } from './takeover.ts';
import { isConflict, throwFirst } from './writer.ts';

/** Limits child status writes in one reconcile, so that the set's own stays fresh. Each write requeues the set. */
const MOST_STATUSES = 200;
const MANY_REPLICAS = 50;

/** Validates a set's spec, manages its finalizer, and writes its status and its children's. */
export async function reconcileSet(
  context: CliqueContext,
  set: LiveObject,
  failuresOf: (index: number) => readonly TaskFailure[],
): Promise<void> {
  const { caches, writer, runtime } = context;
  const { finalizer } = caches.api;
  const { finalizers = [], deletionTimestamp } = set.metadata;
  const setFinalizers = (names: string[]): Promise<void> =>
    writer.patch(caches.sets, set, { metadata: { finalizers: names } });
  if (deletionTimestamp) {
    const isOver = isOrphaning(set) || caches.presentIndices(set).length === 0;
    if (isOver && !isOrphaning(set)) await removeClaimsOf(context, [set]);
    if (isOver && finalizers.includes(finalizer)) await setFinalizers(finalizers.filter((name) => name !== finalizer));
    return;
  }
  if (!finalizers.includes(finalizer)) return setFinalizers([...finalizers, finalizer]);
  if (await adoptGroveHashes(context, set)) return;

  await watchDevices(caches, set);
  const specError = await specErrorOf(context, set);
  const now = runtime.clock.now();
  const replicas = caches
    .presentIndices(set)
    .map((index) => caches.replica(set, index))
    .filter((replica) => replica.isWanted);
  const topology = context.topologies.statusOf(set, replicas);
  const failures = caches.indices(set).flatMap(failuresOf);
  const refusal = specError ? { reason: INVALID, message: specError } : context.topologies.refusalOf(set);
  const status = setStatus({ set, replicas, refusal, failures, topology }, now);
  if (refusal) runtime.events.record(set, 'Warning', refusal.reason, refusal.message);
  for (const { code, description } of failures.slice(0, 1)) runtime.events.record(set, 'Warning', code, description);

  const changed = replicas
    .flatMap((replica) => childStatuses(replica, failuresOf(replica.index), now))
    .filter(([child, next]) => !isSameJson(recordAt(child, 'status'), next));
  try {
    await writer.each(changed.slice(0, MOST_STATUSES), ([child, next]) =>
      writeStatus(runtime, child.kind === 'PodClique' ? caches.cliques : caches.groups, child, next),
    );
  } finally {
    await writeStatus(runtime, caches.sets, set, status);
  }
}

interface Task {
  readonly code: string;
  readonly run: (context: ReplicaContext, replica: Replica) => Promise<void>;
  /** The task needs no valid template, so it still runs while an edit to the spec is rejected. */
  readonly runsIfInvalid?: boolean;
  /** The task annotates cliques as stopping. If it fails halfway, none is stopped in this reconcile. */
  readonly requestsStop?: boolean;
}

/** For each new pod that a Service selects, Kubernetes scans all pods of the namespace. So in a large set it comes last. */
async function syncServiceBeforePods(context: ReplicaContext, replica: Replica): Promise<void> {
  if (replica.template.replicas < MANY_REPLICAS) await syncService(context, replica);
}

const TASKS: readonly Task[] = [
  { code: 'TakeoverFailed', run: releaseGroveFinalizers, runsIfInvalid: true },
  { code: 'GangTerminationFailed', run: terminateGangs, requestsStop: true },
  { code: 'DeviceReleaseFailed', run: releaseDevices, runsIfInvalid: true },
  { code: 'ServiceFailed', run: syncServiceBeforePods },
  { code: 'ScalingGroupFailed', run: syncScalingGroups },
  { code: 'PodGangFailed', run: syncPodGangs, runsIfInvalid: true },
  { code: 'PodGroupFailed', run: syncPodGroups },
  { code: 'PodCliqueFailed', run: syncCliques },
  { code: 'AutoscalerFailed', run: syncAutoscalers },
  { code: 'PodDeletionFailed', run: removeExcessPods, runsIfInvalid: true },
  { code: DEVICE_FAILED, run: syncComputeDomains },
  { code: DEVICE_FAILED, run: createClaims, runsIfInvalid: true },
  { code: 'UpdateFailed', run: stepRollingUpdate, requestsStop: true },
  { code: 'PodLabelFailed', run: labelOverduePods, runsIfInvalid: true },
  { code: 'StopFailed', run: stopInOrder, runsIfInvalid: true },
  { code: POD_CREATION_FAILED, run: createFirstPods, runsIfInvalid: true },
  { code: 'SchedulingGateFailed', run: liftGangGates, runsIfInvalid: true },
  { code: POD_CREATION_FAILED, run: createMissingPods, runsIfInvalid: true },
  { code: 'ServiceFailed', run: syncService },
];

/** Reconciles one replica. A failed task does not block the others; an error is thrown after all are reported. */
export async function reconcileReplica(
  context: ReplicaContext,
  set: LiveObject,
  index: number,
  report: (failures: TaskFailure[]) => void,
): Promise<void> {
  const { caches, runtime } = context;
  const failures: TaskFailure[] = [];
  const errors: unknown[] = [];
  let isStopIncomplete = false;
  for (const { code, run, runsIfInvalid, requestsStop } of TASKS) {
    await context.children.synced(set.metadata.namespace!, set.metadata.name);
    const latest = caches.sets.get(set.metadata.namespace!, set.metadata.name);
    if (latest?.metadata.uid !== set.metadata.uid || isOrphaning(latest)) return;
    const replica = caches.replica(latest, index);
    if ((replica.isWanted && !runsIfInvalid && !isAccepted(latest)) || (run === stopInOrder && isStopIncomplete))
      continue;
    // A pod must not be taken down while its replacement would lack a claim.
    if (run === stepRollingUpdate && failures.some((failure) => failure.code === DEVICE_FAILED)) continue;
    try {
      await run(context, replica);
    } catch (error) {
      runtime.signal.throwIfAborted();
      errors.push(error);
      isStopIncomplete ||= requestsStop === true;
      if (!isConflict(error) && !failures.some((failure) => failure.code === code))
        failures.push({ code, description: messageOf(error) });
    }
  }
  report(failures);
  throwFirst(errors);
}

/** Whether the set is being deleted with `--cascade=orphan`, which leaves its children in place. */
function isOrphaning({ metadata }: LiveObject): boolean {
  return metadata.deletionTimestamp !== undefined && (metadata.finalizers?.includes('orphan') ?? false);
}
