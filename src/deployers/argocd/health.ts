import type { ObjectLifecycle } from '../../graph/lifecycle.ts';
import { OWN_STEP, type Plan } from '../../graph/plan.ts';
import { APPLICATION } from '../../kube/gitops-types.ts';
import { cached } from '../../model/collections.ts';
import { matchesGlob } from '../../model/glob.ts';
import type { EventId, Phase } from '../../model/graph.ts';
import { valueAt } from '../../model/json.ts';
import type { Note } from '../../model/need.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import type { Settings } from '../../model/settings.ts';
import { allStacks, type Stack } from '../../model/stack.ts';
import type { SettingsVariant } from '../contract/deployer.ts';
import { hookTypesOf, waveOf } from './annotations.ts';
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
export function whenHealthy(plan: Plan, lifecycle: ObjectLifecycle): EventId {
  const { object } = lifecycle;
  // A kind that has no status to wait for passes any health check.
  if (!hasHealthCheck(plan.input.settings.argocd, object) || plan.readyWhen(object) === 'true')
    return lifecycle.applied;
  const field = SUSPENDING_FIELDS.get(object.type);
  if (!field || valueAt(object.body, 'spec', field) !== true) return plan.ready(lifecycle);

  const healthy = plan.barrier(`the health check of ${nameOf(object)}`, object);
  plan.wait(healthy, [lifecycle.applied], OWN_STEP);
  const because = `With spec.${field} set it is Suspended, and Argo CD waits for it to be resumed.`;
  const at = { object, path: ['spec', field] };
  plan.never(healthy, { kind: 'need', because, imposedBy: 'Argo CD', at, objects: [object], code: 'never-ready' });
  return healthy;
}

/** A setting decides whether waves wait for child Applications. Returns both variants if it is unknown and matters. */
export function applicationHealthVariants(root: Stack, phase: Phase, settings: Settings): SettingsVariant[] {
  if (phase === 'teardown' || settings.argocd.healthChecks || !allStacks([root]).some(ordersApplications)) return [];
  const argocd = { ...settings.argocd, healthChecks: ['argoproj.io/Application'] };
  return [
    { settings: { ...settings, argocd }, applicationHealth: true },
    { settings, applicationHealth: false },
  ];
}

export function applicationHealthNotes(root: Stack, settings: Settings): Note[] {
  const application = root.children.find(({ owner }) => owner?.type === APPLICATION)?.owner;
  if (!application) return [];
  const isUnknown = applicationHealthVariants(root, 'install', settings).length > 0;
  const unknown = 'No argocd-cm says whether waves wait for child Applications, so both ways were checked.';
  const early =
    'A child Application is taken to be Healthy only once all its objects are, though it can report so earlier.';
  const messages = isUnknown ? [unknown, early] : hasHealthCheck(settings.argocd, application) ? [early] : [];
  return messages.map((message) => ({ code: 'application-health', message }));
}

function ordersApplications({ deployer, objects }: Stack): boolean {
  if (deployer !== 'argocd' || !objects.some(({ type }) => type === APPLICATION)) return false;
  return objects.some((object) => waveOf(object) !== waveOf(objects[0]!) || hookTypesOf(object));
}
