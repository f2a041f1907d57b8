import type { KubeconfigEntry } from './kubeconfig.ts';
import { proxyFor } from './proxy.ts';

export interface Endpoint {
  /** The URL may have a path, as behind Rancher. */
  readonly url: URL;
  readonly ca?: string;
  readonly serverName?: string;
  readonly insecure: boolean;
  readonly proxy?: URL;
}

export function endpointOf(cluster: KubeconfigEntry): Endpoint {
  const server = cluster.text('server');
  if (!server) throw cluster.problem('server is missing');
  const address = server.includes('://') ? server : `https://${server}`;
  if (!URL.canParse(address) || !/^https?:/i.test(address)) throw cluster.problem('server is not an HTTP(S) URL');
  const url = new URL(address);
  const ca = cluster.content('certificate-authority');
  const insecure = cluster.fields['insecure-skip-tls-verify'] === true;
  if (ca !== undefined && insecure) {
    throw cluster.problem('certificate-authority and insecure-skip-tls-verify exclude each other');
  }
  if (ca !== undefined && !ca.includes('-----BEGIN')) throw cluster.problem('certificate-authority is not PEM');
  return { url, ca, insecure, serverName: cluster.text('tls-server-name'), proxy: proxyFor(url, cluster) };
}
