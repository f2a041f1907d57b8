import { describe, expect, test } from 'vitest';
import { EmbeddedCluster } from '../../src/cluster/embedded/embedded-cluster.ts';
import { VirtualClock } from '../../src/cluster/embedded/virtual-clock.ts';
import { ApiError } from '../../src/cluster/port.ts';
import { sleep } from '../../src/model/clock.ts';
import { runWorkloads } from '../faults/histories/workloads.ts';
import { describeConformance } from './conformance.ts';

const conforming = new EmbeddedCluster(new VirtualClock());
runWorkloads(conforming);
describeConformance(conforming);

async function setUp() {
  const clock = new VirtualClock(Date.UTC(2030, 0, 1));
  const cluster = new EmbeddedCluster(clock);
  const type = await cluster.resolve({ group: '', kind: 'ConfigMap' });
  const at = (name) => ({ type, namespace: 'default', name });
  const put = (name, metadata = {}, data = { a: '1' }) =>
    cluster.apply(at(name), { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, ...metadata }, data });
  const watch = (version) => cluster.watch({ type }, version, new AbortController().signal)[Symbol.asyncIterator]();
  return { clock, cluster, type, at, put, watch };
}

describe('what only the embedded cluster does', () => {
  test('it stamps virtual time, and a later apply of the same is still no write', async () => {
    const { clock, put } = await setUp();
    const first = await put('a');
    await clock.run(sleep(clock, 90_000));
    expect(await put('a')).toEqual(first);
    expect((await put('b')).metadata.creationTimestamp).toBe('2030-01-01T00:01:30Z');
  });

  test('it serves a defined kind, with a status subresource', async () => {
    const { cluster } = await setUp();
    const type = { group: 'a.test', version: 'v1', kind: 'Thing', plural: 'things', namespaced: false, verbs: [] };
    expect(await cluster.resolve(type)).toBeUndefined();
    cluster.define(type);
    expect(await cluster.resolve(type)).toEqual(type);
    const address = { type, namespace: '', name: 'one' };
    await cluster.create(address, { apiVersion: 'a.test/v1', kind: 'Thing', metadata: { name: 'one' } });
    const thing = await cluster.patch(address, { status: { up: true } }, { subresource: 'status' });
    expect(thing).toMatchObject({ metadata: { generation: 1 }, status: { up: true } });
  });

  test('every listener receives changes in order, even when one of them writes', async () => {
    const { cluster, at, put } = await setUp();
    const heard = [];
    cluster.onChange((event, { metadata }) => event === 'ADDED' && cluster.delete(at(metadata.name)));
    cluster.onChange((event) => heard.push(event));
    await put('a');
    expect(heard).toEqual(['ADDED', 'DELETED']);
    expect([...cluster.objects()].map(({ metadata }) => metadata.name)).toEqual(['default', 'kube-system']);
  });

  test('a write that the hook refuses changes nothing', async () => {
    const { cluster, at, put } = await setUp();
    const before = await put('a');
    const requests = [];
    cluster.admit = ({ verb, address, manager }) => {
      requests.push(`${verb} ${address.name} ${manager}`);
      throw new ApiError(500, 'InternalError', 'failed calling webhook');
    };
    const writes = [
      put('a', {}, { a: '2' }),
      cluster.create(at('b'), {}),
      cluster.patch(at('a'), {}, { manager: 'm' }),
      cluster.delete(at('a')),
    ];
    await Promise.all(writes.map((write) => expect(write).rejects.toMatchObject({ status: 500 })));
    expect(requests).toEqual(['apply a tideway', 'create b tideway', 'patch a m', 'delete a tideway']);
    expect(await cluster.get(at('a'))).toEqual(before);
  });

  test('callers share nothing with the store', async () => {
    const { cluster, at, put } = await setUp();
    const data = { a: '1' };
    (await put('a', {}, data)).data.a = 'answer';
    data.a = 'request';
    expect((await cluster.get(at('a'))).data).toEqual({ a: '1' });
  });

  test('dropped watches end, and compacted versions are gone', async () => {
    const { cluster, put, watch } = await setUp();
    const old = (await put('a')).metadata.resourceVersion;
    const waiting = watch(old).next();
    cluster.dropWatches();
    expect((await waiting).done).toBe(true);
    const current = (await put('b')).metadata.resourceVersion;
    cluster.compact();
    await put('c');
    await expect(watch(old).next()).rejects.toMatchObject({ status: 410 });
    expect((await watch(current).next()).value.object.metadata.name).toBe('c');
  });

  test('a closed cluster does not answer', async () => {
    const { cluster, at } = await setUp();
    cluster.close();
    await expect(cluster.get(at('a'))).rejects.toMatchObject({ status: 0 });
  });

  test.each(['Background', 'Foreground'])(
    '%s deletion follows a chain of owners deeper than the stack',
    async (propagation) => {
      const { cluster, type, at, put } = await setUp();
      let owner = await put('link-0');
      for (let index = 1; index < 12_000; index++) {
        const { name, uid } = owner.metadata;
        owner = await put(`link-${index}`, {
          ownerReferences: [{ apiVersion: 'v1', kind: 'ConfigMap', name, uid, blockOwnerDeletion: true }],
        });
      }
      await cluster.delete(at('link-0'), { propagation });
      expect((await cluster.list({ type })).items).toEqual([]);
    },
  );
});
