import { conditionOf } from '../../kube/conditions.ts';
import { CRD } from '../../kube/crd.ts';
import { APPLICATION } from '../../kube/gitops-types.ts';
import { hasLabels } from '../../kube/label-selector.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { listAt, numberAt, textAt, valueAt } from '../../model/json.ts';
import type { StringMap } from '../../model/object.ts';
import { workloadOf } from '../../model/workload.ts';
import { isCustom } from '../../needs/builder/object-index.ts';
import { podSelectorOf } from '../../needs/kubernetes/service-backends.ts';
import { Rulebook } from '../../needs/rules/selector.ts';
import { assess } from '../../readiness/assess.ts';
import { maskedReadiness } from '../../readiness/masked-readiness.ts';
import { DEFAULT_POLICY, expressionProblems, expressionsOf, outlookOf } from '../../readiness/policy.ts';
import { ready, waiting, type Readiness } from '../../readiness/readiness.ts';
import { applicationTrouble } from './argocd-status.ts';
import { kindOf, type Kind, type Survey } from './cached-reader.ts';
import { isPresent, isSecret, isTerminating, type Present, type Sighting } from './observed-object.ts';

/** What is awaited of an object. `serving`: a Service or a workload has a pod that answers. */
export interface Aim {
  readonly object: Sighting;
  readonly state: 'exists' | 'ready' | 'serving' | 'gone';
}

/** Kinds whose health is read differently here than in a deployment. Each gives what is wrong, if anything is. */
const HEALTH_CHECKS = new Map<string, (object: Present) => string | undefined>([
  [APPLICATION, applicationTrouble],
  // Argo CD reports an Ingress as Progressing until it has an address.
  [
    'Ingress.networking.k8s.io',
    ({ live }) =>
      listAt(live, 'status', 'loadBalancer', 'ingress').length > 0
        ? undefined
        : 'no ingress controller has given it an address',
  ],
  [
    'Node',
    ({ live }) => {
      const condition = conditionOf(live, 'Ready');
      return condition?.isTrue === false ? condition.summary : undefined;
    },
  ],
]);

export async function readinessOf(object: Present, survey: Survey): Promise<Readiness> {
  // Its data is never read, so no expression over it can be judged.
  if (isSecret(object) && !isTerminating(object)) return ready('it exists');
  const isWellWritten = expressionProblems(object).length === 0;
  const expressions = isWellWritten ? expressionsOf(object, new Rulebook(survey.rules).about(object)) : DEFAULT_POLICY;
  const trouble = HEALTH_CHECKS.get(object.type);
  if (trouble && expressions.readyWhen.length === 0 && !isTerminating(object)) {
    const found = trouble(object);
    return found === undefined ? ready('it reports no trouble') : waiting(found);
  }
  const isSilent = isCustom(object) && listAt(object.live, 'status', 'conditions').length === 0;
  const definition = isSilent ? await definitionOf(object, survey) : undefined;
  const outlook = definition ? outlookOf(definition.live, object.version) : 'none';
  const age = survey.now() - Date.parse(object.live.metadata.creationTimestamp ?? '');
  return maskedReadiness(object.body as LiveObject, object.live, (each) =>
    assess(each, { ...expressions, outlook }, Number.isNaN(age) ? Infinity : age),
  );
}

export async function definitionOf(kind: Kind, survey: Survey): Promise<Present | undefined> {
  const type = await survey.typeFor(kind);
  const crd = type && (await survey.find({ ...kindOf(CRD), namespace: '', name: `${type.plural}.${type.group}` }));
  return crd && isPresent(crd) ? crd : undefined;
}

/** What cannot be seen is taken to hold, so that nothing is blamed on a guess. */
export async function holds({ object, state }: Aim, survey: Survey): Promise<boolean> {
  if (!isPresent(object)) return state === 'gone';
  switch (state) {
    case 'gone':
      return false;
    case 'exists':
      return true;
    case 'ready':
      return (await readinessOf(object, survey)).state === 'ready';
    case 'serving':
      return object.type === 'Service' ? hasBackend(object, survey) : hasReadyPod(object, survey);
  }
}

export async function unmet(objects: readonly Sighting[], state: Aim['state'], survey: Survey): Promise<Aim[]> {
  const aims = objects.map((object) => ({ object, state }));
  const held = await Promise.all(aims.map((aim) => holds(aim, survey)));
  return aims.filter((_, index) => !held[index]);
}

async function hasReadyPod(workload: Present, survey: Survey): Promise<boolean> {
  if (workload.type === 'Pod') return holds({ object: workload, state: 'ready' }, survey);
  return ['readyReplicas', 'availableReplicas', 'numberReady'].some((count) =>
    numberAt(workload.live, 'status', count),
  );
}

async function hasBackend(service: Present, survey: Survey): Promise<boolean> {
  if (textAt(service.live, 'spec', 'type') === 'ExternalName') return true;
  const labels: StringMap = { 'kubernetes.io/service-name': service.name };
  const slices = await survey.list(kindOf('EndpointSlice.discovery.k8s.io'), { namespace: service.namespace, labels });
  const endpoints = slices?.flatMap(({ live }) => listAt(live, 'endpoints'));
  if (endpoints?.some((endpoint) => valueAt(endpoint, 'conditions', 'ready') !== false)) return true;
  if (!podSelectorOf(service)) return !slices;
  // Endpoints are the last word only where a controller keeps them.
  if (slices?.length) return false;
  const workloads = await workloadsBehind(service, survey);
  if (!workloads) return true;
  return (await Promise.all(workloads.map((workload) => hasReadyPod(workload, survey)))).includes(true);
}

export const LONG_RUNNING = ['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps'];

/** The workloads whose pods a Service selects or, if there are none, the pods themselves. */
export async function workloadsBehind(service: Present, survey: Survey): Promise<Present[] | undefined> {
  const { namespace } = service;
  const labels = podSelectorOf(service);
  if (!labels) return [];
  const workloads = (await survey.listAll(LONG_RUNNING, { namespace })).filter((each) =>
    hasLabels(workloadOf(each)!.podLabels, labels),
  );
  return workloads.length > 0 ? workloads : survey.list(kindOf('Pod'), { namespace, labels });
}
