// Random histories on a real control plane. Each has namespaces and API groups of its own, so many can run at once.
import { randomBytes } from 'node:crypto';
import { connect } from '../../src/cluster/kube/connect.ts';
import type { Cluster } from '../../src/cluster/port.ts';
import { systemClock } from '../../src/model/clock.ts';
import { runPods } from '../control-plane/kubelet.ts';
import { crdOf, FAILING_IMAGE, namesFor, VERSION_SETS } from './items.ts';
import { play } from './play.ts';
import { addressOf } from './snapshot.ts';

export async function simulate(seed: number, trace: ((line: string) => void) | undefined, kubeconfig: string) {
  const home = `h${seed}-${randomBytes(3).toString('hex')}`;
  const { cluster } = await connect({ kubeconfig });
  const kubelets = await Promise.all([home, namesFor(home).data].map((name) => runPods(cluster, name, fateOf)));
  const connectClient = async () => {
    const client = (await connect({ kubeconfig })).cluster;
    return { cluster: client, clock: systemClock, stop: () => client.close() };
  };
  try {
    return await play({ cluster, clock: systemClock, home, kubeconfig, connect: connectClient }, seed, trace);
  } finally {
    for (const kubelet of kubelets) kubelet.stop();
    await removeClusterScoped(cluster, home).finally(() => cluster.close());
  }
}

function fateOf({ spec }: any) {
  if (spec.restartPolicy === 'Always') return 'ready';
  return spec.containers[0].image === FAILING_IMAGE ? 'failed' : 'succeeded';
}

/** These would slow every later history down. The namespaces cost less to leave than to delete. */
async function removeClusterScoped(cluster: Cluster, home: string): Promise<void> {
  const { widgets, gadgets } = namesFor(home);
  const crds = [crdOf(widgets, 'Widget', VERSION_SETS[0]), crdOf(gadgets, 'Gadget', VERSION_SETS[0])];
  const type = await cluster.resolve({ group: 'admissionregistration.k8s.io', kind: 'ValidatingWebhookConfiguration' });
  const webhooks = (await cluster.list({ type: type! })).items.filter(({ metadata }) => metadata.name.startsWith(home));
  await Promise.all([...crds, ...webhooks].map((object) => cluster.delete(addressOf(object))));
}
