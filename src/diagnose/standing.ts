import { CRD } from '../kube/crd.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { listAt, numberAt, recordAt, textAt, valueAt } from '../model/json.ts';
import type { StringMap } from '../model/object.ts';
import { isCustom } from '../needs/catalog.ts';
import { Rulebook } from '../needs/selector.ts';
import { assess } from '../readiness/assess.ts';
import { maskedReadiness } from '../readiness/masked-readiness.ts';
import { DEFAULT_POLICY, expressionProblems, expressionsOf, outlookOf } from '../readiness/policy.ts';
import { ready, waiting, type Readiness } from '../readiness/readiness.ts';
import type { Aim } from './cause.ts';
import { explainerOf } from './explainers.ts';
import { isPresent, isSecret, isTerminating, type Present } from './sighting.ts';
import { kindOf, type Survey } from './survey.ts';
import { workloadsBehind } from './workloads-behind.ts';

export async function readinessOf(object: Present, survey: Survey): Promise<Readiness> {
  // Its data is never read, so no expression over it can be judged.
  if (isSecret(object) && !isTerminating(object)) return ready('it exists');
  const isWellWritten = expressionProblems(object).length === 0;
  const expressions = isWellWritten ? expressionsOf(object, new Rulebook(survey.rules).about(object)) : DEFAULT_POLICY;
  const { trouble } = explainerOf(object);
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

export async function definitionOf(object: Present, survey: Survey): Promise<Present | undefined> {
  const type = await survey.typeFor(object);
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

export async function unmet(aims: readonly Aim[], survey: Survey): Promise<Aim[]> {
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
  if (Object.keys(recordAt(service.live, 'spec', 'selector')).length === 0) return !slices;
  // Endpoints are the last word only where a controller keeps them.
  if (slices?.length) return false;
  const workloads = await workloadsBehind(service, survey);
  if (!workloads) return true;
  return (await Promise.all(workloads.map((workload) => hasReadyPod(workload, survey)))).includes(true);
}
