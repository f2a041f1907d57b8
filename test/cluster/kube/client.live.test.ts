import { expect, test } from 'vitest';
import { addressOf, auditedWrites, cluster, freshNamespace, plane } from '../../control-plane/live.ts';
import { clientOf } from './mock-server.ts';

const namespace = await freshNamespace('client');
const { type } = await addressOf('v1', 'ConfigMap', namespace, '');
const at = (name) => ({ type, namespace, name });
const configMap = (name, data = {}, labels = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, labels },
  data,
});

test('writes go through while more watches are open than a connection has streams', async () => {
  const { resourceVersion } = await cluster.list({ type, namespace });
  const stop = new AbortController();
  const collection = { type, namespace, fields: { 'metadata.name': 'watched' } };
  const watches = Array.from({ length: 250 }, () =>
    cluster.watch(collection, resourceVersion, AbortSignal.any([stop.signal]))[Symbol.asyncIterator](),
  );
  for (const round of ['first', 'second']) {
    const events = Promise.all(watches.map(nextChange));
    await cluster.apply(at('watched'), configMap('watched', { round }));
    expect((await events).map((event) => event.object.data.round)).toEqual(Array(250).fill(round));
  }
  const ends = Promise.all(watches.map(nextChange));
  stop.abort();
  expect(new Set(await ends)).toEqual(new Set([undefined]));
});

async function nextChange(watch) {
  const { value } = await watch.next();
  return value?.type === 'BOOKMARK' ? nextChange(watch) : value;
}

test('a list of several pages arrives whole, in full or as metadata', async () => {
  const names = Array.from({ length: 520 }, (_, index) => `page-${String(index).padStart(3, '0')}`);
  await Promise.all(names.map((name) => cluster.apply(at(name), configMap(name, { a: 'b' }, { paged: 'yes' }))));
  const collection = { type, namespace, labels: { paged: 'yes' } };
  const full = await cluster.list(collection);
  expect(full.items.map((item) => item.metadata.name)).toEqual(names);
  expect(full.items[519]).toMatchObject({ apiVersion: 'v1', kind: 'ConfigMap', data: { a: 'b' } });
  const bare = await cluster.list({ ...collection, metadataOnly: true });
  expect(bare.items).toEqual(full.items.map(({ apiVersion, kind, metadata }) => ({ apiVersion, kind, metadata })));
});

test('text survives an apply, although the server reads it as YAML', async () => {
  const data = { odd: 'a\u007f \u0085 \u009f \u2028 \ufeff \uffff \0 é 🌊', large: '🌊é'.repeat(120_000) };
  await cluster.apply(at('text'), configMap('text', data));
  expect((await cluster.get(at('text'))).data).toEqual(data);
});

test('integers beyond 2^53 keep their digits', async () => {
  const address = await addressOf('v1', 'Pod', namespace, 'exact');
  const spec = { terminationGracePeriodSeconds: 9007199254740993n, containers: [{ name: 'a', image: 'a' }] };
  const pod = await cluster.apply(address, { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'exact' }, spec });
  expect(pod.spec.terminationGracePeriodSeconds).toBe(9007199254740993n);
  // It is on no node, so it goes at once, though the answer bears a deletion timestamp.
  expect(await cluster.delete(address)).toBeUndefined();
  expect(await cluster.get(address)).toBeUndefined();
});

test('names are encoded in paths and escaped in selectors', async () => {
  const name = 'system:a b?c#d,e=f+é';
  const address = await addressOf('rbac.authorization.k8s.io/v1', 'Role', namespace, name);
  await cluster.apply(address, { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'Role', metadata: { name } });
  const { items } = await cluster.list({ type: address.type, namespace, fields: { 'metadata.name': name } });
  expect(items.map((item) => item.metadata.name)).toEqual([name]);
});

test.each(['', '..', 'kept/status'])('the name %j cannot stand for other objects', async (name) => {
  await cluster.apply(at('kept'), configMap('kept'));
  await expect(cluster.delete(at(name))).rejects.toMatchObject({ status: 400 });
  expect(await cluster.get(at('kept'))).toBeDefined();
});

test('a refusal carries the reason and causes of its Status', async () => {
  await expect(cluster.apply(at('bad'), configMap('bad', { 'no spaces': '' }))).rejects.toMatchObject({
    status: 422,
    reason: 'Invalid',
    causes: [{ reason: 'FieldValueInvalid', field: 'data[no spaces]' }],
  });
});

test('an apply names the tool and asks for strict validation', async () => {
  await cluster.apply(at('audited'), configMap('audited'));
  await expect
    .poll(() => auditedWrites().find((write) => write.namespace === namespace && write.name === 'audited'))
    .toMatchObject({ userAgent: 'tideway', uri: expect.stringContaining('fieldValidation=Strict') });
});

const server = { server: plane.server, 'certificate-authority-data': btoa(plane.ca) };

test('a refusal that comes before the body is sent is still reported', async () => {
  const huge = configMap('huge', { a: 'a'.repeat(8 << 20) });
  await expect(cluster.apply(at('huge'), huge)).rejects.toMatchObject({ status: 413 });
  const stranger = await clientOf(server, { token: 'wrong' });
  await expect(stranger.apply(at('huge'), huge)).rejects.toMatchObject({ status: 401 });
});

test("the server sees the identity that the kubeconfig's user acts as", async () => {
  const extra = { 'shop.test/role': ['clerk', 'cook'] };
  const user = { token: plane.token, as: 'zoë', 'as-uid': '7', 'as-groups': ['a', 'b'], 'as-user-extra': extra };
  const review = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  const client = await clientOf(server, user);
  const { status } = await client.create(await addressOf(review.apiVersion, review.kind, '', ''), review);
  expect(status.userInfo).toEqual({ username: 'zoë', uid: '7', groups: ['a', 'b', 'system:authenticated'], extra });
});
