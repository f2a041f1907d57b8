import { once } from 'node:events';
import { request as plainRequest } from 'node:http';
import { request as secureRequest } from 'node:https';
import { BlockList, connect, isIP, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { setImmediate } from 'node:timers/promises';
import { InputError, messageOf } from '../../model/problem.ts';
import type { KubeconfigEntry } from './kubeconfig.ts';
import { systemRoots } from './system-roots.ts';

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
  if (!/^(https?|socks5h?):/i.test(address)) throw problem('must be an http, https or socks5 proxy');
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
export function tunnel(proxy: URL, server: URL, ca: string | undefined, signal: AbortSignal): Promise<Socket> {
  return proxy.protocol.startsWith('socks')
    ? socksTunnel(proxy, server, signal)
    : httpTunnel(proxy, server, ca, signal);
}

/** The proxy resolves the server's name, under either scheme. */
async function socksTunnel(proxy: URL, server: URL, signal: AbortSignal): Promise<Socket> {
  const { SocksClient } = await import('socks');
  const address = { host: hostOf(proxy), port: Number(proxy.port || 1080) };
  const socket = connect(address).on('error', () => socket.destroy());
  const stop = (): void => void socket.destroy();
  signal.addEventListener('abort', stop);
  try {
    await once(socket, 'connect', { signal });
    await SocksClient.createConnection({
      command: 'connect',
      existing_socket: socket,
      proxy: { ...address, type: 5, userId: unescape(proxy.username), password: unescape(proxy.password) },
      destination: { host: hostOf(server), port: portOf(server) },
    });
    // The library resumes the socket in the next turn, which must come before TLS takes it over.
    return await setImmediate(socket);
  } catch (error) {
    stop();
    // The library's error holds the password, so it is not passed on.
    throw new Error(`the proxy ${proxy.host} failed: ${messageOf(error)}`);
  } finally {
    signal.removeEventListener('abort', stop);
  }
}

function httpTunnel(proxy: URL, server: URL, ca: string | undefined, signal: AbortSignal): Promise<Socket> {
  const target = `${server.hostname}:${portOf(server)}`;
  const login = Buffer.from(unescape(`${proxy.username}:${proxy.password}`)).toString('base64');
  const headers = { host: target, ...(proxy.username && { 'proxy-authorization': `Basic ${login}` }) };
  const request = proxy.protocol === 'https:' ? secureRequest : plainRequest;
  const host = hostOf(proxy);
  // By default Node would expect the proxy's certificate to have the name in the Host header.
  const to = { host, port: portOf(proxy), servername: isIP(host) ? '' : host };
  // kubectl verifies the proxy by the cluster's authority, if there is one.
  const trust = proxy.protocol === 'https:' && {
    ca: [...systemRoots(), ...(ca ? [ca] : [])],
    allowPartialTrustChain: true,
  };
  return new Promise((resolve, reject) => {
    request({ ...to, ...trust, method: 'CONNECT', path: target, headers, agent: false, signal })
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
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === 'https:' ? 443 : 80));
}
