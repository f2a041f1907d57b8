import { conditionOf } from '../../kube/conditions.ts';
import { selectorText } from '../../kube/label-selector.ts';
import { valueAt } from '../../model/json.ts';
import { fullNameOf, nameOf } from '../../model/object.ts';
import { podSelectorOf } from '../../needs/kubernetes/service-backends.ts';
import { until, type Explainer, type StuckCause } from '../causes/cause.ts';
import { deletion, inspect, safeRepair } from '../causes/repairs.ts';
import { serviceDown } from '../causes/webhooks.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import { quoted } from '../live/masking.ts';
import { unmet, workloadsBehind } from '../live/object-state.ts';
import type { ExistingObject } from '../live/observed-object.ts';

/** Explains why a Service has no ready endpoint. */
export async function backendCauses(service: ExistingObject, reader: CachedReader): Promise<StuckCause[]> {
  const selector = selectorText(podSelectorOf(service) ?? {});
  const workloads = await workloadsBehind(service, reader);
  const down = await unmet(workloads ?? [], 'serving', reader);
  const because = `It selects ${selector}.`;
  if (down.length > 0) return down.map((next) => until('has no ready endpoint', next, { because }));
  if (selector === '' || workloads?.length !== 0)
    return [{ text: 'has no ready endpoint', severity: 'warning', repairs: [inspect(service)] }];
  const text = `has no backend: no pod or workload in namespace ${service.namespace} has the labels ${selector}`;
  const install = safeRepair(`Install the workload behind ${fullNameOf(service)} again, or correct its selector.`);
  return [{ text, repairs: [install] }];
}

export const apiServiceExplainer: Explainer = {
  async unready(subject, reader) {
    const says = quoted(conditionOf(subject.live, 'Available')?.summary ?? 'It is not yet Available.');
    const leaves = 'Whatever that server stores: namespaces then finish terminating without deleting it.';
    const unregister = deletion(subject, `If its server was removed on purpose, delete ${nameOf(subject)}.`, leaves);
    const next = await serviceDown(valueAt(subject.live, 'spec', 'service'), reader);
    if (next) return [until('is not Available', next, { because: says, repairs: [unregister] })];
    const check = safeRepair(
      `Check the port and certificate of ${nameOf(subject)}, and the route from the API server to its pods.`,
    );
    return [{ text: `does not answer: ${says}`, repairs: [check, unregister] }];
  },
};
