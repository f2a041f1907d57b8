import type { Cluster } from '../port.ts';
import { Credentials } from './credentials.ts';
import { endpointOf } from './endpoint.ts';
import { KubeCluster } from './kube-cluster.ts';
import { chooseContext, selfContainedContext, type KubeconfigContext } from './kubeconfig.ts';
import { Transport } from './transport.ts';

/** The cluster that kubectl would talk to. Faults in the kubeconfig show here; the first call opens a connection. */
export async function connect(options: {
  kubeconfig?: string;
  context?: string;
}): Promise<{ cluster: Cluster; namespace: string; context: string }> {
  const context = chooseContext(options);
  return { cluster: await clusterOf(context), namespace: context.namespace, context: context.name };
}

/** The cluster of a kubeconfig that came from a Secret, which `source` names. */
export function connectByText(kubeconfig: string, source: string): Promise<Cluster> {
  return clusterOf(selfContainedContext(kubeconfig, source));
}

async function clusterOf({ cluster, user }: KubeconfigContext): Promise<Cluster> {
  const endpoint = endpointOf(cluster);
  const credentials = new Credentials(user, cluster);
  await credentials.current();
  return new KubeCluster(new Transport(endpoint, credentials));
}
