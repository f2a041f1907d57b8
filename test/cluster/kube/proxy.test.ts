import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect, createServer as createTcpServer } from 'node:net';
import { afterEach, expect, test, vi } from 'vitest';
import { proxyFor } from '../../../src/cluster/kube/proxy.ts';
import { KubeconfigEntry } from '../../../src/cluster/kube/kubeconfig.ts';
import { address, clientOf, listen, mockServer } from './mock-server.ts';

afterEach(() => vi.unstubAllEnvs());

test('proxy-url is tunnelled through, with its login', async () => {
  const { cluster, port } = await mockServer();
  const targets = [];
  const proxy = await listen(
    createServer().on('connect', ({ url, headers }, caller) => {
      if (headers['proxy-authorization'] !== `Basic ${btoa('me:p@ss')}`) return caller.end('HTTP/1.1 407 No\r\n\r\n');
      targets.push(url);
      caller.write('HTTP/1.1 200 OK\r\n\r\n');
      const backend = connect(port, '127.0.0.1').on('error', () => caller.destroy());
      caller.pipe(backend).pipe(caller);
    }),
  );
  const through = (login) => clientOf({ ...cluster, 'proxy-url': `http://${login}@127.0.0.1:${proxy.port}` });
  expect((await (await through('me:p%40ss')).get(address)).httpVersion).toBe('2.0');
  expect(targets).toEqual([`127.0.0.1:${port}`]);
  await expect((await through('me:wrong')).get(address)).rejects.toThrow(`proxy 127.0.0.1:${proxy.port} answered 407`);
});

test.each([false, true])('a SOCKS5 proxy takes the login, and resolves the name (HTTP/1.1: %s)', async (http1) => {
  const { cluster, port } = await mockServer(undefined, { http1 });
  const targets = new Set();
  const proxy = await listen(
    createTcpServer(async (caller) => {
      const next = async () => (await once(caller, 'data'))[0];
      await next();
      caller.write(Buffer.of(5, 2));
      if ((await next()).toString() !== '\x01\x02me\x04p@ss') return caller.end(Buffer.of(1, 1));
      caller.write(Buffer.of(1, 0));
      const request = await next();
      targets.add(`${request.subarray(5, -2)}:${request.readUInt16BE(request.length - 2)}`);
      caller.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
      caller.pipe(connect(port, '127.0.0.1').on('error', () => caller.destroy())).pipe(caller);
    }),
  );
  const through = (login) =>
    clientOf({ ...cluster, server: 'https://api.test:6443', 'proxy-url': `socks5://${login}@127.0.0.1:${proxy.port}` });
  expect((await (await through('me:p%40ss')).get(address)).httpVersion).toBe(http1 ? '1.1' : '2.0');
  expect([...targets]).toEqual(['api.test:6443']);
  await expect((await through('me:hunter2')).get(address)).rejects.toThrow(/failed: Socks5 Authentication failed$/);
});

test.each([
  ['api.corp.test', 'other.test', true],
  ['api.corp.test', 'other.test, corp.test', false],
  ['api.corp.test', 'orp.test', true],
  ['corp.test', '.corp.test', true],
  ['api.corp.test', '*.corp.test', false],
  ['api.corp.test:6443', 'api.corp.test:6443', false],
  ['api.corp.test:6443', 'api.corp.test:443', true],
  ['api.corp.test', '*', false],
  ['192.0.2.7', '192.0.2.0/24', false],
  ['192.0.2.7', '192.0.2.0/30', true],
  ['127.0.0.1', 'other.test', false],
])('HTTPS_PROXY applies to %s with NO_PROXY=%s: %s', (host, exempt, applies) => {
  vi.stubEnv('HTTPS_PROXY', 'proxy.test:3128');
  vi.stubEnv('NO_PROXY', exempt);
  const proxy = proxyFor(new URL(`https://${host}`), new KubeconfigEntry('', '', {}));
  expect(proxy?.href).toBe(applies ? 'http://proxy.test:3128/' : undefined);
});
