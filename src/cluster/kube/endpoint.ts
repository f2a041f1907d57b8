import { once } from 'node:events';
import { request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import { BlockList, connect as connectTcp, isIP, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { checkServerIdentity, connect as connectTls } from 'node:tls';
import { InputError, messageOf } from '../../model/problem.ts';
import { ApiError } from '../port.ts';
import type { ClientCertificate } from './credentials.ts';
import type { KubeconfigEntry } from './kubeconfig.ts';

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
  const socket = proxy ? await tunnel(proxy, url, signal) : connectTcp({ host, port: portOf(url) });
  // The socket's users have their own error listeners. This one covers the time between them.
  socket.on('error', () => socket.destroy());
  try {
    if (!proxy) await once(socket, 'connect', { signal });
    socket.setNoDelay(true).setKeepAlive(true, 15_000);
    if (url.protocol === 'http:') return socket;
    const name = serverName ?? host;
    const secure = connectTls({
      socket,
      ca,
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

/** The proxy that kubectl would use: `proxy-url`, or else the environment's, which never applies to loopback. */
export function proxyFor(server: URL, cluster: KubeconfigEntry): URL | undefined {
  const stated = cluster.text('proxy-url');
  if (stated) return parseProxy(stated, (fault) => cluster.problem(`proxy-url ${fault}`));
  const upper = server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const variable = [upper, upper.toLowerCase()].find((name) => process.env[name]);
  if (!variable || isExempt(server)) return undefined;
  return parseProxy(process.env[variable]!, (fault) => new InputError(`${variable} ${fault}`));
}

function parseProxy(text: string, problem: (fault: string) => InputError): URL {
  const address = text.includes('://') ? text : `http://${text}`;
  if (!URL.canParse(address)) throw problem('is not a URL');
  if (!/^https?:/i.test(address)) throw problem('must be an http or https proxy; SOCKS is not supported');
  return new URL(address);
}

function isExempt(server: URL): boolean {
  const host = hostOf(server);
  if (host === 'localhost' || host === '::1' || inSubnet(host, '127.0.0.0/8')) return true;
  const entries = (process.env.NO_PROXY || process.env.no_proxy || '').toLowerCase().split(',');
  return entries.some((untrimmed) => {
    const entry = untrimmed.trim();
    if (entry === '*' || entry === host) return true;
    if (entry.includes('/')) return inSubnet(host, entry);
    const name = entry.replace(new RegExp(`:${portOf(server)}$`), '').replace(/^\*\./, '.');
    if (name === server.hostname) return true;
    return name !== '' && !isIP(host) && host.endsWith(name.startsWith('.') ? name : `.${name}`);
  });
}

function inSubnet(host: string, cidr: string): boolean {
  const [network = '', bits = ''] = cidr.split('/');
  const version = isIP(host);
  if (!version || isIP(network) !== version || !/^\d+$/.test(bits)) return false;
  if (Number(bits) > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const subnet = new BlockList();
  subnet.addSubnet(network, Number(bits), family);
  return subnet.check(host, family);
}

/** A socket that leads through the proxy to the server. */
function tunnel(proxy: URL, server: URL, signal: AbortSignal): Promise<Socket> {
  const target = `${server.hostname}:${portOf(server)}`;
  const login = Buffer.from(unescape(`${proxy.username}:${proxy.password}`)).toString('base64');
  const headers = { host: target, ...(proxy.username && { 'proxy-authorization': `Basic ${login}` }) };
  const request = proxy.protocol === 'https:' ? secureRequest : plainRequest;
  const host = hostOf(proxy);
  // By default Node would expect the proxy's certificate to have the name in the Host header.
  const to = { host, port: portOf(proxy), servername: isIP(host) ? '' : host };
  return new Promise((resolve, reject) => {
    request({ ...to, method: 'CONNECT', path: target, headers, agent: false, signal })
      .on('connect', ({ statusCode }, socket) => {
        if (statusCode === 200) return resolve(socket);
        socket.destroy();
        reject(new Error(`the proxy ${proxy.host} answered ${statusCode}`));
      })
      .on('error', (error) => reject(new Error(`the proxy ${proxy.host} failed: ${error.message}`)))
      .end();
  });
}
/** The host as sockets want it: an IPv6 address has no brackets. */
function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

function portOf(url: URL): number {
  return Number(url.port || (url.protocol === 'https:' ? 443 : 80));
}
