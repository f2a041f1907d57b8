import type { Life } from '../../graph/lifecycle.ts';
import { OWN_STEP, type Plan } from '../../graph/plan.ts';
import { cached } from '../../model/collections.ts';
import { matchesGlob } from '../../model/glob.ts';
import type { EventId } from '../../model/graph.ts';
import { valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Settings } from '../../model/settings.ts';
import { SCRIPTED_KINDS } from './scripted-kinds.ts';

type Argo = Settings['argocd'];

const CHECKED = [
  ...['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'].map((kind) => `apps/${kind}`),
  ...['/Pod', '/PersistentVolumeClaim', '/Service', 'batch/Job', 'networking.k8s.io/Ingress'],
  ...['apiregistration.k8s.io/APIService', 'autoscaling/HorizontalPodAutoscaler', 'argoproj.io/Workflow'],
  ...Object.entries(SCRIPTED_KINDS).flatMap(([group, kinds]) => kinds.split(/\s+/).map((kind) => `${group}/${kind}`)),
];
const SUSPENDING_FIELDS = new Map([
  ['Deployment.apps', 'paused'],
  ['Job.batch', 'suspend'],
]);

const known = new WeakMap<Argo, Map<string, boolean>>();

export function isAtLeast({ version }: Argo, major: number, minor: number): boolean {
  return version[0] > major || (version[0] === major && version[1] >= minor);
}

export function hasHealthCheck(argo: Argo, { group, kind, type }: KubeObject): boolean {
  if (!known.has(argo)) known.set(argo, new Map());
  return cached(known.get(argo)!, type, () =>
    [...CHECKED, ...(argo.healthChecks ?? [])].some((glob) => matchesGlob(glob, `${group}/${kind}`)),
  );
}

/** Returns the event at which Argo CD counts an object as Healthy. Without a health check, that is its apply. */
export function whenHealthy(plan: Plan, life: Life): EventId {
  const { object } = life;
  // A kind that has no status to wait for passes any health check.
  if (!hasHealthCheck(plan.scene.settings.argocd, object) || plan.readyWhen(object) === 'true') return life.applied;
  const field = SUSPENDING_FIELDS.get(object.type);
  if (!field || valueAt(object.body, 'spec', field) !== true) return plan.ready(life);

  const healthy = plan.barrier(`the health check of ${object.kind} ${object.name}`, object);
  plan.wait(healthy, [life.applied], OWN_STEP);
  plan.never(healthy, {
    kind: 'need',
    because: `With spec.${field} set it is Suspended, and Argo CD waits for it to be resumed.`,
    imposedBy: 'Argo CD',
    at: { object, path: ['spec', field] },
    objects: [object],
    code: 'never-ready',
  });
  return healthy;
}
