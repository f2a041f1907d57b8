import { ApiError } from '../../cluster/port.ts';
import { CRD } from '../../kube/crd.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { entriesOwning, MANAGER, type ValueOwners } from '../../kube/managed-fields.ts';
import { AUTOSCALERS, scaleTargetOf } from '../../kube/rollout.ts';
import { isRecord, listAt, recordAt, textAt, valueAt, type JsonObject, type Path } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { UnappliedField } from '../../revision/unapplied-value.ts';
import { fallbackOn, type Requests } from '../clients/requests.ts';
import type { Body } from './request-body.ts';

/** These managers write whole manifests, so their fields were declared and not set by a controller at run time. */
const DEPLOYER_MANAGERS =
  /^(helm|kubectl|kubectl-(client-side-apply|create|last-applied)|before-first-apply|argocd-controller|(kustomize|helm)-controller|kapp|eno)$/;
const CLUSTER_ROLE = 'ClusterRole.rbac.authorization.k8s.io';
const CA_BUNDLES: Readonly<Record<string, Path>> = {
  'APIService.apiregistration.k8s.io': ['spec', 'caBundle'],
  [CRD]: ['spec', 'conversion', 'webhook', 'clientConfig', 'caBundle'],
};

interface Conflict {
  readonly field: string;
  readonly manager: string;
  readonly isByScaling: boolean;
}

export function conflictsIn(error: unknown): Conflict[] {
  if (!(error instanceof ApiError) || error.status !== 409) return [];
  return error.causes
    .filter(({ reason }) => reason === 'FieldManagerConflict')
    .map(({ field = '', message = '' }) => ({
      field,
      manager: /"([^"]*)"/.exec(message)?.[1] ?? 'another manager',
      isByScaling: message.includes('subresource "scale"'),
    }));
}

/** A teardown writes only its hooks, and has no flag to force them. */
export function describeConflicts(conflicts: readonly Conflict[], isTeardown = false): string {
  const each = conflicts.slice(0, 5).map(({ field, manager }) => `${field} is managed by ${manager}`);
  const more = conflicts.length > each.length ? `, and ${conflicts.length - each.length} more` : '';
  const remedy = isTeardown
    ? 'Undo that change, or delete the object so that the hook is created again.'
    : `Pass --force-conflicts to have ${MANAGER} take that over.`;
  return `${each.join(', ')}${more}. ${remedy}`;
}

/** Returns a test for the objects that one of the stack's own autoscalers scales. */
export function autoscaledAmong(objects: readonly KubeObject[]): (object: KubeObject) => boolean {
  const targets = objects
    .filter(({ type }) => AUTOSCALERS.includes(type))
    .map((autoscaler) => {
      const { kind, name } = scaleTargetOf(autoscaler);
      return [autoscaler.cluster, autoscaler.home, kind, name].join();
    });
  const keys = new Set(targets);
  return ({ cluster, home, kind, name }) => keys.size > 0 && keys.has([cluster, home, kind, name].join());
}

/** Returns a conflict's field if a controller is meant to set it, and `undefined` for a real conflict. */
export function cededField(
  { type }: KubeObject,
  body: JsonObject,
  { field, manager, isByScaling }: Conflict,
  isAutoscaled: boolean,
): UnappliedField | undefined {
  if (field === '.spec.replicas' && (isAutoscaled || (isByScaling && !manager.startsWith('kubectl')))) {
    return { path: ['spec', 'replicas'], reason: 'autoscaled' };
  }
  if (field === '.rules' && type === CLUSTER_ROLE && body.aggregationRule)
    return { path: ['rules'], reason: 'aggregated' };
  const path = DEPLOYER_MANAGERS.test(manager) ? undefined : caBundlesOf(type, body).get(field);
  return path && { path, reason: 'injected' };
}

/** The fields of a live object that an apply would cede to the managers that have them now. */
export function cededFieldsOf(
  object: KubeObject,
  body: JsonObject,
  managersOf: (path: Path) => ValueOwners['others'],
  isAutoscaled: boolean,
): Path[] {
  const fields: [string, Path][] = [
    ['.spec.replicas', ['spec', 'replicas']],
    ['.rules', ['rules']],
    ...caBundlesOf(object.type, body),
  ];
  return fields.flatMap(([field, path]) => {
    const conflicts = managersOf(path).map(({ manager, subresource }) => ({
      field,
      manager,
      isByScaling: subresource === 'scale',
    }));
    return conflicts.some((conflict) => cededField(object, body, conflict, isAutoscaled)) ? [path] : [];
  });
}

/** The fields into which CA bundles are injected, by the name that the server gives them in a conflict. */
function caBundlesOf(type: string, body: JsonObject): Map<string, Path> {
  const path = CA_BUNDLES[type];
  if (path) return new Map([[`.${path.join('.')}`, path]]);
  const webhooks = type.endsWith('WebhookConfiguration.admissionregistration.k8s.io') ? listAt(body, 'webhooks') : [];
  return new Map(
    webhooks.map((webhook, index) => [
      `.webhooks[name="${textAt(webhook, 'name')}"].clientConfig.caBundle`,
      ['webhooks', index, 'clientConfig', 'caBundle'],
    ]),
  );
}

/** Keeps the live `replicas` in the body while only Tideway owns it. Dropping it would scale the workload to one. */
export function withLiveReplicas(body: Body, live: LiveObject): Body {
  const replicas = valueAt(live, 'spec', 'replicas');
  if (replicas === undefined || !isRecord(body.spec) || body.spec.replicas !== undefined) return body;
  const owners = entriesOwning(live.metadata, 'spec', 'replicas');
  const isOursAlone = owners.length > 0 && owners.every(({ manager }) => manager === MANAGER);
  return isOursAlone ? { ...body, spec: { ...body.spec, replicas } } : body;
}

/** Whether some autoscaler in the cluster, which need not be the stack's, scales the object. */
export async function hasAutoscaler(requests: Requests, object: KubeObject): Promise<boolean> {
  const kind = { group: 'autoscaling', kind: 'HorizontalPodAutoscaler' };
  // If autoscalers may not be listed, one is assumed: too many replicas do less harm than a single one.
  return requests
    .list(object, kind, { namespace: object.home })
    .then(
      (scalers = []) =>
        scalers
          .map((scaler) => recordAt(scaler, 'spec', 'scaleTargetRef'))
          .some(({ kind, name }) => kind === object.kind && name === object.name),
      fallbackOn([403], true),
    );
}
