// How a workload replaces its pods. From pkg/controller/deployment and pkg/controller/daemon of kubernetes/kubernetes.
import { numberAt, textAt, valueAt, type Json, type Path } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';

export const DAEMON_SET = 'DaemonSet.apps';

/** Returns the map that has maxSurge and maxUnavailable, or nothing if the workload does not roll by those. */
export function rollingLimitsPath({ type, body }: KubeObject): Path | undefined {
  const strategy = textAt(body, 'spec', type === DAEMON_SET ? 'updateStrategy' : 'strategy', 'type');
  switch (type) {
    case 'Deployment.apps':
      return strategy === 'Recreate' ? undefined : ['spec', 'strategy', 'rollingUpdate'];
    case DAEMON_SET:
      return strategy === 'OnDelete' ? undefined : ['spec', 'updateStrategy', 'rollingUpdate'];
    case 'DeploymentConfig.apps.openshift.io':
      return (strategy ?? 'Rolling') === 'Rolling' ? ['spec', 'strategy', 'rollingParams'] : undefined;
    case 'Rollout.argoproj.io':
      return valueAt(body, 'spec', 'strategy', 'canary') ? ['spec', 'strategy', 'canary'] : undefined;
    default:
      return undefined;
  }
}

/** The old pods that run on until a new one is ready. */
export interface Overlap {
  /** For a DaemonSet, on each node. */
  readonly pods: number;
  /** The setting that keeps them, as a clause. */
  readonly cause: string;
  readonly path: Path;
}

/** Returns nothing if all old pods stop without waiting for a new one, as those of a StatefulSet do in turn. */
export function overlapOf(object: KubeObject, replicas: { before: number; after: number }): Overlap | undefined {
  const { type, body } = object;
  if (valueAt(body, 'spec', 'paused') === true) return undefined;
  const blueGreen = ['spec', 'strategy', 'blueGreen'];
  if (valueAt(body, ...blueGreen)) return { pods: replicas.before, cause: 'it is blue-green', path: blueGreen };
  const path = rollingLimitsPath(object);
  if (!path) return undefined;
  const [maxSurge, maxUnavailable] = ['maxSurge', 'maxUnavailable'].map((field) => valueAt(body, ...path, field));
  if (type === DAEMON_SET)
    return scaled(maxSurge ?? 0, 1, Math.ceil) > 0 ? { pods: 1, cause: 'it has maxSurge', path } : undefined;

  const { before, after } = replicas;
  const limit = maxUnavailable ?? '25%';
  const rounded = scaled(limit, after, Math.floor);
  // If both round to nothing, Kubernetes lets one pod be unavailable.
  const unavailable = rounded === 0 && scaled(maxSurge ?? '25%', after, Math.ceil) === 0 ? 1 : rounded;
  const pods = Math.min(before, after - unavailable);
  const amount =
    typeof limit === 'string' && limit.endsWith('%')
      ? `${limit} of ${after} ${after === 1 ? 'replica' : 'replicas'}, rounded down to ${rounded}`
      : rounded;
  return pods > 0 ? { pods, cause: `maxUnavailable is ${amount}`, path } : undefined;
}

/** A value that is no number and no percentage gives NaN, from which nothing is concluded. */
function scaled(value: Json, total: number, round: (share: number) => number): number {
  return typeof value === 'string' && value.endsWith('%')
    ? round((Number(value.slice(0, -1)) * total) / 100)
    : Number(value);
}

/** Returns the fewest pods that a workload has. Its autoscaler, if it has one, decides that. */
export function replicasOf({ type, body }: KubeObject, autoscaler?: KubeObject): number {
  if (type === 'Job.batch') {
    const parallelism = numberAt(body, 'spec', 'parallelism') ?? 1;
    const completions = numberAt(body, 'spec', 'completions') ?? parallelism;
    return valueAt(body, 'spec', 'suspend') === true ? 0 : Math.min(parallelism, completions);
  }
  const declared = numberAt(body, 'spec', 'replicas');
  if (!autoscaler || declared !== undefined) return declared ?? 1;
  return autoscaler.kind === 'ScaledObject'
    ? (numberAt(autoscaler.body, 'spec', 'minReplicaCount') ?? 0)
    : (numberAt(autoscaler.body, 'spec', 'minReplicas') ?? 1);
}

export const AUTOSCALERS = ['HorizontalPodAutoscaler.autoscaling', 'ScaledObject.keda.sh'];

export function scaleTargetOf({ body }: KubeObject): { kind: string; name?: string } {
  const target = valueAt(body, 'spec', 'scaleTargetRef');
  return { kind: textAt(target, 'kind') ?? 'Deployment', name: textAt(target, 'name') };
}
