import { conditionOf } from '../kube/conditions.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { containerStatusesOf } from '../kube/pods.ts';
import { numberAt, textAt, valueAt, type Json } from '../model/json.ts';
import { failed, ready, waiting, type Readiness } from './readiness.ts';

const STARTING = new Set(['ContainerCreating', 'PodInitializing']);

export interface PodTrouble {
  /** The reason that Kubernetes reports, such as `ImagePullBackOff`. */
  readonly reason: string;
  readonly message: string;
  readonly restarts: number;
  /** It is absent if the problem is with the whole pod. */
  readonly container?: string;
  readonly image?: string;
  /** The container's previous termination state. */
  readonly lastExit?: Json;
}

/** Reads from a pod's status what keeps it from running. */
export function podTrouble(pod: Json): PodTrouble | undefined {
  for (const container of containerStatusesOf(pod)) {
    const [name, restarts = 0] = [textAt(container, 'name'), numberAt(container, 'restartCount')];
    const [held, ended] = [valueAt(container, 'state', 'waiting'), valueAt(container, 'state', 'terminated')];
    const exitCode = numberAt(ended, 'exitCode') ?? 0;
    const reason = textAt(held, 'reason') ?? (exitCode === 0 ? undefined : (textAt(ended, 'reason') ?? 'Error'));
    if (reason === undefined || STARTING.has(reason)) continue;
    const state = held ? `is in ${reason}` : `ended with ${reason} (exit code ${exitCode})`;
    const detail = textAt(held ?? ended, 'message');
    const message = `container ${name} ${state}${detail ? `: ${detail}` : ''}`;
    const [image, lastExit] = [textAt(container, 'image'), valueAt(container, 'lastState', 'terminated')];
    return { reason, restarts, message, container: name, image, lastExit };
  }
  const scheduled = conditionOf(pod, 'PodScheduled');
  if (scheduled && !scheduled.isTrue) return { reason: scheduled.reason, message: scheduled.summary, restarts: 0 };
  return undefined;
}

export function assessPod(pod: LiveObject, mustFinish: boolean): Readiness {
  const phase = textAt(pod, 'status', 'phase') ?? 'Pending';
  const trouble = podTrouble(pod)?.message;
  if (phase === 'Succeeded') return ready('it has completed');
  if (phase === 'Failed') return failed(textAt(pod, 'status', 'message') ?? trouble ?? 'the pod has failed');
  const condition = conditionOf(pod, 'Ready');
  if (!condition?.isTrue)
    return waiting(trouble ?? (phase === 'Running' ? 'it is running but not Ready' : `it is ${phase}`));
  return mustFinish ? waiting('it is still running') : ready('it is Ready', condition.since);
}

/** Whether a workload's controller has created at least one pod. */
export function podsAdmitted(workload: LiveObject): boolean {
  const counters = ['replicas', 'active', 'succeeded', 'failed', 'currentNumberScheduled'];
  return counters.some((counter) => (numberAt(workload, 'status', counter) ?? 0) > 0);
}
