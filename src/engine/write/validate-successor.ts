import { hasStatus, type Address } from '../../cluster/port.ts';
import { isOverQuota } from '../../cluster/retry.ts';
import { PRECIOUS_TYPES } from '../../deployers/tideway/hook-annotations.ts';
import type { Life } from '../../graph/lifecycle.ts';
import { withoutField } from '../../kube/field-path.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { listAt, valueAt, type Path } from '../../model/json.ts';
import { runsAsHook } from '../../model/workload.ts';
import type { Requests } from '../clients/requests.ts';
import type { Body } from './request-body.ts';

/**
 * Has the server validate the object that is to replace `live`, while `live` is still there. It throws the server's
 * refusal. The server validates a new object before it finds that the name is taken, so that answer is the good one.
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
    // The predecessor counts against the quota too. That leaves it open whether the successor fits, which is good
    // enough only where the predecessor has done its work.
    const isDone = hook !== undefined || runsAsHook(object);
    if (!(isDone && !PRECIOUS_TYPES.includes(object.type) && isOverQuota(error))) throw error;
  }
}

/** The predecessor still holds its IP address and its node ports, and the server would refuse them to another. */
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
