import type { LiveObject } from '../../kube/live-object.ts';
import { messageOf } from '../../model/problem.ts';
import type { Replica } from '../model/replica.ts';
import { isAccepted } from './accept-spec.ts';
import type { Context, WakeAt } from './context.ts';
import { liftGangGates } from './release-pods.ts';
import { roll } from './rolling-update.ts';
import { createFirstPods, createMissingPods, removeExcessPods } from './scale-pods.ts';
import { stopInOrder } from './stop-cliques.ts';
import { keepAutoscalers, keepCliques, keepGroups, keepPodGroups, keepService } from './sync-children.ts';
import { terminateGangs } from './terminate-gangs.ts';
import { isConflict } from './writer.ts';

/** A task that was refused. Its code is the `code` in `status.lastErrors`. */
export interface Failure {
  readonly code: string;
  readonly description: string;
}

interface Task {
  readonly code: string;
  readonly run: (context: Context, replica: Replica, wakeAt: WakeAt) => Promise<void>;
  /** It needs no sound template, so the pods that run are still looked after when an edit is refused. */
  readonly isUpkeep?: boolean;
  /** If it fails, some cliques may be marked as stopping and others not yet, so none is stopped in this pass. */
  readonly marks?: boolean;
}

export const POD_CREATION_FAILED = 'PodCreationFailed';

const TASKS: readonly Task[] = [
  { code: 'GangTerminationFailed', run: terminateGangs, marks: true },
  { code: 'ServiceFailed', run: keepService },
  { code: 'ScalingGroupFailed', run: keepGroups },
  { code: 'PodGroupFailed', run: keepPodGroups },
  { code: 'PodCliqueFailed', run: keepCliques },
  { code: 'AutoscalerFailed', run: keepAutoscalers },
  { code: 'PodDeletionFailed', run: removeExcessPods, isUpkeep: true },
  { code: 'UpdateFailed', run: roll, marks: true },
  { code: 'StopFailed', run: stopInOrder, isUpkeep: true },
  { code: POD_CREATION_FAILED, run: createFirstPods, isUpkeep: true },
  { code: 'SchedulingGateFailed', run: liftGangGates, isUpkeep: true },
  { code: POD_CREATION_FAILED, run: createMissingPods, isUpkeep: true },
];

/** One pass over one replica. A task that fails holds up no other. The first error is thrown once all are reported. */
export async function reconcileReplica(
  context: Context,
  { set, index }: { set: LiveObject; index: number },
  { wakeAt, report }: { wakeAt: WakeAt; report: (failures: Failure[]) => void },
): Promise<void> {
  const { caches, runtime } = context;
  const failures: Failure[] = [];
  const errors: unknown[] = [];
  let isHalfMarked = false;
  for (const { code, run, isUpkeep, marks } of TASKS) {
    const latest = caches.sets.get(set.metadata.namespace!, set.metadata.name);
    if (latest?.metadata.uid !== set.metadata.uid || isOrphaning(latest)) return;
    const replica = caches.replica(latest, index);
    if ((replica.isWanted && !isUpkeep && !isAccepted(latest)) || (run === stopInOrder && isHalfMarked)) continue;
    try {
      await run(context, replica, wakeAt);
    } catch (error) {
      runtime.signal.throwIfAborted();
      errors.push(error);
      isHalfMarked ||= marks === true;
      if (!isConflict(error) && !failures.some((failure) => failure.code === code))
        failures.push({ code, description: messageOf(error) });
    }
  }
  report(failures);
  if (errors.length > 0) throw errors.find((error) => !isConflict(error)) ?? errors[0];
}

/** `kubectl delete --cascade=orphan`: everything is to stay. */
export function isOrphaning({ metadata }: LiveObject): boolean {
  return metadata.deletionTimestamp !== undefined && (metadata.finalizers?.includes('orphan') ?? false);
}
