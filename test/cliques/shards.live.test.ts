import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { startCliques } from '../../src/cliques/controller/controller.ts';
import type { Cluster } from '../../src/cluster/port.ts';
import { withWriteGuard } from '../../src/controller-runtime/guarded-cluster.ts';
import { jsonLog } from '../../src/controller-runtime/log.ts';
import { Metrics } from '../../src/controller-runtime/metrics.ts';
import { createRuntime } from '../../src/controller-runtime/runtime.ts';
import { SHARD_LABEL, shardName } from '../../src/controller-runtime/shard.ts';
import { systemClock as clock } from '../../src/model/clock.ts';
import { cluster } from '../control-plane/live.ts';
import { cliqueHarness, until, type TestNamespace } from './harness.ts';
import { workload } from './sets.ts';

const { stage, start, name } = await cliqueHarness();
const KINDS = ['Pod', 'PodClique', 'PodCliqueScalingGroup', 'Service'];

const childrenIn = async (s: TestNamespace) => (await Promise.all(KINDS.map((kind) => s.list(kind)))).flat();
const labelsIn = async (s: TestNamespace) =>
  new Set((await childrenIn(s)).map(({ metadata }) => metadata.labels[SHARD_LABEL]));
const unlabel = (s: TestNamespace, { kind, metadata }) =>
  s.patch(kind, metadata.name, { metadata: { labels: { [SHARD_LABEL]: null } } });
const creations = (s: TestNamespace) => s.history.filter(({ event }) => event === 'ADDED').length;

/** A second shard, in this process. Its watch of sets can be held back. */
async function startOtherShard(value: string) {
  const [stop, metrics] = [new AbortController(), new Metrics()];
  const other = { lag: Promise.resolve(), label: shardName({ namespaces: [], labels: { shard: value } }), metrics };
  const lagging: Cluster = {
    ...withWriteGuard(cluster, () => {}),
    async *watch(collection, version, signal) {
      for await (const event of cluster.watch(collection, version, signal)) {
        if (collection.type.kind === 'PodCliqueSet') await other.lag;
        yield event;
      }
    },
  };
  const [shard, log] = [{ namespaces: [], labels: { shard: value } }, jsonLog(clock, 'error', () => {})];
  onTestFinished(() => stop.abort());
  const runtime = createRuntime({ cluster: lagging, clock, random: Math.random, log, metrics, shard }, stop.signal);
  await startCliques(runtime, { waitImage: 'busybox' });
  return other;
}

function cachedIn(metrics: string): number[] {
  return KINDS.map((kind) => Number(new RegExp(`cached_objects{kind="${kind}\\..*} (\\d+)`).exec(metrics)![1]));
}

it('watches only its own children, takes on those without its label, and hands a set on without replacing a pod', async () => {
  const s = await stage(workload(3));
  const other = await startOtherShard(`${s.shard}-other`);
  const moveTo = (shard: string) => s.patch('PodCliqueSet', 'p', { metadata: { labels: { shard } } });
  let first = start('--no-leader-elect');
  const caches = async () => [(await first.get('/metrics')).text, await other.metrics.registry.metrics()].map(cachedIn);
  const [all, none] = [
    [10, 5, 1, 1],
    [0, 0, 0, 0],
  ];
  await s.up(10);
  expect(await labelsIn(s)).toEqual(new Set([name]));
  expect(await caches()).toEqual([all, none]);

  // As an earlier release left them.
  await first.stop();
  await Promise.all((await childrenIn(s)).map((child) => unlabel(s, child)));
  first = start('--no-leader-elect');
  await until(async () => expect(await labelsIn(s)).toEqual(new Set([name])));
  await s.settled();

  await unlabel(s, (await s.list('Pod'))[0]);
  await until(async () => expect(await labelsIn(s)).toEqual(new Set([name])));

  await moveTo(`${s.shard}-other`);
  await until(async () => expect(await caches()).toEqual([none, all]));
  await s.settled();
  expect(creations(s)).toBe(10);
  await s.kill('a-0');
  await s.up(10);
  expect(await labelsIn(s)).toEqual(new Set([other.label]));

  // The shard sees its children go, and does not know yet that their set has left.
  let catchUp = () => {};
  other.lag = new Promise((resolve) => (catchUp = resolve));
  await moveTo(s.shard);
  await until(async () => expect(await caches()).toEqual([all, none]));
  await sleep(1000);
  expect(await labelsIn(s)).toEqual(new Set([name]));
  catchUp();

  await s.up(10);
  expect(creations(s)).toBe(11);
  expect(s.deletions()).toEqual(['a-0']);
  await first.stop();
});
