import { conditionOf } from '../../kube/conditions.ts';
import { CRD } from '../../kube/crd.ts';
import { APPLICATION } from '../../kube/gitops-types.ts';
import { isCustom, type GroupKind } from '../../kube/group-kind.ts';
import { hasLabels } from '../../kube/label-selector.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { listAt, numberAt, textAt, valueAt } from '../../model/json.ts';
import { workloadOf } from '../../model/workload.ts';
import { podSelectorOf } from '../../needs/kubernetes/service-backends.ts';
import { rulesAbout } from '../../needs/rules/selector.ts';
import { assess } from '../../readiness/assess.ts';
import { crdHintsOf } from '../../readiness/crd-hints.ts';
import { DEFAULT_POLICY, expressionProblems, expressionsOf } from '../../readiness/policy.ts';
import { maskedReadiness, passes, ready, waiting, type Readiness } from '../../readiness/readiness.ts';
import { applicationTrouble } from './argocd-status.ts';
import type { CachedReader } from './cached-reader.ts';
import { isPresent, isSecret, isTerminating, type ExistingObject, type ReadResult } from './observed-object.ts';

/** A state that an object is expected to reach. `serving` means that a Service or a workload has a ready pod. */
export interface Expectation {
  readonly object: ReadResult;
  readonly state: 'exists' | 'ready' | 'serving' | 'gone';
}

/** A diagnosis judges these kinds differently than a run does. Each check returns what is wrong, if anything. */
const HEALTH_CHECKS = new Map<string, (object: ExistingObject) => string | undefined>([
  [APPLICATION, applicationTrouble],
  ['Ingress.networking.k8s.io', ingressTrouble],
  ['Node', nodeTrouble],
]);

/** Argo CD reports an Ingress as Progressing until it has an address. */
function ingressTrouble({ live }: ExistingObject): string | undefined {
  const addresses = listAt(live, 'status', 'loadBalancer', 'ingress');
  return addresses.length > 0 ? undefined : 'no ingress controller has given it an address';
}

export function nodeTrouble({ live }: ExistingObject): string | undefined {
  const condition = conditionOf(live, 'Ready');
  return condition?.isTrue === false ? condition.summary : undefined;
}

export async function readinessOf(object: ExistingObject, reader: CachedReader): Promise<Readiness> {
  // A Secret's data is never read here, so no expression over it can be evaluated.
  if (isSecret(object) && !isTerminating(object)) return ready('it exists');
  const isWellWritten = expressionProblems(object).length === 0;
  const expressions = isWellWritten ? expressionsOf(object, rulesAbout(object, reader.rules)) : DEFAULT_POLICY;
  const trouble = HEALTH_CHECKS.get(object.type);
  if (trouble && expressions.readyWhen.length === 0 && !isTerminating(object)) {
    const found = trouble(object);
    return found === undefined ? ready('it reports no trouble') : waiting(found);
  }
  const needsHints = isCustom(object) && expressions.readyWhen.length === 0 && !conditionOf(object.live, 'Ready');
  const definition = needsHints ? await readCrdOf(object, reader) : undefined;
  const crd = definition ? crdHintsOf(definition.live, object.version) : DEFAULT_POLICY.crd;
  const age = reader.now() - Date.parse(object.live.metadata.creationTimestamp ?? '');
  return maskedReadiness(object.body as LiveObject, object.live, (each) =>
    assess(each, { ...expressions, crd }, Number.isNaN(age) ? Infinity : age),
  );
}

export async function readCrdOf(kind: GroupKind, reader: CachedReader): Promise<ExistingObject | undefined> {
  const type = await reader.typeFor(kind);
  const crd = type ? await reader.get(CRD, `${type.plural}.${type.group}`) : undefined;
  return isPresent(crd) ? crd : undefined;
}

/** Whether an expectation is met. What cannot be read counts as met, so that nothing is blamed on a guess. */
export async function holds({ object, state }: Expectation, reader: CachedReader): Promise<boolean> {
  if (!isPresent(object)) return state === 'gone';
  switch (state) {
    case 'gone':
      return false;
    case 'exists':
      return true;
    case 'ready':
      return passes(await readinessOf(object, reader));
    case 'serving':
      return object.type === 'Service' ? hasBackend(object, reader) : hasReadyPod(object, reader);
  }
}

export async function unmet(
  objects: readonly ReadResult[],
  state: Expectation['state'],
  reader: CachedReader,
): Promise<Expectation[]> {
  const expectations = objects.map((object) => ({ object, state }));
  const held = await Promise.all(expectations.map((expectation) => holds(expectation, reader)));
  return expectations.filter((_, index) => !held[index]);
}

async function hasReadyPod(workload: ExistingObject, reader: CachedReader): Promise<boolean> {
  if (workload.type === 'Pod') return holds({ object: workload, state: 'ready' }, reader);
  return ['readyReplicas', 'availableReplicas', 'numberReady'].some((count) =>
    numberAt(workload.live, 'status', count),
  );
}

async function hasBackend(service: ExistingObject, reader: CachedReader): Promise<boolean> {
  if (textAt(service.live, 'spec', 'type') === 'ExternalName') return true;
  const labels = { 'kubernetes.io/service-name': service.name };
  const slices = await reader.list('EndpointSlice.discovery.k8s.io', { namespace: service.namespace, labels });
  const endpoints = slices?.flatMap(({ live }) => listAt(live, 'endpoints'));
  if (endpoints?.some((endpoint) => valueAt(endpoint, 'conditions', 'ready') !== false)) return true;
  if (!podSelectorOf(service)) return !slices;
  // EndpointSlices decide if there are any. Otherwise no controller maintains them, so look at the workloads.
  if (slices?.length) return false;
  const workloads = await workloadsBehind(service, reader);
  if (!workloads) return true;
  return (await Promise.all(workloads.map((workload) => hasReadyPod(workload, reader)))).includes(true);
}

export const LONG_RUNNING = ['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps'];

/** Finds the workloads whose pods a Service selects or, if there are none, the pods themselves. */
export async function workloadsBehind(
  service: ExistingObject,
  reader: CachedReader,
): Promise<ExistingObject[] | undefined> {
  const { namespace } = service;
  const labels = podSelectorOf(service);
  if (!labels) return [];
  const workloads = (await reader.listAll(LONG_RUNNING, { namespace })).filter((each) =>
    hasLabels(workloadOf(each)!.podLabels, labels),
  );
  return workloads.length > 0 ? workloads : reader.list('Pod', { namespace, labels });
}
