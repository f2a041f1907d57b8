// What a Composition may do is what its account may do.
import { readFileSync } from 'node:fs';
import { it } from 'vitest';
import { tideway } from '../../cli.ts';
import { plane } from '../../control-plane/live.ts';
import { EMPTY } from './eno-scenarios.ts';
import { configMap, deployment, stays, type Shard } from './test-namespace.ts';

const ALL = ['get', 'list', 'watch', 'create', 'patch', 'delete'];
const may = (resource: string, verbs = ALL, group = '') => ({ apiGroups: [group], resources: [resource], verbs });
const secret = (name: string, stringData = {}) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name },
  stringData,
});

export function tenancy({ stage }: Shard, trusted: string): void {
  it('is refused a write that its account may not make, says so, and goes on once it may', async ({ expect }) => {
    const s = await stage({ rules: [may('configmaps'), may('secrets', ['get'])] });
    await s.compose('c', { resources: [configMap('a'), secret('s')] });
    const refusal = new RegExp(
      `^Secret s: .*"system:serviceaccount:${s.namespace}:default" cannot patch resource "secrets"`,
    );
    const { conditions } = await s.reaches('c', 'Reconciling', refusal);
    expect(conditions).toMatchObject([{ type: 'Ready', status: 'False' }, { status: 'True' }, { reason: 'Failed' }]);
    expect(await s.get('Secret', 's')).toBeUndefined();
    await expect.poll(() => s.events('Reconciling')).toEqual([expect.stringMatching(refusal)]);
    await s.grant([may('configmaps'), may('secrets')]);
    await s.reaches('c', 'Ready');
  });

  it('can drop, or be deleted with, an object that it was never allowed to touch', async ({ expect }) => {
    const s = await stage({ rules: [may('configmaps')] });
    for (const name of ['mended', 'deleted']) await s.compose(name, { resources: [configMap(name), deployment(name)] });
    await Promise.all(['mended', 'deleted'].map((name) => s.reaches(name, 'Reconciling', /forbidden/)));
    await Promise.all([s.compose('mended', { resources: [configMap('mended')] }), s.remove('Composition', 'deleted')]);
    await Promise.all([s.reaches('mended', 'Ready'), s.gone('Composition', 'deleted')]);
    expect(await s.names()).toEqual(['mended']);
  });

  it('carries a tombstone whose deletion is refused, even under fail-open', async ({ expect }) => {
    const s = await stage({ rules: [may('configmaps', ALL.slice(0, -1))] });
    await s.compose('c', { resources: [configMap('a', {}, { 'fail-open': true })] });
    await s.reaches('c', 'Ready');
    for (const name of ['b', 'c']) {
      await s.compose('c', { resources: [configMap(name, {}, { 'fail-open': true })] });
      await s.exists('ConfigMap', name);
    }
    await stays(async () => expect(await s.names()).toEqual(['a', 'b', 'c']));
    await s.grant([may('configmaps')]);
    await expect.poll(s.names).toEqual(['c']);
  });

  it('reads inputs and credentials as its account, which needs no more than `get`', async ({ expect }) => {
    const s = await stage({ rules: [] });
    await s.put(secret('s', { password: 'secret' }));
    await s.synthesizer(EMPTY, {
      refs: [{ key: 's', optional: true, resource: { version: 'v1', kind: 'Secret', name: 's' } }],
    });
    await s.compose('input', { synthesizer: { name: s.namespace } });
    await s.compose('git', { git: { url: 'file:///unread', secretRef: { name: 's' } } });
    await s.compose('remote', { resources: [], kubeConfig: { secretRef: { name: 's' } } });
    await s.compose('ghost', { resources: [], serviceAccountName: 'ghost' });
    const forbidden = /cannot get resource "secrets"/;
    await s.reaches('input', 'MissingInputs', forbidden);
    for (const name of ['git', 'remote']) await s.reaches(name, 'SynthesisBackoff', forbidden);
    await s.reaches('ghost', 'SynthesisBackoff', /ServiceAccount ghost was not found/);
    for (const name of ['git', 'remote', 'ghost']) await s.remove('Composition', name);
    await s.grant([may('secrets', ['get'])]);
    await s.reaches('input', 'Ready');
    const { metadata } = await s.put(secret('s', { password: 'another' }));
    await expect
      .poll(async () => (await s.status('input')).currentSynthesis.inputRevisions[0].resourceVersion)
      .toBe(metadata.resourceVersion);
  });

  it('acts as the controller in a trusted namespace, unless it names an account', async () => {
    const s = await stage({ rules: [], namespace: trusted });
    await s.compose('trusted', { resources: [secret('one')] });
    await s.compose('named', { resources: [secret('two')], serviceAccountName: 'default' });
    await Promise.all([s.reaches('trusted', 'Ready'), s.reaches('named', 'Reconciling', /:default" cannot/)]);
    await s.remove('Composition', 'named');
  });

  it("applies nothing from a ledger that is not the controller's", async ({ expect }) => {
    const s = await stage();
    await s.compose(
      'donor',
      { resources: [configMap('smuggled')] },
      { annotations: { 'eno.azure.io/deletion-strategy': 'orphan' } },
    );
    await s.compose('c', { resources: [configMap('a')] });
    await Promise.all([s.reaches('donor', 'Ready'), s.reaches('c', 'Ready')]);
    const { data, type } = await s.get('Secret', 'tideway.head.donor');
    await s.remove('Composition', 'donor');
    await s.gone('Composition', 'donor');
    await s.remove('ConfigMap', 'smuggled');
    await s.patch('Secret', 'tideway.head.c', { data });
    await expect.poll(async () => (await s.status('c')).currentSynthesis.trigger).toBe('LedgerLost');
    await s.put({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'tideway.head.later' }, data, type });
    await s.compose('later', { resources: [configMap('b')] });
    expect((await s.reaches('later', 'Ready')).resources.total).toBe(1);
    expect(await s.names()).toEqual(['a', 'b']);
  });

  it("neither sees nor holds up another namespace's Composition without the right to read it", async ({ expect }) => {
    const [owner, stranger, friend] = await Promise.all([stage(), stage({ rules: [] }), stage()]);
    const dependsOn = [{ namespace: owner.namespace, name: 'base' }];
    await owner.compose('base', { resources: [configMap('a')] });
    await Promise.all([stranger, friend].map((s) => s.compose('c', { resources: [], dependsOn })));
    await friend.reaches('c', 'Ready');
    expect((await stranger.reaches('c', 'WaitingOnDependencies')).dependencyStatus.blockedBy[0].reason).toBe(
      'DependencyForbidden',
    );
    await owner.remove('Composition', 'base');
    expect((await owner.reaches('base', 'WaitingOnDependents')).dependencyStatus.blockedBy).toMatchObject([
      { namespace: friend.namespace },
    ]);
    await friend.remove('Composition', 'c');
    await owner.gone('Composition', 'base');
  });

  // The "remote" cluster is this one, reached as another user: the Composition's own account may not write there.
  it('writes through a kubeconfig from a Secret, which may name no program and no file', async ({ expect }) => {
    const s = await stage({ rules: [may('secrets', ['get'])] });
    const config = JSON.parse(readFileSync(plane.kubeconfig, 'utf8'));
    const spec = { resources: [configMap('a')], kubeConfig: { secretRef: { name: 'k' } } };
    const users = { exec: { exec: { command: 'true' } }, tokenFile: { tokenFile: plane.kubeconfig } };
    for (const [field, user] of Object.entries(users)) {
      await s.put(secret('k', { value: JSON.stringify({ ...config, users: [{ name: 'test', user }] }) }));
      await s.compose('c', { ...spec, adopt: field === 'exec' });
      await s.reaches('c', 'SynthesisBackoff', new RegExp(`${field} is not allowed here`));
    }
    await s.put(secret('k', { value: JSON.stringify(config) }));
    await s.compose('c', spec);
    await s.reaches('c', 'Ready');
    await s.remove('ConfigMap', 'a');
    await s.exists('ConfigMap', 'a');
    const status = async () =>
      (await tideway(['status', 'c', '-n', s.namespace, '--kubeconfig', plane.kubeconfig])).stdout;
    await expect.poll(status).toMatch(/^c is Ready at revision 1.*ConfigMap \S+\/a +ready/s);
    await s.remove('Composition', 'c');
    await s.gone('Composition', 'c');
    expect(await s.names()).toEqual([]);
  });
}
