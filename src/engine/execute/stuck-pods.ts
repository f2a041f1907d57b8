import { hasStatus } from '../../cluster/port.ts';
import { isTransient } from '../../cluster/retry.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { placeLive } from '../../kube/placement.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { PODS } from '../monitor/pod-watch.ts';
import { maskedMessageOf } from '../prepare/run-maskers.ts';
import { Deleter } from './deleter.ts';
import type { RunContext } from './run-context.ts';

/**
 * Deletes a StatefulSet's pod that blocks its rolling update, so that it is made again from the present template.
 * Returns false if the pod has changed since it was judged, or the request may succeed later.
 */
export async function deleteStuckPod(context: RunContext, set: KubeObject, live: LiveObject): Promise<boolean> {
  const { requests, prepared, onEvent, signal } = context.services;
  const pod = placeLive(live, set.origin, set);
  const { uid, resourceVersion } = live.metadata;
  const stuck = `${nameOf(pod)}, which is of an abandoned revision and not ready`;
  const note = (message: string): true => {
    if (!signal.aborted) onEvent?.({ type: 'note', object: set, message, at: requests.clients.clock.now() });
    return true;
  };
  try {
    const { objection } = await new Deleter(context).check(pod, 'recreate', live, set);
    if (objection) return note(`left ${stuck}: ${objection}`);
    const address = { type: PODS, namespace: pod.namespace, name: pod.name };
    // The resource version makes the request fail if the pod has become ready meanwhile.
    await requests.send((cluster) => cluster.delete(address, { uid, resourceVersion }), { about: set, brief: true });
    return note(`deleted ${stuck}`);
  } catch (error) {
    if (hasStatus(error, 404, 409) || isTransient(error)) return false;
    return note(`could not delete ${stuck}: ${maskedMessageOf(prepared, error)}`);
  }
}
