import { conditionOf } from '../../kube/conditions.ts';
import { listAt, recordAt } from '../../model/json.ts';
import { fullNameOf, nameOf, type StringMap } from '../../model/object.ts';
import { quoted, until, type Cause, type Explainer } from '../cause.ts';
import type { Repair } from '../diagnosis.ts';
import { addressed, inspect, safely } from '../repairs.ts';
import type { Present } from '../sighting.ts';
import { holds, unmet } from '../standing.ts';
import type { Survey } from '../survey.ts';
import { deadBackends, serviceAt } from '../webhooks.ts';
import { workloadsBehind } from '../workloads-behind.ts';

/** Why nothing answers at a Service. */
export async function backendCauses(service: Present, survey: Survey): Promise<Cause[]> {
  const selector = Object.entries(recordAt(service.live, 'spec', 'selector') as StringMap)
    .map(([key, value]) => `${key}=${value}`)
    .join(',');
  const workloads = await workloadsBehind(service, survey);
  const down = await unmet(workloads?.map((object) => ({ object, state: 'serving' })) ?? [], survey);
  const because = `It selects ${selector}.`;
  if (down.length > 0) return down.map((next) => until(service, 'has no ready endpoint', next, { because }));
  if (selector === '' || workloads?.length !== 0)
    return [{ text: `${nameOf(service)} has no ready endpoint`, repairs: [inspect(service)] }];
  const text = `${nameOf(service)} has no backend: no pod or workload in namespace ${service.namespace} has the labels ${selector}`;
  return [
    { text, repairs: [safely(`Install the workload behind ${fullNameOf(service)} again, or correct its selector.`)] },
  ];
}

export const apiService: Explainer = {
  async unready(subject, survey) {
    const says = quoted(conditionOf(subject.live, 'Available')?.summary ?? 'It is not yet Available.');
    const unregister: Repair = {
      risk: 'destructive',
      text: `If its server was removed on purpose, delete ${nameOf(subject)}.`,
      kubectl: ['delete', ...addressed(subject)],
      leaves: 'Whatever that server stores: namespaces then finish terminating without deleting it.',
    };
    const object = await serviceAt(subject.live.spec, survey);
    if (object && !(await holds({ object, state: 'serving' }, survey)))
      return [
        until(subject, 'is not Available', { object, state: 'serving' }, { because: says, repairs: [unregister] }),
      ];
    const check = safely(
      `Check the port and certificate of ${nameOf(subject)}, and the route from the API server to its pods.`,
    );
    return [{ text: `${nameOf(subject)} does not answer: ${says}`, repairs: [check, unregister] }];
  },
};

export const webhookConfiguration: Explainer = { unready: (subject, survey) => deadBackends(subject, survey) };

/** Argo CD holds an Ingress to be Progressing until it has an address. */
export const ingress: Explainer = {
  trouble: ({ live }) =>
    listAt(live, 'status', 'loadBalancer', 'ingress').length > 0
      ? undefined
      : 'no ingress controller has given it an address',
};
