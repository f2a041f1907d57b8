import type { seeded } from '../../seeded.ts';
import { addressOf, type World } from '../world.ts';

/** Stands for a pod's grace period, which the embedded cluster does not keep. */
const GRACE = 'example.com/grace';

export const isWaiting = (pod: any) => pod.metadata.annotations?.['tideway.dev/start'] === 'waiting';
export const isGated = (pod: any) => pod.spec.schedulingGates?.length > 0;
export const isActive = (pod: any) => !pod.metadata.deletionTimestamp && pod.status?.phase !== 'Failed';
export const holds = (live: any, type: string) =>
  live.status?.conditions?.some((condition) => condition.type === type && condition.status === 'True');

/** A slow scheduler and kubelet: they place, start and stop pods. */
export function runNodes({ clock, cluster }: World, { between }: ReturnType<typeof seeded>): void {
  const latest = new Map<string, any>();
  const step = (pod: any) => {
    const address = addressOf('Pod', pod.metadata.name);
    const patch = (body: any, subresource?: 'status') => cluster.patch(address, body, { manager: 'node', subresource });
    const report = (phase: string, ...types: string[]) =>
      patch({ status: { phase, conditions: types.map((type) => ({ type, status: 'True' })) } }, 'status');
    if (pod.metadata.deletionTimestamp) return patch({ metadata: { finalizers: null } });
    if (!isActive(pod) || isGated(pod) || holds(pod, 'Ready')) return undefined;
    if (holds(pod, 'PodScheduled')) return isWaiting(pod) ? undefined : report('Running', 'PodScheduled', 'Ready');
    return Promise.all([patch({ metadata: { finalizers: [GRACE] } }), report('Pending', 'PodScheduled')]);
  };
  cluster.onChange((event, live) => {
    const { uid } = live.metadata;
    if (live.kind !== 'Pod') return;
    if (event === 'DELETED') return void latest.delete(uid);
    latest.set(uid, live);
    clock.after(between(0, 1000), () => void (latest.get(uid) === live && step(live)));
  });
}
