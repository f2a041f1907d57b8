// Tests that start and stop controllers of their own.
import { it } from 'vitest';
import { auditedWrites, freshName } from '../../control-plane/live.ts';
import { versioned } from './day-two-operations.ts';
import { ref } from './eno-scenarios.ts';
import { configMap, gate, HOLD, installShard, resourceList, stays } from './test-namespace.ts';

export function failover(): void {
  it('has a standby finish a rollout whose leader is killed, with nothing leaked and no deletion begun early', async ({
    expect,
  }) => {
    const shard = await installShard();
    const leader = shard.start();
    await leader.logged('Leading');
    const standby = shard.start();
    const [s, other] = await Promise.all([shard.stage(), shard.stage()]);
    const names = ['a', 'b', 'c'];
    const script = (items: object[]) => `echo '${resourceList(items)}' | sed "s/NAME/$COMPOSITION_NAME/g"`;
    await s.synthesizer(script([configMap('old-NAME')]));
    await Promise.all(
      names.map((name) => s.compose(name, { synthesizer: { name: s.namespace } }).then(() => s.reaches(name, 'Ready'))),
    );
    await other.compose('base', { resources: [configMap('of-base')] });
    await other.compose('top', { resources: [], dependsOn: [{ name: 'base' }] });
    await other.reaches('top', 'Ready');
    await other.remove('Composition', 'base');
    await Promise.all([other.reaches('base', 'WaitingOnDependents'), standby.logged('Standing by')]);

    await s.synthesizer(script([gate('new-NAME'), configMap('late-NAME', {}, { 'readiness-group': 1 })]));
    const begun = async () => (await s.names()).filter((name) => name.startsWith('new-'));
    await expect.poll(begun).toHaveLength(1);
    await leader.stop('SIGKILL');
    const { apiVersion, kind, metadata: owner } = await s.get('Composition', 'a');
    const ownerReferences = [{ apiVersion, kind, name: owner.name, uid: owner.uid }];
    const metadata = { name: 'unfinished', labels: { 'tideway.dev/synthesis': 'uuid' }, ownerReferences };
    await s.put({ apiVersion: 'v1', kind: 'Pod', metadata, spec: { containers: [{ name: 'main', image: 'none' }] } });
    await standby.logged('Leading');
    await s.gone('Pod', 'unfinished');
    await stays(async () => expect([(await begun()).length, await other.names()]).toEqual([1, ['of-base']]));
    for (const count of [1, 2, 3]) {
      await expect.poll(begun).toHaveLength(count);
      await Promise.all((await begun()).map(s.open));
    }
    await expect.poll(s.names).toEqual(['late', 'new'].flatMap((prefix) => names.map((name) => `${prefix}-${name}`)));
    await other.remove('Composition', 'top');
    for (const name of names) await s.remove('Composition', name);
    for (const each of [s, other]) {
      await expect.poll(() => each.list('Composition')).toEqual([]);
      expect([await each.names(), await each.list('Secret')]).toEqual([[], []]);
    }
    expect((await standby.stop()).code).toBe(0);
  });

  it('repairs what drifted while it was down, writes nothing else on a restart, and obeys the cooldown', async ({
    expect,
  }) => {
    const shard = await installShard(['--rollout-cooldown=1h']);
    let controller = shard.start();
    const s = await shard.stage();
    await s.put(configMap('slow'));
    await s.synthesizer(versioned('1'), { refs: [ref('slow', { defer: true })] });
    await Promise.all(
      ['a', 'b'].map((name) =>
        s.compose(name, { synthesizer: { name: s.namespace } }).then(() => s.reaches(name, 'Ready')),
      ),
    );
    await s.compose('local', { git: { url: '/tmp' } });
    await s.reaches('local', 'SynthesisBackoff', /--allow-local-git/);
    await s.remove('Composition', 'local');
    await s.put(configMap('slow', { changed: 'yes' }));
    const turns = async () =>
      (await s.list('Composition'))
        .map(({ status }) => `${status.simplified.status} ${status.conditions[1].reason}`)
        .sort();
    const triggers = async () => (await s.list('Composition')).map(({ status }) => status?.currentSynthesis?.trigger);
    await expect.poll(triggers).toContain('DeferredInputChanged');
    await expect.poll(turns).toEqual(['Ready DeferredInputChanged', 'Ready Synthesized']);
    await stays(async () => expect(await turns()).toEqual(['Ready DeferredInputChanged', 'Ready Synthesized']));
    expect((await controller.get('/metrics')).text).toContain('tideway_compositions{status="Ready"} 2');
    expect((await controller.stop()).code).toBe(0);

    const writes = () => auditedWrites().filter(({ user, resource }) => user === shard.user && resource !== 'leases');
    await s.remove('ConfigMap', 'a');
    const before = writes().length;
    // On a busy machine a Lease can be overdue. The repair then waits, and the status rightly says so.
    controller = shard.start('--no-leader-elect');
    await s.exists('ConfigMap', 'a');
    const written = () =>
      writes()
        .slice(before)
        .map(({ resource, name, status }) => `${resource}/${name} ${status}`);
    const repair = ['configmaps/a 201', 'secrets/tideway.head.a 200'];
    await expect.poll(written).toContain(repair[1]);
    await stays(async () => expect(written()).toEqual(repair));
    await controller.stop();
  });

  it('shares one Composition between two resource filters', async ({ expect }) => {
    const label = freshName('shard');
    const filters = ["self.metadata.name.startsWith('left')", "!self.metadata.name.startsWith('left')"];
    const shards = await Promise.all(filters.map((filter) => installShard([`--resource-filter=${filter}`], label)));
    const [left, right] = shards.map((shard) => shard.start());
    const s = await shards[0].stage();
    await Promise.all([left.logged('Leading'), right.logged('Leading')]);
    await s.compose('c', {
      resources: [configMap('left'), gate('right'), configMap('held', {}, {}, { finalizers: [HOLD] })],
    });
    await expect
      .poll(() => s.status('c'))
      .toMatchObject({ simplified: { status: 'NotReady' }, resources: { total: 3, ready: 2 } });
    await s.open('right');
    await s.reaches('c', 'Ready');
    await stays(async () => expect(await s.events('Drift')).toEqual([]));
    const writers = (name: string) =>
      auditedWrites().filter(
        (write) => write.namespace === s.namespace && write.name === name && write.user !== 'admin',
      );
    expect(['left', 'right'].map((name) => writers(name).map(({ user }) => user))).toEqual(
      shards.map(({ user }) => [user]),
    );
    await s.remove('Composition', 'c');
    await expect.poll(async () => (await s.get('Composition', 'c')).metadata.finalizers).toHaveLength(1);
    await s.release('held');
    await s.gone('Composition', 'c');
    expect([await s.names(), await s.list('Secret')]).toEqual([[], []]);
    await Promise.all([left.stop(), right.stop()]);
  });
}
