import type { KubeObject } from '../../model/object.ts';
import { accountOf, type Workload } from '../../model/workload.ts';
import { isCliqueSet } from './labels.ts';
import { templateOf } from './template.ts';

/** Each clique of a PodCliqueSet as a workload, so that what its pods refer to is a need of the set. */
export function cliqueWorkloads(object: KubeObject): Workload[] {
  if (!isCliqueSet(object)) return [];
  const { replicas, cliques } = templateOf(object.body);
  return cliques.map(({ path, podSpec, labels }) => ({
    object,
    runs: replicas === 0 ? 'idle' : 'service',
    specPath: [...path, 'spec', 'podSpec'],
    spec: podSpec,
    podLabels: labels,
    account: accountOf(podSpec),
  }));
}
