import { follow } from '../../src/cluster/follow.ts';
import type { Cluster } from '../../src/cluster/port.ts';
import { systemClock } from '../../src/model/clock.ts';

const PODS = { group: '', version: 'v1', kind: 'Pod', plural: 'pods', namespaced: true, verbs: [] };

export type PodFate =
  'ready' | 'succeeded' | 'failed' | 'pending' | { waiting: string; message?: string; restarts?: number };

/** Pods that may restart become Ready, and the others succeed. */
export const healthy = (pod: any): PodFate => (pod.spec.restartPolicy === 'Always' ? 'ready' : 'succeeded');

/** Stands in for a kubelet: it writes the status that `decide` chooses for each pod. `review` has it choose again. */
export async function runPods(cluster: Cluster, namespace: string | undefined, decide = healthy) {
  const stop = new AbortController();
  const pods = new Map<string, { pod: any; written?: string }>();
  const tend = (pod: any) => {
    const known = { ...pods.get(pod.metadata.uid), pod };
    pods.set(pod.metadata.uid, known);
    const fate = decide(pod);
    const hasEnded = ['Succeeded', 'Failed'].includes(pod.status?.phase);
    if (fate === 'pending' || hasEnded || known.written === JSON.stringify(fate)) return;
    known.written = JSON.stringify(fate);
    void writePodStatus(cluster, pod, fate);
  };
  const follower = {
    onList: (items: readonly any[]) => items.forEach(tend),
    onChange: (change: string, pod: any) => (change === 'DELETED' ? pods.delete(pod.metadata.uid) : tend(pod)),
    onError: () => {},
  };
  void follow(cluster, { type: PODS, namespace }, follower, { clock: systemClock, signal: stop.signal });
  return { stop: () => stop.abort(), review: () => pods.forEach(({ pod }) => tend(pod)) };
}

export async function writePodStatus(cluster: Cluster, pod: any, fate: PodFate): Promise<void> {
  if (fate === 'pending') return;
  const address = { type: PODS, namespace: pod.metadata.namespace, name: pod.metadata.name };
  // The pod may be gone by now.
  await cluster
    .patch(address, { status: statusFor(pod, fate) }, { subresource: 'status', manager: 'kubelet' })
    .catch(() => {});
}

function statusFor(pod: any, fate: Exclude<PodFate, 'pending'>) {
  const now = new Date().toISOString().replace(/\.\d+/, '');
  const isReady = fate === 'ready';
  const state =
    typeof fate === 'object'
      ? { waiting: { reason: fate.waiting, message: fate.message } }
      : isReady
        ? { running: { startedAt: now } }
        : { terminated: { exitCode: fate === 'failed' ? 1 : 0, reason: fate === 'failed' ? 'Error' : 'Completed' } };
  const restartCount = typeof fate === 'object' ? (fate.restarts ?? 0) : 0;
  return {
    phase: { ready: 'Running', succeeded: 'Succeeded', failed: 'Failed' }[String(fate)] ?? 'Pending',
    conditions: [{ type: 'Ready', status: isReady ? 'True' : 'False', lastTransitionTime: now }],
    containerStatuses: pod.spec.containers.map(({ name, image }: any) => {
      return { name, image, imageID: '', ready: isReady, restartCount, state };
    }),
  };
}
