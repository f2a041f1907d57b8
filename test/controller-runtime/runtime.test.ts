import { describe, expect, it } from 'vitest';
import { EmbeddedCluster } from '../../src/cluster/embedded/embedded-cluster.ts';
import { VirtualClock } from '../../src/cluster/embedded/virtual-clock.ts';
import { Informer } from '../../src/cluster/informer.ts';
import { ApiError } from '../../src/cluster/port.ts';
import { runAsLeader } from '../../src/controller-runtime/leader-election.ts';
import { jsonLog } from '../../src/controller-runtime/log.ts';
import { Metrics } from '../../src/controller-runtime/metrics.ts';
import { withTransitionTimes } from '../../src/controller-runtime/object-writes.ts';
import { knownType } from '../../src/controller-runtime/resource-types.ts';
import { createRuntime, type Runtime } from '../../src/controller-runtime/runtime.ts';
import { shardName } from '../../src/controller-runtime/shard.ts';
import { sleep } from '../../src/model/clock.ts';

const MAPS = knownType('v1', 'ConfigMap');
const LEASE = { type: knownType('coordination.k8s.io/v1', 'Lease'), namespace: 'default', name: 'tideway-controller' };
const at = (name: string, namespace = 'default') => ({ type: MAPS, namespace, name });
const map = (name: string, labels = {}) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, labels } });

function world(shard = { namespaces: [], labels: {} }) {
  const clock = new VirtualClock();
  const cluster = new EmbeddedCluster(clock);
  const logs: object[] = [];
  const log = jsonLog(clock, 'info', (line) => logs.push(JSON.parse(line)));
  const surroundings = { cluster, clock, log, shard, random: () => 0, metrics: new Metrics() };
  const stop = new AbortController();
  const pass = (time: number) => clock.run(sleep(clock, time));
  return { ...surroundings, surroundings, logs, stop, pass, runtime: () => createRuntime(surroundings, stop.signal) };
}

describe('a queue', () => {
  it('runs a key once for many additions, never twice at a time, and again if it was added meanwhile', async () => {
    const { runtime, clock, pass } = world();
    const [start, runs] = [clock.now(), [] as string[]];
    const queue = runtime().queue('q', 2, (key) => (runs.push(`${key}@${clock.now() - start}`), sleep(clock, 100)));
    for (const key of 'aabac') queue.add(key);
    await pass(50);
    queue.add('a');
    await pass(1000);
    expect(runs).toEqual(['a@0', 'b@0', 'c@100', 'a@100']);
  });

  it('retries with growing pauses, as long as the server asks, and logs no conflict', async () => {
    const { runtime, clock, pass, logs } = world();
    const errors = [
      new Error('one'),
      new ApiError(409, 'Conflict', 'two'),
      new ApiError(429, '', 'three', { retryAfterMs: 5000 }),
    ];
    const [start, runs] = [clock.now(), [] as number[]];
    runtime()
      .queue('q', 1, async () => {
        if (runs.push(clock.now() - start) <= errors.length) throw errors[runs.length - 1];
      })
      .add('a');
    await pass(60_000);
    expect(runs).toEqual([0, 20, 60, 5060]);
    expect(logs).toMatchObject([{ level: 'error', key: 'a', error: 'one' }, { error: 'three' }]);
  });

  it('keeps the earliest of several delays, and starts nothing after the signal', async () => {
    const { runtime, pass, stop } = world();
    const runs: string[] = [];
    const queue = runtime().queue('q', 1, async (key) => void runs.push(key));
    for (const delay of [900, 100, 500]) queue.addAfter('a', delay);
    queue.addAfter('b', 2000);
    await pass(101);
    expect(runs).toEqual(['a']);
    await pass(1000);
    stop.abort();
    queue.add('c');
    await pass(5000);
    expect(runs).toEqual(['a']);
  });
});

describe('an informer', () => {
  const version = (resourceVersion: number, uid = 'one') => ({
    ...map('a'),
    metadata: { namespace: 'default', name: 'a', uid, resourceVersion: String(resourceVersion) },
  });
  function fed() {
    const informer = new Informer(MAPS);
    const feed = informer.follower('');
    feed.onList([], '5');
    return { informer, feed, seen: () => informer.get('default', 'a')?.metadata.resourceVersion };
  }

  it('shows a write at once, and never steps back from it', () => {
    const { informer, feed, seen } = fed();
    informer.wrote(version(10));
    feed.onChange('ADDED', version(9));
    expect(seen()).toBe('10');
    feed.onList([], '8');
    expect(seen()).toBe('10');
  });

  it('does not bring back what is deleted, whichever event or response comes late', () => {
    const { informer, feed, seen } = fed();
    feed.onChange('ADDED', version(6));
    informer.deleted(version(6));
    feed.onChange('MODIFIED', version(7));
    expect(seen()).toBeUndefined();
    feed.onChange('DELETED', version(8));
    informer.wrote(version(7));
    expect(seen()).toBeUndefined();
  });

  it('keeps a successor when the deletion of an earlier object of that name arrives', () => {
    const { informer, feed, seen } = fed();
    feed.onChange('ADDED', version(6));
    informer.wrote(version(9, 'two'));
    feed.onChange('DELETED', version(8));
    expect(seen()).toBe('9');
  });

  it('ignores the events that a new connection repeats', () => {
    const { feed, seen } = fed();
    feed.onChange('ADDED', version(6));
    feed.onChange('DELETED', version(7));
    feed.onChange('ADDED', version(6));
    expect(seen()).toBeUndefined();
    feed.onChange('ADDED', version(8));
    feed.onChange('DELETED', version(7));
    expect(seen()).toBe('8');
  });

  it('tells subscribers of a refusal once, and cannot say what is absent until it has recovered', () => {
    const { informer, feed } = fed();
    let calls = 0;
    informer.subscribe('default', 'a', () => calls++);
    for (const status of [503, 403, 403]) feed.onError(new ApiError(status, '', String(status)));
    expect([calls, informer.lacks('default', 'a')]).toEqual([1, false]);
    feed.onList([], '6');
    expect([calls, informer.lacks('default', 'a')]).toEqual([2, true]);
  });

  it("holds only the shard's objects, and catches up, index and all, after its watch has expired", async () => {
    const { runtime, cluster, clock, pass } = world({ namespaces: ['default'], labels: {} });
    const put = (name: string, labels: object, namespace?: string) =>
      cluster.apply(at(name, namespace), map(name, labels));
    await put('gone', { mine: 'yes', colour: 'red' });
    await put('unlabelled', {});
    await put('elsewhere', { mine: 'yes' }, 'kube-system');
    const informer = await clock.run(runtime().watch(MAPS, { mine: 'yes' }));
    const coloured = informer.index(({ metadata }) => [metadata.labels!.colour!]);
    expect([informer.size, coloured('red').length]).toEqual([1, 1]);

    await pass(10);
    cluster.dropWatches();
    await cluster.delete(at('gone'));
    await put('new', { mine: 'yes', colour: 'blue' });
    cluster.compact();
    await pass(1000);
    expect([informer.size, coloured('red').length, coloured('blue')[0]?.metadata.name]).toEqual([1, 0, 'new']);
  });
});

describe('a term as leader', () => {
  function leading(
    { surroundings, stop, clock }: ReturnType<typeof world>,
    work: (runtime: Runtime) => Promise<unknown>,
  ) {
    const roles: string[] = [];
    const start = async (runtime: Runtime) => runtime.queue('q', 1, async () => void (await work(runtime))).add('key');
    const term = {
      election: { namespace: 'default', holder: 'me' },
      start,
      onRole: (role: string) => roles.push(role),
    };
    const ended = runAsLeader(surroundings, term, stop.signal);
    ended.catch(() => {});
    return { roles, end: () => clock.run(ended) };
  }
  const holder = async ({ cluster }) => (await cluster.get(LEASE)).spec.holderIdentity;

  it('frees the Lease only when its last reconciler has ended, and refuses writes from the signal on', async () => {
    const w = world();
    const { roles, end } = leading(w, (runtime) =>
      sleep(w.clock, 3000).then(() => runtime.cluster.apply(at('late'), map('late'))),
    );
    await w.pass(1000);
    w.stop.abort();
    await w.pass(1000);
    expect(await holder(w)).toBe('me');
    await end();
    expect([await holder(w), await w.cluster.get(at('late'))]).toEqual([undefined, undefined]);
    expect(roles).toEqual(['starting', 'leader', 'stopping']);
  });

  it('keeps the Lease until a write that no reconciler awaits has landed', async () => {
    const w = world();
    const slow = { ...w.cluster, apply: () => sleep(w.clock, 3000) } as any;
    const { end } = leading(w, async (runtime) => void runtime.guard(slow).apply(at('slow'), map('slow')));
    await w.pass(1000);
    w.stop.abort();
    await w.pass(1000);
    expect(await holder(w)).toBe('me');
    await end();
    expect(await holder(w)).toBeUndefined();
  });

  it('leaves the Lease to lapse if a reconciler hangs', async () => {
    const w = world();
    const { end } = leading(w, () => new Promise(() => {}));
    await w.pass(1000);
    w.stop.abort();
    await end();
    expect(await holder(w)).toBe('me');
    await w.pass(10_000);
    const { resourceVersion } = (await w.cluster.get(LEASE))!.metadata;
    await w.pass(10_000);
    expect((await w.cluster.get(LEASE))!.metadata.resourceVersion).toBe(resourceVersion);
  });

  it.each([
    ['as it takes the Lease', 0],
    ['as it renews the Lease', 1],
  ])('outlasts an API server that stalls %s, and writes only once the Lease is renewed', async (_, stalled) => {
    const w = world();
    const [start, writes] = [w.clock.now(), [] as string[]];
    let leaseWrites = 0;
    const slowly =
      (send) =>
      async (address, ...rest) => {
        const answer = await send(address, ...rest);
        if (address.type.kind === 'Lease' && leaseWrites++ === stalled) await sleep(w.clock, 15_000);
        return answer;
      };
    w.cluster.create = slowly(w.cluster.create.bind(w.cluster));
    w.cluster.patch = slowly(w.cluster.patch.bind(w.cluster));
    const { roles, end } = leading(w, async (runtime) => {
      await sleep(w.clock, Math.max(0, start + 10_000 - w.clock.now()));
      await runtime.cluster.apply(at('work'), map('work'));
      writes.push(`after ${leaseWrites > stalled + 1 ? 'a' : 'no'} further renewal`);
    });
    await w.pass(60_000);
    expect([roles.at(-1), writes]).toEqual(['leader', ['after a further renewal']]);
    expect(w.logs).not.toContainEqual(expect.objectContaining({ level: 'error' }));
    w.stop.abort();
    await end();
  });

  it('ends with an error when the Lease is taken', async () => {
    const w = world();
    const { end } = leading(w, async () => {});
    await w.pass(1000);
    await w.cluster.patch(LEASE, { spec: { holderIdentity: 'rival' } });
    await expect(end()).rejects.toThrow('was taken over');
  });
});

it('writes an Event once, and only so many for one reason', async () => {
  const { runtime, cluster, pass } = world();
  const [{ events }, object] = [runtime(), await cluster.apply(at('a'), map('a'))];
  const written = async () => (await pass(1), (await cluster.list({ type: knownType('v1', 'Event') })).items.length);
  for (let i = 0; i < 5; i++) events.record(object, 'Warning', 'Trouble', 'the same');
  expect(await written()).toBe(1);
  for (let i = 0; i < 100; i++) events.record(object, 'Warning', 'Trouble', `number ${i}`);
  expect(await written()).toBe(20);
  await pass(600_000);
  events.record(object, 'Warning', 'Trouble', 'the same');
  expect(await written()).toBe(21);
});

it("keeps a condition's time until its status changes", () => {
  const object = {
    metadata: { generation: 2 },
    status: { conditions: [{ type: 'Ready', status: 'True', lastTransitionTime: 'then' }] },
  };
  const time = (status) =>
    withTransitionTimes(object, [{ type: 'Ready', status, reason: 'New', message: '' }], 1500)[0]!.lastTransitionTime;
  expect([time('True'), time('False')]).toEqual(['then', '1970-01-01T00:00:01Z']);
});

it('names a shard by what it serves, in whatever order that is given', () => {
  const name = (...namespaces: string[]) => shardName({ namespaces, labels: {} });
  expect(name('a', 'b')).toBe(name('b', 'a'));
  expect(new Set([name(), name('a'), name('a', 'b'), shardName({ namespaces: ['a'], labels: { x: 'y' } })]).size).toBe(
    4,
  );
});
