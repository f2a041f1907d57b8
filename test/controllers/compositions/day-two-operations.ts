// Drift, suspension, the ledger, rollouts, Symphonies, and what the command line says of a Composition.
import { randomBytes } from 'node:crypto';
import { it } from 'vitest';
import { tideway } from '../../cli.ts';
import { auditedWrites, plane } from '../../control-plane/live.ts';
import { kubectl } from '../../controller-runtime/install-controller.ts';
import { EMPTY, patchOf, ref } from './eno-scenarios.ts';
import { API, configMap, eno, gate, resourceList, stays, type Shard } from './test-namespace.ts';

/** A Synthesizer's script whose one object is named after the Composition. */
export function versioned(version: string, enoAnnotations = {}): string {
  return `printf '%s' '${resourceList([configMap('NAME', { version }, enoAnnotations)])}' | sed "s/NAME/$COMPOSITION_NAME/"`;
}

export function dayTwoOperations({ stage }: Shard): void {
  it('repairs an edit and a deletion, also while it waits, and writes nothing for what is not its own', async ({
    expect,
  }) => {
    const s = await stage();
    await s.compose('c', { resources: [configMap('a', { v: '1' }), gate('g')] });
    expect((await s.reaches('c', 'NotReady')).waitingFor).toMatchObject([{ kind: 'ConfigMap', name: 'g' }]);
    const data = async () => (await s.get('ConfigMap', 'a'))?.data;
    await s.remove('ConfigMap', 'a');
    await expect.poll(data).toEqual({ v: '1' });
    await s.open('g');
    await kubectl(plane.kubeconfig, [
      '-n',
      s.namespace,
      'wait',
      '--for=condition=Ready',
      'composition/c',
      '--timeout=60s',
    ]);
    for (const change of [
      { data: { v: '2' } },
      { data: null },
      { metadata: { labels: null } },
      { metadata: { annotations: null } },
    ]) {
      await s.patch('ConfigMap', 'a', change);
      await expect
        .poll(() => s.get('ConfigMap', 'a'))
        .toMatchObject({ data: { v: '1' }, metadata: { labels: {}, annotations: {} } });
    }
    await expect.poll(() => s.events('Drift')).toContain(`ConfigMap ${s.namespace}/a was deleted`);
    await s.reaches('c', 'Ready');
    const writes = () =>
      auditedWrites().filter(
        ({ namespace, user, resource }) => namespace === s.namespace && user !== 'admin' && resource === 'configmaps',
      );
    await stays(async () => undefined, 500);
    const before = writes().length;
    await s.patch('ConfigMap', 'a', { data: { extra: 'theirs' } });
    await stays(async () => expect([await data(), writes().length]).toEqual([{ v: '1', extra: 'theirs' }, before]));
  });

  it('evaluates overrides again when the object or the Composition changes', async ({ expect }) => {
    const s = await stage();
    const overrides = JSON.stringify([
      { path: 'self.data.copy', valueExpression: 'self.data.theirs' },
      { path: 'self.data.tier', value: 'gold', condition: "'gold' in composition.metadata.labels" },
    ]);
    await s.compose('c', { resources: [configMap('a', { tier: 'plain' }, { overrides })] });
    await s.reaches('c', 'Ready');
    const data = async () => (await s.get('ConfigMap', 'a')).data;
    await s.patch('ConfigMap', 'a', { data: { theirs: 'x' } });
    await expect.poll(data).toEqual({ tier: 'plain', theirs: 'x', copy: 'x' });
    await s.patch('Composition', 'c', { metadata: { labels: { gold: '' } } });
    await expect.poll(data).toMatchObject({ tier: 'gold' });
  });

  it('runs a Job once, whatever is repaired afterwards', async ({ expect }) => {
    const s = await stage();
    const template = { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image: 'none' }] } };
    const job = { apiVersion: 'batch/v1', kind: 'Job', metadata: { name: 'j' }, spec: { completions: 0, template } };
    await s.compose('c', { resources: [job, configMap('a')] });
    await s.reaches('c', 'Ready');
    await s.remove('Job', 'j');
    await s.remove('ConfigMap', 'a');
    await s.exists('ConfigMap', 'a');
    await stays(async () => expect(await s.list('Job')).toEqual([]));
  });

  it('does nothing while it is suspended, and catches up afterwards', async ({ expect }) => {
    const s = await stage();
    await s.compose('c', { resources: [configMap('a')] });
    await s.reaches('c', 'Ready');
    await s.compose('c', { resources: [configMap('a'), configMap('b')], suspend: true });
    await s.reaches('c', 'Suspended');
    await s.remove('ConfigMap', 'a');
    await stays(async () => expect(await s.names()).toEqual([]));
    await s.patch('Composition', 'c', { spec: { suspend: false } });
    await s.reaches('c', 'Ready');
    expect(await s.names()).toEqual(['a', 'b']);
  });

  it('prunes nothing after losing a slice, and still deletes what it declares with no ledger', async ({ expect }) => {
    const s = await stage();
    const big = configMap('big', { noise: randomBytes(60_000).toString('base64') });
    await s.compose('c', { resources: [big, configMap('dropped')] });
    const [head, slice] = (await s.reaches('c', 'Ready')).currentSynthesis.resourceSlices;
    await s.compose('c', { resources: [big], suspend: true });
    await s.reaches('c', 'Suspended');
    expect(await s.remove('Secret', slice.name)).toBeUndefined();
    await s.compose('c', { resources: [big] });
    await s.reaches('c', 'Ready');
    expect(await s.names()).toEqual(['big', 'dropped']);
    await expect.poll(() => s.events('LedgerLost')).toHaveLength(1);

    await s.compose('c', { resources: [big], suspend: true });
    await s.reaches('c', 'Suspended');
    await s.remove('Secret', head.name);
    await s.remove('Composition', 'c');
    await s.gone('Composition', 'c');
    expect([await s.names(), await s.list('Secret')]).toEqual([['dropped'], []]);
  });

  it('leaves the target of a Patch, and all objects of a Composition that was just made an orphan', async ({
    expect,
  }) => {
    const s = await stage();
    await s.put(configMap('theirs', { v: '1' }));
    const ops = [{ op: 'replace', path: '/data/v', value: '2' }];
    await s.compose('patch', { resources: [patchOf('theirs', ops, { 'reconcile-interval': '1s' })] });
    await s.compose('orphan', { resources: [configMap('ours')] });
    await Promise.all([s.reaches('patch', 'Ready'), s.reaches('orphan', 'Ready')]);
    await s.patch('ConfigMap', 'theirs', { data: { v: '3' } });
    await expect.poll(async () => (await s.get('ConfigMap', 'theirs')).data).toEqual({ v: '2' });
    await s.patch('Composition', 'orphan', {
      metadata: { annotations: eno({ 'deletion-strategy': 'orphan' }) },
      spec: { suspend: true },
    });
    for (const name of ['patch', 'orphan']) await s.remove('Composition', name).then(() => s.gone('Composition', name));
    expect(await s.names()).toEqual(['ours', 'theirs']);
  });

  it('does not hold up the deletion of its namespace, even one that it declares', async () => {
    const s = await stage();
    const own = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: s.namespace } };
    await Promise.all([
      s.compose('home', { resources: [own], adopt: true }),
      s.compose('c', { resources: [configMap('a')] }),
    ]);
    await Promise.all([s.reaches('home', 'Ready'), s.reaches('c', 'Ready')]);
    await s.remove('Composition', 'home');
    await s.gone('Composition', 'home');
    await s.put(configMap('still-open'));
    await s.remove('Namespace', s.namespace);
    await s.gone('Composition', 'c');
  });

  it('names a cycle of dependencies and what is downstream of it, and can delete one', async ({ expect }) => {
    const s = await stage();
    const depending = (name: string, ...names: string[]) =>
      s.compose(name, { resources: [configMap(name)], dependsOn: names.map((other) => ({ name: other })) });
    await Promise.all([depending('a'), depending('b', 'a')]);
    await s.reaches('b', 'Ready');
    await depending('a', 'b');
    await depending('c', 'b');
    for (const name of ['a', 'c']) {
      expect((await s.reaches(name, 'WaitingOnDependencies', /cycle/)).dependencyStatus.reason).toBe(
        'CircularDependency',
      );
    }
    for (const name of ['a', 'b', 'c']) await s.remove('Composition', name);
    await expect.poll(() => s.list('Composition')).toEqual([]);
    expect(await s.names()).toEqual([]);
  });

  it('rolls a Synthesizer out in batches, halts on a failure, and tries the next change on the Compositions that failed', async ({
    expect,
  }) => {
    const s = await stage();
    const names = ['a', 'b', 'c', 'd', 'e'];
    const release = (script: string) => s.synthesizer(script, { rollout: { batchSize: 2 } });
    const at = async (version: string) =>
      (await s.list('ConfigMap')).filter(({ data }) => data.version === version).map(({ metadata }) => metadata.name);
    const rollout = async () => (await s.get('Synthesizer', s.namespace)).status;
    await release(versioned('1'));
    await Promise.all(
      names.map((name) => s.compose(name, { synthesizer: { name: s.namespace } }).then(() => s.reaches(name, 'Ready'))),
    );

    await release('echo broken >&2; exit 1');
    await expect
      .poll(rollout)
      .toMatchObject({ updated: 2, conditions: [{ reason: 'Halted', message: expect.stringContaining('broken') }] });
    const failing = async () =>
      (await s.list('Composition'))
        .filter(({ status }) => status.inFlightSynthesis)
        .map(({ metadata }) => metadata.name);
    await stays(() => expect.poll(failing).toHaveLength(2));
    const casualties = await failing();

    await release(versioned('3', { readiness: 'has(self.data.go)' }));
    await expect.poll(() => at('3')).toEqual(casualties);
    await s.open(casualties[0]);
    await stays(async () => expect(await at('3')).toEqual(casualties));
    await s.open(casualties[1]);
    await expect.poll(() => at('3')).toHaveLength(4);
    await stays(async () => expect(await at('1')).toHaveLength(1));
    await Promise.all(names.map(s.open));
    await expect.poll(rollout).toMatchObject({ compositions: 5, updated: 5, conditions: [{ status: 'True' }] });
    expect(await at('3')).toEqual(names);
  });

  it('keeps the Compositions of a Symphony as its variations say', async ({ expect }) => {
    const s = await stage();
    const [one, two, spare] = ['one', 'two', 'spare'].map((name) => `${s.namespace}-${name}`);
    await Promise.all([
      s.synthesizer(EMPTY, { refs: [ref('in')] }, one),
      s.synthesizer(`echo '${resourceList([configMap('of-two')])}'`, {}, two),
      s.put(configMap('own')),
    ]);
    const shared = {
      bindings: [{ key: 'in', resource: { name: 'shared' } }],
      synthesisEnv: [{ name: 'A', value: 'shared' }],
    };
    const play = (...variations: object[]) =>
      s.put({
        apiVersion: API,
        kind: 'Symphony',
        metadata: { name: 's', labels: s.labels },
        spec: { ...shared, variations },
      });
    const ready = async () => {
      const { status, metadata } = await s.get('Symphony', 's');
      return status?.observedGeneration === metadata.generation ? status.conditions[0] : undefined;
    };
    const first = { synthesizer: { name: one }, bindings: [{ key: 'in', resource: { name: 'own' } }] };
    const second = { synthesizer: { name: two }, dependsOn: [{ synthesizer: one }] };
    await play({ ...first, annotations: { token: 'here' } }, second, { synthesizer: { name: spare }, optional: true });
    await expect.poll(ready).toMatchObject({ status: 'True' });
    const [a, , b] = await s.list('Composition');
    expect(a.spec).toEqual({ ...shared, ...first });
    expect(b.spec.dependsOn).toEqual([{ name: a.metadata.name }]);

    await play({ ...first, annotations: { token: '' } }, { ...second, annotations: { token: 'here' } });
    await expect
      .poll(async () => (await s.list('Composition')).map(({ metadata }) => metadata.annotations.token))
      .toEqual([undefined, 'here']);
    await play(first, { ...second, dependsOn: [{ synthesizer: 'unknown' }] });
    await expect.poll(ready).toMatchObject({
      reason: 'InvalidVariation',
      message: expect.stringContaining('unknown, which has no variation'),
    });
    await play(first);
    await expect.poll(() => s.list('Composition')).toHaveLength(1);
    expect(await s.names()).toEqual(['own']);
  });

  it('answers tideway status and tideway why, with or without a ledger', async ({ expect }) => {
    const s = await stage();
    const run = (...args: string[]) => tideway([...args, '-n', s.namespace, '--kubeconfig', plane.kubeconfig]);
    await Promise.all([
      s.compose('a', { resources: [gate('g')] }),
      s.compose('b', { resources: [], dependsOn: [{ name: 'a' }] }),
    ]);
    await Promise.all([s.reaches('a', 'NotReady'), s.reaches('b', 'WaitingOnDependencies')]);
    // The ledger's states are written in batches, so they can trail the Composition's status.
    const status = async () => JSON.parse((await run('status', 'a', '--format=json')).stdout);
    await expect.poll(status).toMatchObject({
      status: 'NotReady',
      revision: 1,
      resources: [{ object: { name: 'g' }, reconciled: true }],
    });
    const [whyA, whyB, object, refused] = await Promise.all([
      run('why', 'a'),
      run('why', 'b'),
      run('why', 'composition/b'),
      run('delete', 'a', '--yes'),
    ]);
    expect(whyA).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(`a is NotReady at revision 1[^]*• ConfigMap ${s.namespace}/g: `),
    });
    expect(whyB).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/b is WaitingOnDependencies.*\/a: DependencyNotReady/s),
    });
    expect(object.stdout).toMatch(/Composition b is not synthesized until Composition a is ready.*ConfigMap g/s);
    expect(refused.stderr).toContain('is run by the Composition');
  });
}
