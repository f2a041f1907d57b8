import type { LiveObject } from '../../kube/live-object.ts';
import { messageOf } from '../../model/problem.ts';
import type { Replica } from '../model/replica.ts';
import { isAccepted } from './accept-spec.ts';
import type { CliqueContext, RequeueAt } from './context.ts';
import { liftGangGates } from './open-pod-gates.ts';
import { stepRollingUpdate } from './rolling-update.ts';
import { createFirstPods, createMissingPods, removeExcessPods } from './scale-pods.ts';
import { stopInOrder, terminateGangs } from './stop-cliques.ts';
import { syncAutoscalers, syncCliques, syncPodGroups, syncScalingGroups, syncService } from './sync-children.ts';
import { isConflict } from './writer.ts';

export interface TaskFailure {
  readonly code: string;
  readonly description: string;
}

interface Task {
  readonly code: string;
  readonly run: (context: CliqueContext, replica: Replica, wakeAt: RequeueAt) => Promise<void>;
  /** The task needs no valid template, so it still runs while an edit to the spec is rejected. */
  readonly runsIfInvalid?: boolean;
  /** The task annotates cliques as stopping. If it fails halfway, none is stopped in this reconcile. */
  readonly requestsStop?: boolean;
}

export const POD_CREATION_FAILED = 'PodCreationFailed';

const TASKS: readonly Task[] = [
  { code: 'GangTerminationFailed', run: terminateGangs, requestsStop: true },
  { code: 'ServiceFailed', run: syncService },
  { code: 'ScalingGroupFailed', run: syncScalingGroups },
  { code: 'PodGroupFailed', run: syncPodGroups },
  { code: 'PodCliqueFailed', run: syncCliques },
  { code: 'AutoscalerFailed', run: syncAutoscalers },
  { code: 'PodDeletionFailed', run: removeExcessPods, runsIfInvalid: true },
  { code: 'UpdateFailed', run: stepRollingUpdate, requestsStop: true },
  { code: 'StopFailed', run: stopInOrder, runsIfInvalid: true },
  { code: POD_CREATION_FAILED, run: createFirstPods, runsIfInvalid: true },
  { code: 'SchedulingGateFailed', run: liftGangGates, runsIfInvalid: true },
  { code: POD_CREATION_FAILED, run: createMissingPods, runsIfInvalid: true },
];

/**
 * Reconciles one replica. A failed task does not block the others; the first error is thrown after all are reported.
 */
export async function reconcileReplica(
  context: CliqueContext,
  { set, index }: { set: LiveObject; index: number },
  { wakeAt, report }: { wakeAt: RequeueAt; report: (failures: TaskFailure[]) => void },
): Promise<void> {
  const { caches, runtime } = context;
  const failures: TaskFailure[] = [];
  const errors: unknown[] = [];
  let isStopIncomplete = false;
  for (const { code, run, runsIfInvalid, requestsStop } of TASKS) {
    const latest = caches.sets.get(set.metadata.namespace!, set.metadata.name);
    if (latest?.metadata.uid !== set.metadata.uid || isOrphaning(latest)) return;
    const replica = caches.replica(latest, index);
    if ((replica.isWanted && !runsIfInvalid && !isAccepted(latest)) || (run === stopInOrder && isStopIncomplete))
      continue;
    try {
      await run(context, replica, wakeAt);
    } catch (error) {
      runtime.signal.throwIfAborted();
      errors.push(error);
      isStopIncomplete ||= requestsStop === true;
      if (!isConflict(error) && !failures.some((failure) => failure.code === code))
        failures.push({ code, description: messageOf(error) });
    }
  }
  report(failures);
  if (errors.length > 0) throw errors.find((error) => !isConflict(error)) ?? errors[0];
}

/** Whether the set is being deleted with `--cascade=orphan`, which leaves its children in place. */
export function isOrphaning({ metadata }: LiveObject): boolean {
  return metadata.deletionTimestamp !== undefined && (metadata.finalizers?.includes('orphan') ?? false);
}
