import { once } from 'node:events';
import { connect as connectTcp, isIP, type Socket } from 'node:net';
import { checkServerIdentity, connect as connectTls } from 'node:tls';
import { messageOf } from '../../model/problem.ts';
import { ApiError } from '../port.ts';
import type { KubeconfigEntry } from './kubeconfig.ts';
import { hostOf, portOf, proxyFor, tunnel } from './proxy.ts';
import { systemRoots } from './system-roots.ts';

export interface ClientCertificate {
  readonly cert?: string;
  readonly key?: string;
}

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

/** Opens a socket to the server, with TLS established if the URL asks for it. */
export async function dial(
  { url, proxy, ca, serverName, insecure }: Endpoint,
  { cert, key }: ClientCertificate,
  protocols: string[],
  signal: AbortSignal,
): Promise<Socket> {
  signal.throwIfAborted();
  const host = hostOf(url);
  const socket = proxy ? await tunnel(proxy, url, ca, signal) : connectTcp({ host, port: portOf(url) });
  // The socket's users have their own error listeners. This one covers the time between them.
  socket.on('error', () => socket.destroy());
  try {
    if (!proxy) await once(socket, 'connect', { signal });
    socket.setNoDelay(true).setKeepAlive(true, 15_000);
    if (url.protocol === 'http:') return socket;
    const name = serverName ?? host;
    const secure = connectTls({
      socket,
      ca: ca ?? (insecure ? undefined : systemRoots()),
      // As in Go, any trusted certificate ends a chain: an intermediate, or the server's own.
      allowPartialTrustChain: true,
      cert,
      key,
      ALPNProtocols: protocols,
      rejectUnauthorized: !insecure,
      // SNI cannot carry an address.
      servername: isIP(name) ? undefined : name,
      checkServerIdentity: (_, certificate) => checkServerIdentity(name, certificate),
    });
    secure.on('error', () => secure.destroy());
    await once(secure, 'secureConnect', { signal }).catch((error: unknown) => {
      secure.destroy();
      if (!secure.authorizationError) throw error;
      throw new ApiError(0, 'Untrusted', `The certificate of ${url.origin} is not trusted: ${messageOf(error)}`);
    });
    return secure;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}
