import { describe, expect, it } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import { effectiveEdits, withEdits } from '../../src/deployers/contract/edit.ts';
import type { DeployerName } from '../../src/model/stack.ts';
import * as s from './sketches.ts';

const { deployment, helmHook, hook, job, kustomization, dependsOn, wave } = s;

/** The first fault's help, and its edits as `Kind/name: what`. The edits must leave no fault. */
async function helpOn(sketches: s.Sketches, as: DeployerName, earlier?: s.Sketches) {
  const { root, options } = await s.load(sketches, as);
  const before = earlier && (await s.load(earlier, as)).root;
  const { help, fix } = checkTree(root, { ...options, before }).findings[0]!;
  if (fix) expect(s.faultsOf(checkTree(withEdits(root, fix), options))).toEqual([]);
  const edits = fix && effectiveEdits(fix).map(({ object, sets, says }) => `${s.labelOf(object)} ${sets ?? says}`);
  return { help: help!, edits: edits?.map((edit) => edit.replace(/argocd.argoproj.io\/|helm.sh\/|"/g, '')).sort() };
}

const migrate = (needs: string, metadata = hook('PreSync')) => job('migrate', metadata, needs);
const MOVED = ['Job/migrate hook: Sync', 'Job/migrate sync-wave: -1'];

describe('under Argo CD, a PreSync hook stays before the rollout', () => {
  it('with its claim before it, and no hook itself', async () => {
    const { help, edits } = await helpOn(
      [migrate(s.mountsClaim('data')), `PersistentVolumeClaim data`, deployment('web')],
      'argocd',
    );
    expect(edits).toEqual([...MOVED, 'PersistentVolumeClaim/data sync-wave: -2']);
    expect(help).toContain('It gives up an order: PersistentVolumeClaim data no longer waits for Job migrate.');
    expect(help).toContain('WaitForFirstConsumer');
  });

  it('with a claim that binds for its first consumer beside it', async () => {
    const sketches = [
      migrate(s.mountsClaim('data')),
      `PersistentVolumeClaim data spec: {storageClassName: local}`,
      `StorageClass.storage.k8s.io /local volumeBindingMode: WaitForFirstConsumer`,
      deployment('web', '', s.mountsClaim('data')),
    ];
    expect((await helpOn(sketches, 'argocd')).edits).toEqual([
      ...MOVED,
      'PersistentVolumeClaim/data sync-wave: -1',
      'StorageClass/local sync-wave: -1',
    ]);
  });

  it('with the volume that its claim selects', async () => {
    const sketches = [
      migrate(s.mountsClaim('data')),
      `PersistentVolumeClaim data spec: {storageClassName: "", selector: {matchLabels: {for: data}}}`,
      ['data', 'other'].map((name) => `PersistentVolume /${name} metadata: {labels: {for: ${name}}};`),
    ];
    expect((await helpOn(sketches, 'argocd')).edits).toEqual([
      ...MOVED,
      'PersistentVolume/data sync-wave: -2',
      'PersistentVolumeClaim/data sync-wave: -2',
    ]);
  });

  it('with all that its database needs, in the order that they had', async () => {
    const sketches = [
      migrate(s.runs('set -e\nkubectl rollout status statefulset/db --timeout=5m\npsql')),
      s.statefulSet('db', wave(2), s.mountsSecret('root')),
      `Secret root ${wave(1)}`,
      deployment('web', wave(3)),
      deployment('proxy', wave(-4)),
    ];
    expect((await helpOn(sketches, 'argocd')).edits).toEqual([
      'Job/migrate hook: Sync',
      'Job/migrate sync-wave: -5',
      'Secret/root sync-wave: -7',
      'StatefulSet/db sync-wave: -6',
    ]);
  });

  it('and before the hooks that followed it', async () => {
    const sketches = [
      job('backup', hook('PreSync', -1)),
      migrate(s.mountsClaim('data')),
      job('seed', hook('PreSync', 1)),
      `PersistentVolumeClaim data`,
      deployment('web'),
    ];
    expect((await helpOn(sketches, 'argocd')).edits).toEqual([
      'Job/migrate hook: Sync',
      'Job/migrate sync-wave: -2',
      'Job/seed hook: Sync',
      'Job/seed sync-wave: -1',
      'PersistentVolumeClaim/data sync-wave: -3',
    ]);
  });

  it.each([
    ['Secret/login', `Secret login stringData: {a: b}`, 'login', s.mountsSecret('login')],
    ['Secret/login', `Secret login`, 'login', ''],
    ['Cluster/db', `Cluster.postgresql.cnpg.io db spec: {instances: 1}`, 'db-app', ''],
  ])('and %s, which a sync must not delete, stays ordinary', async (label, needed, secret, shared) => {
    const { edits } = await helpOn([migrate(s.mountsSecret(secret)), needed, deployment('web', '', shared)], 'argocd');
    expect(edits).toEqual([...MOVED, `${label} sync-wave: -2`].sort());
  });

  it('and what it alone uses may join it', async () => {
    const sketches = [migrate(s.mountsConfig('sql')), `ConfigMap sql data: {a: b}`, deployment('web')];
    const { help, edits } = await helpOn(sketches, 'argocd');
    expect(edits).toEqual(['ConfigMap/sql hook: PreSync', 'ConfigMap/sql sync-wave: -1']);
    expect(help).toContain('ConfigMap sql is deleted and made again at each sync');
  });
});

describe('under Helm, a pre-upgrade hook stays before the rollout', () => {
  const early = helmHook('pre-install,pre-upgrade');

  it('and its claim is made once and never deleted', async () => {
    const sketches = [migrate(s.mountsClaim('data'), early), `PersistentVolumeClaim data`, deployment('web')];
    const { help, edits } = await helpOn(sketches, 'helm');
    expect(edits).toEqual(
      ['hook-delete-policy: hook-failed', 'hook-weight: -1', 'hook: pre-install', 'resource-policy: keep'].map(
        (edit) => `PersistentVolumeClaim/data ${edit}`,
      ),
    );
    expect(help).toMatch(/first put helm.sh\/resource-policy=keep on PersistentVolumeClaim data.*never updates/);
  });

  it('and a Secret that the rollout shares still follows upgrades', async () => {
    const login = s.mountsSecret('login');
    const sketches = [
      migrate(login, helmHook('pre-install')),
      `Secret login data: {a: YQ==}`,
      deployment('web', '', login),
    ];
    expect((await helpOn(sketches, 'helm')).edits).toEqual(
      ['hook-weight: -1', 'hook: pre-install,pre-upgrade', 'resource-policy: keep'].map(
        (edit) => `Secret/login ${edit}`,
      ),
    );
  });

  it('so there is no fix if it needs a workload', async () => {
    const waits = s.runs('set -e\nkubectl rollout status statefulset/db --timeout=5m\npsql');
    const { help, edits } = await helpOn([migrate(waits, early), s.statefulSet('db'), deployment('web')], 'helm');
    expect(edits).toBeUndefined();
    expect(help).toMatch(
      /^to keep Job migrate before the rollout, install StatefulSet db first.*post-install,pre-upgrade/,
    );
  });
});

describe('the help on a change', () => {
  const flux = (...root: string[]) => ({
    'root.yaml': root,
    'a/all.yaml': [`ConfigMap a`],
    'b/all.yaml': [`ConfigMap b`],
  });
  const waiting = (name: string) => kustomization(name, dependsOn(name === 'a' ? 'b' : 'a'));

  it.each([
    ['a', 'b'],
    ['b', 'a'],
  ])('leaves the old dependsOn of %s, in either order of the documents', async (old, added) => {
    for (const root of [
      [old, added],
      [added, old],
    ]) {
      const { edits } = await helpOn(flux(...root.map(waiting)), 'flux', flux(waiting(old), kustomization(added)));
      expect(edits).toEqual([`Kustomization/${added} remove ${old} from the dependsOn of %`]);
    }
  });

  it('restores the wave that has changed', async () => {
    const revision = (number: number) => [
      deployment('web', wave(number), s.mountsSecret('login')),
      `Secret login ${wave(2)}`,
    ];
    expect((await helpOn(revision(1), 'argocd', revision(5))).edits).toEqual(['Deployment/web sync-wave: 5']);
  });

  it('moves the object that is new', async () => {
    const old = [`Secret login ${wave(2)}`];
    const { edits } = await helpOn([old, deployment('web', wave(1), s.mountsSecret('login'))], 'argocd', old);
    expect(edits).toEqual([expect.stringMatching(/^Deployment\/web sync-wave/)]);
  });

  it('does not undo the move of a Job to before the rollout', async () => {
    const revision = (number: number) => [
      migrate(s.mountsSecret('login'), wave(number)),
      `Secret login`,
      deployment('web'),
    ];
    expect((await helpOn(revision(-1), 'argocd', revision(1))).edits).toEqual(['Secret/login sync-wave: -1']);
  });
});
