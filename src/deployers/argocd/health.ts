import type { ObjectLifecycle } from '../../graph/lifecycle.ts';
import type { PartialHealth } from '../../graph/missing-objects.ts';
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

/** The kinds whose health check is compiled into Argo CD. */
const BUILT_IN = [
  ...['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'].map((kind) => `apps/${kind}`),
  ...['/Pod', '/PersistentVolumeClaim', '/Service', 'batch/Job', 'networking.k8s.io/Ingress'],
  ...['apiregistration.k8s.io/APIService', 'autoscaling/HorizontalPodAutoscaler', 'argoproj.io/Workflow'],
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
    [...BUILT_IN, ...scriptedKindsOf(argo), ...(argo.healthChecks ?? [])].some((glob) =>
      matchesGlob(glob, `${group}/${kind}`),
    ),
  );
}

function scriptedKindsOf(argo: Argo): string[] {
  return SCRIPTED_KINDS.filter(({ since }) => isAtLeast(argo, ...since))
    .flatMap(({ kinds }) => Object.entries(kinds))
    .flatMap(([group, kinds]) => kinds.split(/\s+/).map((kind) => `${group}/${kind}`));
}

/**
 * From 3.4, missing objects count against an Application's health only if all are missing. Before, those count whose
 * check is built in or set for their exact kind. A check of Applications that also reads their sync misses none.
 */
export function partialHealthOf(
  argo: Argo,
  members: readonly { lifecycle: ObjectLifecycle; healthy: EventId }[],
): PartialHealth | undefined {
  if (argo.awaitsSync) return undefined;
  const isNew = isAtLeast(argo, 3, 4);
  const counted = new Set(isNew ? [] : [...BUILT_IN, ...(argo.healthChecks ?? [])]);
  // A missing child Application has never counted.
  counted.delete('argoproj.io/Application');
  return {
    members: members.map(({ lifecycle: { object, applied, existed }, healthy }) => ({
      applied,
      healthy,
      mustExist: !existed && counted.has(`${object.group}/${object.kind}`),
    })),
    needsOne: isNew && !members.some(({ lifecycle }) => lifecycle.existed),
  };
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
