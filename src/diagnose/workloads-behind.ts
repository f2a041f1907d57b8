import { hasLabels } from '../kube/label-selector.ts';
import { recordAt } from '../model/json.ts';
import type { StringMap } from '../model/object.ts';
import { workloadOf } from '../model/workload.ts';
import type { Present } from './sighting.ts';
import { kindOf, type Survey } from './survey.ts';

export const LONG_RUNNING = ['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps'];

/** The workloads whose pods a Service selects or, if there are none, the pods themselves. */
export async function workloadsBehind(service: Present, survey: Survey): Promise<Present[] | undefined> {
  const { namespace } = service;
  const labels = recordAt(service.live, 'spec', 'selector') as StringMap;
  if (Object.keys(labels).length === 0) return [];
  const lists = await Promise.all(LONG_RUNNING.map((type) => survey.list(kindOf(type), { namespace })));
  const workloads = lists
    .flatMap((list) => list ?? [])
    .filter((each) => hasLabels(workloadOf(each)!.podLabels, labels));
  return workloads.length > 0 ? workloads : survey.list(kindOf('Pod'), { namespace, labels });
}
