import { follow } from '../../src/cluster/follow.ts';
import type { Cluster } from '../../src/cluster/port.ts';
import { systemClock } from '../../src/model/clock.ts';

/**
 * A small operator. A Suite is Ready only once the configs that it names exist, and a config's finalizer clears only
 * while a Suite exists and is not being deleted.
 */
export function runSuiteOperator(cluster: Cluster, group: string, namespace: string): () => void {
  const stop = new AbortController();
  const typeOf = (kind: string) => ({
    group,
    version: 'v1',
    kind,
    plural: `${kind.toLowerCase()}s`,
    namespaced: true,
    verbs: [],
  });
  const [suites, configs] = [typeOf('Suite'), typeOf('Config')].map((type) => ({ type, namespace }));
  const finalizer = `${group}/deregister`;

  async function reconcile() {
    const [{ items: allSuites }, { items: allConfigs }] = await Promise.all(
      [suites, configs].map((each) => cluster.list(each)),
    );
    const options = { manager: 'suite-operator' };
    const hasSuite = allSuites.some(({ metadata }) => !metadata.deletionTimestamp);
    for (const { metadata } of allConfigs) {
      const finalizers = metadata.deletionTimestamp ? (hasSuite ? [] : undefined) : [finalizer];
      if (!finalizers || finalizers.length === (metadata.finalizers ?? []).length) continue;
      await cluster.patch({ ...configs, name: metadata.name }, { metadata: { finalizers } }, options);
    }
    const registered = allConfigs
      .filter(({ metadata }) => metadata.finalizers?.length)
      .map(({ metadata }) => metadata.name);
    for (const suite of allSuites as any[]) {
      const status = suite.spec.configs.every((name: string) => registered.includes(name)) ? 'True' : 'False';
      if (suite.status?.conditions[0].status === status) continue;
      const patch = { status: { conditions: [{ type: 'Ready', status }] } };
      await cluster.patch({ ...suites, name: suite.metadata.name }, patch, { ...options, subresource: 'status' });
    }
  }

  let last = Promise.resolve();
  // An object or its kind may go between the read and the write; the next event mends that.
  const poke = () => void (last = last.then(reconcile).catch(() => {}));
  for (const collection of [suites, configs]) {
    const follower = { onList: poke, onChange: poke, onError: () => {} };
    void follow(cluster, collection, follower, { clock: systemClock, signal: stop.signal });
  }
  return () => stop.abort();
}
