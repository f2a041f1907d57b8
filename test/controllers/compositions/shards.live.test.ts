// Shards with selectors in one namespace. They run in this process, so that the test sees all that their watches bring.
import { expect, it, onTestFinished } from 'vitest';
import type { Cluster } from '../../../src/cluster/port.ts';
import { withWriteGuard } from '../../../src/controller-runtime/guarded-cluster.ts';
import { jsonLog } from '../../../src/controller-runtime/log.ts';
import { Metrics } from '../../../src/controller-runtime/metrics.ts';
import { createRuntime } from '../../../src/controller-runtime/runtime.ts';
import { SHARD_LABEL } from '../../../src/controller-runtime/shard.ts';
import { startCompositions } from '../../../src/controllers/compositions/start.ts';
import { systemClock as clock } from '../../../src/model/clock.ts';
import { cluster, freshName, freshNamespace } from '../../control-plane/live.ts';
import { API, configMap, deployment, gate, installShard, resourceList, stage, stays } from './test-namespace.ts';

await installShard();

/** `heard` gets `resource/name` for each object of the namespace that a list or a watch shows. */
async function startShard(namespace: string, labels: Record<string, string>, namespaces: string[] = []) {
  const heard = new Set<string>();
  const listening = (real: Cluster): Cluster => {
    const hear = ({ plural }, { metadata }) =>
      metadata.namespace === namespace && heard.add(`${plural}/${metadata.name}`);
    return {
      ...withWriteGuard(real, () => {}),
      as: (user) => listening(real.as!(user)),
      async list(collection) {
        const listing = await real.list(collection);
        for (const item of listing.items) hear(collection.type, item);
        return listing;
      },
      async *watch(collection, version, signal) {
        for await (const event of real.watch(collection, version, signal)) {
          if (event.type !== 'BOOKMARK') hear(collection.type, event.object);
          yield event;
        }
      },
    };
  };
  const abort = new AbortController();
  const surroundings = { clock, random: Math.random, log: jsonLog(clock, 'error', () => {}), metrics: new Metrics() };
  const shard = { namespaces, labels };
  const runtime = createRuntime({ ...surroundings, cluster: listening(cluster), shard }, abort.signal);
  const stop = () => (abort.abort(), runtime.drained().then(() => {}));
  onTestFinished(stop);
  await startCompositions(runtime, { runner: 'process', waitImage: '', concurrencyLimit: '4', rolloutCooldown: '0s' });
  return { heard, stop };
}

async function twoShards() {
  const namespace = await freshNamespace('shards');
  const start = async (name: string) => {
    const labels = { shard: freshName(name) };
    return { ...(await stage(labels, { namespace })), ...(await startShard(namespace, labels)) };
  };
  return [await start('left'), await start('right')];
}

it("shows a shard none of another's Compositions, ledgers, objects or pods", async () => {
  const [left, right] = await twoShards();
  for (const [name, shard] of Object.entries({ left, right })) {
    const workload = deployment(name);
    workload.spec.replicas = 1;
    await shard.compose(name, { resources: [configMap(name, { a: 'b' })] });
    await shard.compose(`${name}-workload`, { resources: [workload] });
  }
  for (const [name, shard] of Object.entries({ left, right })) {
    await shard.reaches(name, 'Ready');
    await shard.remove('ConfigMap', name);
    await shard.exists('ConfigMap', name);
  }
  for (const [name, { heard }] of Object.entries({ left, right })) {
    const resources = () => [...new Set([...heard].map((each) => each.split('/')[0]))].sort();
    // Each Deployment gets a pod, and neither shard needs to see one.
    await expect.poll(() => left.list('Pod')).toHaveLength(2);
    await expect.poll(resources).toEqual(['compositions', 'configmaps', 'deployments', 'secrets']);
    expect([...heard].filter((each) => !each.includes(name))).toEqual([]);
  }
});

it('takes over a ledger and objects that have no label of a shard, and watches them', async () => {
  const namespace = await freshNamespace('shards');
  const s = await stage({ shard: freshName('later') }, { namespace });
  const earlier = await startShard(namespace, {}, [namespace]);
  await s.compose('app', { resources: [configMap('app', { a: 'b' })] });
  await s.reaches('app', 'Ready');
  await earlier.stop();
  const labelOf = async (kind: string, name: string) => (await s.get(kind, name))?.metadata.labels?.[SHARD_LABEL];
  const before = await s.get('ConfigMap', 'app');
  expect([await labelOf('Secret', 'tideway.head.app'), await labelOf('ConfigMap', 'app')]).toEqual([
    undefined,
    undefined,
  ]);

  const { heard } = await startShard(namespace, s.labels);
  await expect.poll(() => [...heard]).toEqual(expect.arrayContaining(['secrets/tideway.head.app', 'configmaps/app']));
  expect(await s.get('ConfigMap', 'app')).toEqual(before);
  await s.patch('ConfigMap', 'app', { data: { a: 'changed' } });
  await expect.poll(async () => (await s.get('ConfigMap', 'app')).data).toEqual({ a: 'b' });
  expect(await labelOf('ConfigMap', 'app')).toBeDefined();
  await s.remove('Secret', 'tideway.head.app');
  await s.exists('Secret', 'tideway.head.app');
});

it('keeps to dependsOn across shards, in both directions', async () => {
  const [left, right] = await twoShards();
  await left.compose('base', { resources: [gate('base')] });
  await right.compose('top', { resources: [configMap('top')], dependsOn: [{ name: 'base' }] });
  await right.reaches('top', 'WaitingOnDependencies');
  await left.exists('ConfigMap', 'base');
  await left.open('base');
  await right.reaches('top', 'Ready');
  await left.remove('Composition', 'base');
  await left.reaches('base', 'WaitingOnDependents');
  expect(await left.names()).toEqual(['base', 'top']);
  await right.remove('Composition', 'top');
  await left.gone('Composition', 'base');
});

it('moves the Compositions of a Symphony with it, and leaves the status of a shared Synthesizer alone', async () => {
  const [left, right] = await twoShards();
  const synthesizer = { name: left.namespace };
  const metadata = { name: 'all', labels: left.labels };
  await left.synthesizer(`echo '${resourceList([])}'`);
  await left.put({ apiVersion: API, kind: 'Symphony', metadata, spec: { variations: [{ synthesizer }] } });
  const counted = async () => (await left.get('Synthesizer', synthesizer.name)).status?.compositions;
  await expect.poll(counted).toBe(1);
  for (const name of ['a', 'b']) await right.compose(name, { synthesizer });
  for (const name of ['a', 'b']) await right.reaches(name, 'Ready');
  await stays(async () => expect(await counted()).toBe(1), 400);

  await left.patch('Symphony', 'all', { metadata: { labels: right.labels } });
  const labels = async () => (await left.list('Composition')).map((each) => each.metadata.labels);
  await expect.poll(labels).toEqual([right.labels, right.labels, right.labels]);
});
