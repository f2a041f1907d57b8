import { hasStatus, type Address } from '../../cluster/port.ts';
import { isOverQuota } from '../../cluster/retry.ts';
import { PRECIOUS_TYPES } from '../../deployers/tideway/annotations.ts';
import type { Life } from '../../graph/lifecycle.ts';
import { withoutField } from '../../kube/field-path.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { listAt, valueAt, type Path } from '../../model/json.ts';
import { runsAsHook } from '../../model/workload.ts';
import type { Requests } from '../clients/requests.ts';
import type { Body } from './request-body.ts';

/**
 * Dry-runs the creation of the object that is to replace `live`, before `live` is deleted, and throws if the server
 * refuses it. The server validates an object before it checks the name, so AlreadyExists means that it is valid.
 */
export async function validateSuccessor(
  requests: Requests,
  { object, hook }: Pick<Life, 'object' | 'hook'>,
  address: Address,
  { body, live }: { readonly body: Body; readonly live: LiveObject },
): Promise<void> {
  const trial = object.type === 'Service' ? withoutAllocations(body, live) : body;
  try {
    await requests.send(({ cluster }) => cluster.create(address, trial, { dryRun: true }), {
      about: object,
      brief: true,
    });
  } catch (error) {
    if (hasStatus(error, 409)) return;
    // The old object still counts against the quota, so it is unknown whether the new one fits. That risk is accepted
    // only for a hook or a Job that holds no data.
    const isDone = hook !== undefined || runsAsHook(object);
    if (!(isDone && !PRECIOUS_TYPES.includes(object.type) && isOverQuota(error))) throw error;
  }
}

/**
 * Removes the IP address and node ports that the old Service still holds, which the server would refuse to a second
 * one.
 */
function withoutAllocations(body: Body, live: LiveObject): Body {
  const ports = listAt(body, 'spec', 'ports').map((_, index): Path => ['spec', 'ports', index, 'nodePort']);
  const held = [
    ...listAt(live, 'spec', 'ports').map((port) => valueAt(port, 'nodePort')),
    valueAt(live, 'spec', 'healthCheckNodePort'),
    ...listAt(live, 'spec', 'clusterIPs').filter((address) => address !== 'None'),
  ];
  const paths = [...ports, ['spec', 'healthCheckNodePort'], ['spec', 'clusterIP']];
  const taken = paths.filter((path) => held.includes(valueAt(body, ...path)));
  const addresses = held.includes(valueAt(body, 'spec', 'clusterIPs', 0)) ? [['spec', 'clusterIPs']] : [];
  return [...taken, ...addresses].reduce(withoutField, body);
}
