// A watch or a timer that outlives its run keeps the process from exiting after it has printed its result.
import { expect, test } from 'vitest';
import type { Cluster } from '../../src/cluster/port.ts';
import { applyStack, deleteStack, type OperationOptions } from '../../src/engine/operations.ts';
import { sleep, type Clock } from '../../src/model/clock.ts';
import { configMap, deployment, GATED, job, READY } from './objects.ts';
import { desiredOf, ID, Rig } from './rig.ts';

const LATENCY = 100;

/** A slow view of the rig's cluster, which knows the watches and timers that are open. */
function tracked({ cluster: real, clock: time }: Rig) {
  const open = new Set<{ what: string }>();
  const clock: Clock = {
    now: () => time.now(),
    after(milliseconds, callback) {
      const timer = { what: `a timer of ${milliseconds} ms` };
      const cancel = time.after(milliseconds, () => (open.delete(timer), callback()));
      open.add(timer);
      return () => (open.delete(timer), cancel());
    },
  };
  const slow = ['get', 'list', 'apply', 'create', 'patch', 'delete'].map((verb) => [
    verb,
    (...args: unknown[]) => sleep(time, LATENCY).then(() => real[verb](...args)),
  ]);
  const cluster: Cluster = {
    ...Object.fromEntries(slow),
    resolve: (kind) => real.resolve(kind),
    discover: () => real.discover(),
    async *watch(collection, version, signal) {
      const watch = {
        what: `a watch of ${collection.metadataOnly ? 'the metadata of ' : ''}${collection.type.plural}`,
      };
      open.add(watch);
      try {
        yield* real.watch(collection, version, signal);
      } finally {
        open.delete(watch);
      }
    },
  };
  return { site: { cluster, clock, rules: [] }, open: () => [...open].map(({ what }) => what) };
}

type Operate = (site: Rig['site'] | ReturnType<typeof tracked>['site'], options: OperationOptions) => Promise<any>;

const applying =
  (objects: unknown[]): Operate =>
  (site, options) =>
    applyStack(site, { id: ID, desired: desiredOf(objects) }, options);

function held(data: string) {
  const annotations = { 'tideway.dev/recreate': 'true', 'tideway.dev/release-finalizers': 'example.com/hold after 1h' };
  const { metadata, ...rest } = configMap('held', annotations, { data });
  return { ...rest, immutable: true, metadata: { ...metadata, finalizers: ['example.com/hold'] } };
}

const SCENES: [name: string, installed: unknown[], operate: Operate, ending: string][] = [
  ['an install that gets ready', [], applying([configMap('plain'), deployment('web', READY)]), 'ready'],
  ['an install that waits', [], applying([deployment('web'), job('task'), configMap('slow', GATED)]), 'timeout'],
  ['an update that replaces a held object', [held('old')], applying([held('new')]), 'timeout'],
  ['a teardown', [held('old'), deployment('web', READY)], (site, options) => deleteStack(site, ID, options), 'timeout'],
];

test.each(SCENES)('no watch or timer outlives %s, whenever it is stopped', async (_, installed, operate, ending) => {
  const moments = Array.from({ length: 30 }, (_, step) => (step + 0.5) * LATENCY);
  for (const stopAfter of [...moments, undefined]) {
    const rig = new Rig();
    if (installed.length > 0) await rig.apply(installed);
    const { site, open } = tracked(rig);
    const stop = new AbortController();
    if (stopAfter) rig.later(stopAfter, () => stop.abort(new Error('Interrupted.')));
    const options = { holder: 'test', timeout: 10_000, failEarly: true, signal: stop.signal };
    const outcome = await rig.clock.run(operate(site, options).catch((error) => ({ result: error.message })));
    expect(stopAfter ? [ending, 'interrupted', expect.stringMatching(/Interrupted|stopped/)] : [ending]).toContainEqual(
      outcome.result,
    );
    // The answers that were on their way must start nothing either.
    await rig.clock.run(sleep(rig.clock, 3 * LATENCY));
    expect(open(), `stopped after ${stopAfter} ms`).toEqual([]);
  }
});

test('pods are watched once their controller has seen the spec, and a deletion by its metadata', async () => {
  const rig = new Rig();
  const { site, open } = tracked(rig);
  const seen: string[][] = [];
  const look = () => seen.push(open().filter((what) => what.includes('watch')));
  const options = { holder: 'test', timeout: 10_000, failEarly: true };
  const observe = { status: { observedGeneration: 1 } };
  rig.later(4000, look);
  rig.later(5000, () => rig.cluster.patch(rig.address('Deployment', 'web'), observe, { subresource: 'status' }));
  rig.later(7000, look);
  await rig.clock.run(applying([deployment('web'), held('old')])(site, options));
  rig.later(7000, look);
  await rig.clock.run(deleteStack(site, ID, options));
  expect(seen.slice(0, 2)).toEqual([['a watch of deployments'], ['a watch of deployments', 'a watch of pods']]);
  expect(seen[2]).toContain('a watch of the metadata of configmaps');
});
