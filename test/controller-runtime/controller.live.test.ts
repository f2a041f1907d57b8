import { describe, expect, it } from 'vitest';
import { connect } from '../../src/cluster/kube/connect.ts';
import { knownType } from '../../src/controller-runtime/resource-types.ts';
import { tideway } from '../cli.ts';
import { clique, set } from '../cliques/sets.ts';
import { auditedWrites, cluster, eventually, freshName, freshNamespace, plane } from '../control-plane/live.ts';
import { install, runController } from './install-controller.ts';

const SETS = knownType('tideway.dev/v1alpha1', 'PodCliqueSet');
const PODS = knownType('v1', 'Pod');
const LEASES = knownType('coordination.k8s.io/v1', 'Lease');

/** Two shards of one namespace, so that these tests meet no other test's objects. */
const [home, served, other] = [freshName('system'), await freshNamespace(), await freshNamespace()];
const [blue, green] = await Promise.all(
  ['blue', 'green'].map((colour) =>
    install(plane.kubeconfig, home, [`--watch-namespace=${served}`, `--selector=colour=${colour}`]),
  ),
);

function createSet(name: string, colour: string, namespace = served) {
  return cluster.create(
    { type: SETS, namespace, name },
    { ...set([clique('a', 1)]), metadata: { name, labels: { colour } } },
  );
}

async function podsOf(name: string, namespace = served): Promise<number> {
  return (await cluster.list({ type: PODS, namespace, labels: { 'app.kubernetes.io/part-of': name } })).items.length;
}

describe.concurrent('tideway controller', () => {
  it('serves its shard alone, reports on itself, and hands over at once on SIGTERM', async () => {
    const leader = blue.start();
    await leader.logged('Leading');
    const standby = blue.start();
    expect((await standby.logged('Standing by')).leader).toBe((await leader.logged('Starting')).holder);
    await Promise.all([createSet('foreign', 'blue', other), createSet('red', 'red')]);
    await createSet('first', 'blue');
    await eventually(async () => expect(await podsOf('first')).toBe(1));

    expect(await leader.get('/healthz')).toEqual({ status: 200, text: 'ok\n' });
    expect(await leader.get('/readyz')).toEqual({ status: 200, text: 'leader\n' });
    expect(await standby.get('/readyz')).toEqual({ status: 200, text: 'standby\n' });
    expect((await leader.get('/nothing')).status).toBe(404);
    await eventually(async () => {
      const { text } = await leader.get('/metrics');
      expect(text).toMatch(/^tideway_leader 1$/m);
      expect(text).toMatch(/^tideway_api_writes_total\{verb="create",kind="Pod"\} 1$/m);
      expect(text).toMatch(/^tideway_cached_objects\{kind="PodCliqueSet.tideway.dev"\} 1$/m);
      expect(text).toMatch(/^tideway_reconcile_seconds_count\{queue="clique-sets",result="ok"\} [1-9]/m);
      expect(text).toMatch(/^process_resident_memory_bytes /m);
    });
    const idle = (await standby.get('/metrics')).text;
    expect(idle).toMatch(/^tideway_leader 0$/m);
    expect(idle).not.toMatch(/^tideway_api_writes_total/m);

    expect((await leader.stop()).code).toBe(0);
    expect(leader.logs().at(-1)).toEqual({ time: expect.any(String), level: 'info', message: 'Stopped' });
    const lease = await cluster.get({ type: LEASES, namespace: home, name: blue.name });
    expect(lease!.spec).not.toMatchObject({ holderIdentity: (await leader.logged('Starting')).holder });
    await createSet('second', 'blue');
    await eventually(async () => expect(await podsOf('second')).toBe(1));
    expect([await podsOf('foreign', other), await podsOf('red')]).toEqual([0, 0]);
    expect((await standby.stop('SIGINT')).code).toBe(0);
    expect(auditedWrites().filter(({ user, status }) => user === blue.user && status === 403)).toEqual([]);
    expect([...leader.logs(), ...standby.logs()].filter(({ level }) => level !== 'info')).toEqual([]);
  });

  it('is replaced by the standby when it freezes, and on waking writes nothing and fails', async () => {
    const frozen = green.start();
    await frozen.logged('Leading');
    const standby = green.start();
    await standby.logged('Standing by');
    frozen.child.kill('SIGSTOP');
    await createSet('third', 'green');
    await standby.logged('Leading');
    await eventually(async () => expect(await podsOf('third')).toBe(1));
    await standby.stop();

    await createSet('fourth', 'green');
    expect((await frozen.stop('SIGCONT')).code).toBe(1);
    expect(frozen.logs().at(-1)).toMatchObject({
      level: 'error',
      error: expect.stringContaining('could not be renewed'),
    });
    expect((await cluster.get({ type: SETS, namespace: served, name: 'fourth' }))!.metadata.finalizers).toBeUndefined();
  });

  it('has no rights outside its namespaces, nor over other Leases', async () => {
    const { cluster: limited } = await connect({ kubeconfig: blue.kubeconfig });
    await expect(limited.list({ type: PODS, namespace: other })).rejects.toMatchObject({ status: 403 });
    await expect(limited.get({ type: LEASES, namespace: home, name: green.name })).rejects.toMatchObject({
      status: 403,
    });
    limited.close();
  });

  it('is alive but not ready without its rights, says what to do, and still stops cleanly', async () => {
    const flags = [`--kubeconfig=${blue.kubeconfig}`, `--watch-namespace=${other}`, '--listen=127.0.0.1:0'];
    const lacking = runController(['controller', '--no-leader-elect', ...flags]);
    expect((await lacking.logged('Watching failed, and will be tried again')).help).toContain('tideway manifests');
    expect([(await lacking.get('/healthz')).status, (await lacking.get('/readyz')).status]).toEqual([200, 503]);
    expect((await lacking.stop()).code).toBe(0);

    const leaseless = await runController(['controller', '-n', other, ...flags]).finished;
    expect(leaseless).toMatchObject({ code: 1, stderr: expect.stringContaining('forbidden') });
  });

  it.for(['--listen=8080', '--selector=colour', '--watch-namespace=No'])('refuses %s', async (flag) => {
    expect(await tideway(['controller', flag])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('is invalid'),
    });
  });
});
