import type { Cluster } from '../port.ts';
import { Credentials } from './credentials.ts';
import { endpointOf } from './endpoint.ts';
import { KubeCluster } from './kube-cluster.ts';
import { chooseContext } from './kubeconfig.ts';
import { Transport } from './transport.ts';

/** The cluster that kubectl would talk to. Faults in the kubeconfig show here; the first call opens a connection. */
export async function connect(options: {
  kubeconfig?: string;
  context?: string;
}): Promise<{ cluster: Cluster; namespace: string; context: string }> {
  const { name, namespace, cluster, user } = chooseContext(options);
  const endpoint = endpointOf(cluster);
  const credentials = new Credentials(user, cluster);
  await credentials.current();
  return { cluster: new KubeCluster(new Transport(endpoint, credentials)), namespace, context: name };
}
