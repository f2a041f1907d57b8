import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { ChartRemote } from '../../../src/controllers/synthesis/chart-remote.ts';
import { folderWith, listen } from '../../cluster/kube/mock-server.ts';
import { digestOf, startServer } from '../../load/servers.ts';

afterEach(() => vi.unstubAllEnvs());

const { host, files } = await startServer(['1.0.0', '1.1.0']);

function fetch(source: object, login?: Record<string, string>) {
  const scratch = folderWith({});
  const data = Object.fromEntries(Object.entries(login ?? {}).map(([key, value]) => [key, btoa(value)]));
  const secret = login && { metadata: { name: 'login' }, data };
  return new ChartRemote({ name: 'echo', ...source }, scratch, secret).fetch(join(scratch, 'chart.tgz'));
}

test.each([
  ['a range', '~1.0', '1.0.0'],
  ['no version', undefined, '1.1.0'],
  ['a digest', digestOf(files.get('/v2/oci/echo/manifests/1.0.0')!), '1.0.0'],
])('a registry is asked for %s', async (_, version, found) => {
  expect(await fetch({ repository: `oci://${host}/oci/`, plainHTTP: true, version })).toBe(found);
});

test("a login goes to the repository's host alone, and the controller's own goes nowhere", async () => {
  const seen = [];
  const serve = async (content) => {
    const server = createServer(({ url, headers }, response) => {
      seen.push([url, headers.authorization]);
      response.end(content);
    });
    return `http://127.0.0.1:${(await listen(server)).port}`;
  };
  const entry = {
    name: 'echo',
    version: '1.0.0',
    urls: [`${await serve(files.get('/charts/echo-1.0.0.tgz'))}/echo.tgz`],
  };
  const repository = await serve(JSON.stringify({ apiVersion: 'v1', entries: { echo: [entry] } }));
  const own = { repositories: [{ name: 'repository', url: repository, username: 'controller', password: 'own' }] };
  vi.stubEnv('HELM_REPOSITORY_CONFIG', join(folderWith({ own }), 'own'));
  await fetch({ repository }, { username: 'me', password: 'mine' });
  await fetch({ repository });
  expect(seen).toEqual([
    ['/index.yaml', `Basic ${btoa('me:mine')}`],
    ['/echo.tgz', undefined],
    ['/index.yaml', undefined],
    ['/echo.tgz', undefined],
  ]);
});

test('a failure names its cause', async () => {
  await expect(fetch({ repository: `http://${host}/absent` })).rejects.toThrow(/^helm failed: .*404/);
  expect(() => fetch({ repository: `http://${host}/charts` }, { token: 'x' })).toThrow('Secret login has none of');
});
