// Random histories on a real control plane. Each has namespaces and API groups of its own, so many can run at once.
import { randomBytes } from 'node:crypto';
import { Credentials } from '../../src/cluster/kube/credentials.ts';
import { endpointOf } from '../../src/cluster/kube/endpoint.ts';
import { KubeCluster } from '../../src/cluster/kube/kube-cluster.ts';
import { chooseContext } from '../../src/cluster/kube/kubeconfig.ts';
import { Transport, type Channel } from '../../src/cluster/kube/transport.ts';
import type { Cluster } from '../../src/cluster/port.ts';
import { systemClock } from '../../src/model/clock.ts';
import { runPods } from '../control-plane/kubelet.ts';
import { withFewerApis } from './fewer-apis.ts';
import { crdOf, FAILING_IMAGE, namesFor, VERSION_SETS } from './items.ts';
import { play } from './play.ts';
import { addressOf } from './snapshot.ts';

export async function simulate(seed: number, trace: ((line: string) => void) | undefined, kubeconfig: string) {
  const home = `h${seed}-${randomBytes(3).toString('hex')}`;
  const context = chooseContext({ kubeconfig });
  const transport = new Transport(endpointOf(context.cluster), new Credentials(context.user, context.cluster));
  const cluster = new KubeCluster(transport);
  const kubelets = await Promise.all([home, namesFor(home).data].map((name) => runPods(cluster, name, fateOf)));
  const connectClient = async () => {
    const { channel, stop } = borrowed(transport);
    const seesAll = seed % 20 === 19;
    const client = new KubeCluster(seesAll ? channel : withFewerApis(channel, namesFor(home)));
    return { cluster: client, clock: systemClock, stop };
  };
  try {
    return await play({ cluster, clock: systemClock, home, kubeconfig, connect: connectClient }, seed, trace);
  } finally {
    for (const kubelet of kubelets) kubelet.stop();
    await removeClusterScoped(cluster, home).finally(() => cluster.close());
  }
}

/** A command borrows its history's connections, since a handshake costs more than most runs. */
function borrowed(transport: Transport): { channel: Channel; stop: () => void } {
  const exited = new AbortController();
  const channel: Channel = {
    call: (call) => (exited.signal.aborted ? new Promise(() => {}) : transport.call(call)),
    stream: (call, signal) => transport.stream(call, AbortSignal.any([signal, exited.signal])),
    dialOut: (call, signal) => transport.dialOut(call, signal),
    close: () => {},
  };
  return { channel, stop: () => exited.abort() };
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
