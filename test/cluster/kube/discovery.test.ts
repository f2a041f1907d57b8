import { expect, test } from 'vitest';
import { clientOf, mockServer } from './mock-server.ts';

const group = (name, preferred, ...versions) => ({
  name,
  preferredVersion: { version: preferred },
  versions: versions.map((version) => ({ version })),
});
const kinds = (...names) => ({ resources: names.map((kind) => ({ kind, name: `${kind.toLowerCase()}s` })) });
const [shop, dead] = [group('shop.test', 'v2', 'v1', 'v2'), group('dead.test', 'v1', 'v1')];
const DOCUMENTS = {
  '/api/v1': { resources: [{ kind: 'Scale', name: 'replicationcontrollers/scale' }] },
  '/apis': { groups: [shop, dead] },
  '/apis/shop.test': shop,
  '/apis/shop.test/v1': kinds('Cart', 'Coupon'),
  '/apis/shop.test/v2': kinds('Cart'),
  '/apis/dead.test': dead,
};

async function serve() {
  const asked = [];
  const { cluster } = await mockServer(({ url }, response) => {
    asked.push(url);
    if (DOCUMENTS[url]) response.end(JSON.stringify(DOCUMENTS[url]));
    else response.writeHead(url === '/apis/dead.test/v1' ? 503 : 404).end();
  });
  return { asked, client: await clientOf(cluster) };
}

test('a kind is found in its preferred version, or in the next that has it', async () => {
  const { client } = await serve();
  const types = [
    { kind: 'Cart', version: 'v2' },
    { kind: 'Coupon', version: 'v1' },
  ];
  expect(await client.discover()).toMatchObject({ types, unavailable: ['dead.test/v1'] });
  expect(await Promise.all(types.map(({ kind }) => client.resolve({ group: 'shop.test', kind })))).toMatchObject(types);
});

test('a group that does not answer is an error, and one that is not served is a miss', async () => {
  const { client } = await serve();
  await expect(client.resolve({ group: 'dead.test', kind: 'Cart' })).rejects.toMatchObject({ status: 503 });
  expect(await client.resolve({ group: 'absent.test', kind: 'Cart' })).toBeUndefined();
});

test('callers share one search for a hit, and a miss is asked again', async () => {
  const { client, asked } = await serve();
  const resolve = (kind) => client.resolve({ group: 'shop.test', version: 'v2', kind });
  await Promise.all(Array.from({ length: 20 }, () => resolve('Cart')));
  await resolve('Cart');
  expect(asked).toHaveLength(1);
  await resolve('Coupon');
  await resolve('Coupon');
  expect(asked).toHaveLength(3);
});
