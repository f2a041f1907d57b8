import { conditionOf } from '../kube/conditions.ts';
import { CRD } from '../kube/crd.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { CLAIM } from '../kube/volumes.ts';
import { API_SERVICE } from '../kube/webhooks.ts';
import { listAt, textAt } from '../model/json.ts';
import { failed, ready, waiting, type Readiness } from './readiness.ts';
import { assessDaemonSet, assessDeployment, assessJob, assessReplicaSet, assessStatefulSet } from './workloads.ts';

/** The built-in kinds, other than Pod, that take time to become ready. Every other kind is ready once it exists. */
export const BUILT_IN_RULES = new Map<string, (object: LiveObject) => Readiness>([
  ['Deployment.apps', assessDeployment],
  ['StatefulSet.apps', assessStatefulSet],
  ['DaemonSet.apps', assessDaemonSet],
  ['ReplicaSet.apps', assessReplicaSet],
  ['ReplicationController', assessReplicaSet],
  ['Job.batch', assessJob],
  [CLAIM, assessClaim],
  ['Service', assessService],
  [CRD, assessDefinition],
  [API_SERVICE, (service) => byCondition(service, 'Available')],
]);

function byCondition(object: LiveObject, type: string): Readiness {
  const condition = conditionOf(object, type);
  return condition?.isTrue
    ? ready(`it is ${type}`, condition.since)
    : waiting(condition?.summary ?? `it is not yet ${type}`);
}

function assessDefinition(crd: LiveObject): Readiness {
  const names = conditionOf(crd, 'NamesAccepted');
  return names && !names.isTrue ? failed(names.summary) : byCondition(crd, 'Established');
}

function assessClaim(claim: LiveObject): Readiness {
  const phase = textAt(claim, 'status', 'phase') ?? 'Pending';
  if (phase === 'Lost') return failed('its volume is lost');
  return phase === 'Bound' ? ready('it is Bound') : waiting(`it is ${phase}`);
}

function assessService(service: LiveObject): Readiness {
  if (textAt(service, 'spec', 'type') !== 'LoadBalancer') return ready('it exists');
  const addresses = [
    ...listAt(service, 'status', 'loadBalancer', 'ingress'),
    ...listAt(service, 'spec', 'externalIPs'),
  ];
  return addresses.length > 0 ? ready('it has an address') : waiting('its load balancer has no address yet');
}
