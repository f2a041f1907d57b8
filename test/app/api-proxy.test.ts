import { expect, test } from 'vitest';
import { withApiProxy } from '../../src/load/render/helm/api-proxy.ts';

test('the proxy passes on reads of objects and nothing else, and closes', async () => {
  const asked: string[] = [];
  const get = async (path: string) => (asked.push(path), { status: 200, body: '{}' });
  const url = await withApiProxy(get, async (url) => {
    const statusOf = async (target: string, method = 'GET') => (await fetch(target, { method })).status;
    expect(await statusOf(`${url}/api/v1/namespaces/a/secrets/b?watch=true`)).toBe(200);
    expect(await statusOf(`${url}/api/v1/namespaces/a/secrets/b`, 'DELETE')).toBe(403);
    expect(await statusOf(`${url}/logs`)).toBe(403);
    expect(await statusOf(`${url}/api/v1/a%2Fb`)).toBe(403);
    expect(await statusOf(`${new URL(url).origin}/api/v1/secrets`)).toBe(403);
    return url;
  });
  expect(asked).toEqual(['/api/v1/namespaces/a/secrets/b']);
  await expect(fetch(`${url}/version`)).rejects.toThrow();
});
