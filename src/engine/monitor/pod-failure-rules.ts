import type { LiveObject } from '../../kube/live-object.ts';
import { blocksUpdate, isOfAbandonedRevision } from '../../kube/stateful-set.ts';
import { numberAt, textAt } from '../../model/json.ts';
import { podTrouble, type PodTrouble } from '../../readiness/pods.ts';
import { hasSucceeded } from '../ledger/format.ts';
import type { PreparedRun } from '../prepare/prepared-run.ts';

/** No retry can fix these. */
const PERMANENT_REASONS = ['InvalidImageName', 'ErrImageNeverPull'];
const PULLING = ['ErrImagePull', 'ImagePullBackOff'];
const NO_SUCH_IMAGE = /not ?found|manifest unknown|no match for platform/i;
/** The kubelet's second attempt comes after ten seconds. */
export const LONG_GRACE_PERIOD = 20_000;
export const SHORT_GRACE_PERIOD = 3000;
const FEWEST_RESTARTS = 3;
/** By then the kubelet has paused for some five minutes in all. */
const MOST_RESTARTS = 6;
/** Longer than the kubelet ever pauses. */
const LONGEST_BACKOFF = 360_000;

type PodSymptom = 'pull' | 'crash';

export function podSymptomOf(trouble: PodTrouble | undefined): PodSymptom | undefined {
  if (!trouble) return undefined;
  if ([...PERMANENT_REASONS, ...PULLING].includes(trouble.reason)) return 'pull';
  return trouble.reason === 'CrashLoopBackOff' ? 'crash' : undefined;
}

interface SymptomHistory {
  readonly now: number;
  /** When the symptom was first seen. */
  readonly since: number;
  /** When another object last became ready. The pod may have been crashing for lack of it. */
  readonly lastProgress: number;
  /** Another object, which the pod may need, is not ready yet. */
  readonly othersAreComing: boolean;
}

/** Whether waiting longer is pointless. Many programs crash until their database is up, which is not a failure. */
export function isPermanentFailure(
  trouble: PodTrouble,
  { now, since, lastProgress, othersAreComing }: SymptomHistory,
): boolean {
  if (podSymptomOf(trouble) === 'pull') {
    const isFinal = PERMANENT_REASONS.includes(trouble.reason) || NO_SUCH_IMAGE.test(trouble.message);
    return now - since >= (isFinal ? SHORT_GRACE_PERIOD : LONG_GRACE_PERIOD);
  }
  if (now - since < SHORT_GRACE_PERIOD || trouble.restarts < (othersAreComing ? MOST_RESTARTS : FEWEST_RESTARTS))
    return false;
  // The status has whole seconds.
  const crashed = Date.parse(textAt(trouble.lastExit, 'finishedAt') ?? '') + 1000;
  const mayStillRecover = crashed < lastProgress && now - crashed < LONGEST_BACKOFF;
  return !mayStillRecover;
}

/**
 * Whether a run may delete a StatefulSet's pod to get its update going. A pod of the revision that last ran in full may
 * only be restarting, so it is deleted only if the run rolls back and the pod is failing, or if the run mends a
 * first install that never became ready.
 */
export function isStuckPod(pod: LiveObject, set: LiveObject, { operation, ledger }: PreparedRun): boolean {
  if (!blocksUpdate(pod, set)) return false;
  if (isOfAbandonedRevision(pod, set)) return true;
  const [first] = ledger?.head.revisions ?? [];
  // The set must be the failed install's own, and not an adopted one that once ran.
  const isFailedInstall =
    first !== undefined &&
    ledger!.head.revisions.every(({ outcome }) => !hasSucceeded(outcome)) &&
    Date.parse(set.metadata.creationTimestamp ?? '') >= Date.parse(first.created) - 1000 &&
    !numberAt(set, 'status', 'readyReplicas');
  return isFailedInstall || (operation === 'rollback' && podTrouble(pod) !== undefined);
}
