import { describe, expect, test } from 'vitest';
import { conditions, running, Scene, widget } from './setup.ts';
import { account, deployment, mayUpdate, object, podSpec } from './stuck-states.ts';

const CASCADE = 'resources-finalizer.argocd.argoproj.io';
const wave = (number, more = {}) => ({ annotations: { 'argocd.argoproj.io/sync-wave': String(number), ...more } });
const entry = ({ apiVersion, kind, metadata }, more = {}) => ({
  group: apiVersion.includes('/') ? apiVersion.split('/')[0] : undefined,
  kind,
  namespace: 'default',
  name: metadata.name,
  syncWave: Number(metadata.annotations?.['argocd.argoproj.io/sync-wave'] ?? 0),
  ...more,
});
const syncing = (phase, resources, message = '') => ({ operationState: { phase, message, syncResult: { resources } } });
const needy = deployment('web', podSpec({}, { envFrom: [{ secretRef: { name: 'database' } }] }), 1, wave(1));

function application(name, health, members, { status = {}, spec = {}, finalizers = [CASCADE] } = {}) {
  const resources = members.map((member) => (member.metadata ? entry(member) : member));
  return object(
    'argoproj.io/v1alpha1',
    'Application',
    name,
    {
      spec: {
        project: 'default',
        destination: { server: 'https://kubernetes.default.svc', namespace: 'default' },
        ...spec,
      },
      status: { health: { status: health }, sync: { status: 'Synced' }, resources, ...status },
    },
    { finalizers },
  );
}

const controller = (replicas = 1) => [
  ...account('default', 'argocd', mayUpdate('argoproj.io', 'applications')),
  replicas
    ? running(deployment('argocd', podSpec({ serviceAccountName: 'argocd' })))
    : deployment('argocd', podSpec({ serviceAccountName: 'argocd' }), 0),
];

async function deleted(app, ...others) {
  const scene = await Scene.of(...controller(), app, ...others);
  await scene.delete(app);
  return scene;
}

describe('an Argo CD Application', () => {
  test('that is Healthy is not stuck', async () => {
    const scene = await Scene.of(application('shop', 'Healthy', []));
    expect(await scene.why('app/shop')).toMatchObject({ state: 'ready', stuck: false, chain: [], repairs: [] });
  });

  test('that is Progressing leads through a child Application, with no health kept in its status', async () => {
    const child = application('shop', 'Progressing', [needy]);
    const scene = await Scene.of(needy, child, application('root', 'Progressing', [child]));
    expect((await scene.why('application/root')).texts).toEqual([
      'Application root is not Healthy until Application shop is Healthy',
      'Application shop is not Healthy until Deployment web is ready',
      'Deployment web is not ready until Secret database exists',
      'Secret database does not exist in namespace default',
    ]);
  });

  test('whose server is https://kubernetes.default has its objects in this cluster', async () => {
    const spec = { destination: { server: 'https://kubernetes.default', namespace: 'default' } };
    const scene = await Scene.of(needy, application('shop', 'Progressing', [needy], { spec }));
    expect((await scene.why('app/shop')).texts.at(-1)).toBe('Secret database does not exist in namespace default');
  });

  test('that is Progressing for an Ingress says so', async () => {
    const ingress = object('networking.k8s.io/v1', 'Ingress', 'site', { spec: { ingressClassName: 'nginx' } });
    const scene = await Scene.of(ingress, application('shop', 'Progressing', [ingress]));
    expect((await scene.why('app/shop')).texts.at(-1)).toBe('IngressClass nginx does not exist');
  });

  test('whose wave needs a later one is a loop', async () => {
    const secret = object('v1', 'Secret', 'database', {}, wave(2));
    const status = syncing('Running', [entry(needy, { hookPhase: 'Running' })]);
    const scene = await Scene.of(needy, application('shop', 'Progressing', [needy, secret], { status }));
    const { loopsTo, text } = await scene.why('app/shop');
    expect(loopsTo).toBe(0);
    expect(text).toMatchInlineSnapshot(`
      "Application default/shop is not ready: it is Progressing and Synced, and a sync is running

        ┌─▶ Application shop cannot finish its sync until Deployment web is ready, in wave 1
        │     Argo CD starts a step only once the one before is healthy. Not yet started: Secret database (wave 2).
        │   Deployment web is not ready until Secret database exists
        │     Its containers take environment variables from it.
        │   Secret database does not exist until it is applied by Application shop, in wave 2
        └── root cause: these wait for each other

      Repairs, the safest first:
        1. In its source, give Secret default/database a wave no later than that of what needs it."
    `);
  });

  test('with no sync running is in no loop, whatever it has yet to apply', async () => {
    const scene = await Scene.of(
      needy,
      application('shop', 'Progressing', [needy, object('v1', 'Secret', 'database')]),
    );
    const { loopsTo, chain, repairs } = await scene.why('app/shop');
    expect([loopsTo, chain.at(-1)!.because, repairs[0]!.text]).toEqual([
      undefined,
      'No sync is running.',
      'Sync Application default/shop.',
    ]);
  });

  test("whose wait only Argo CD can judge quotes Argo CD's message", async () => {
    const status = syncing('Running', [entry(widget('w'), { hookPhase: 'Running', message: 'Waiting for shards' })]);
    const scene = await Scene.of(widget('w'), application('shop', 'Progressing', [widget('w')], { status }));
    expect((await scene.why('app/shop')).chain).toMatchObject([
      { text: expect.stringContaining('until Argo CD finds Widget w healthy'), because: 'Waiting for shards' },
    ]);
  });

  test('whose sync failed on a Secret does not repeat what the error quotes', async () => {
    const message = 'error when patching: Secret "s" is invalid: hunter2';
    const status = {
      ...syncing('Failed', [entry(object('v1', 'Secret', 's'), { status: 'SyncFailed', message })], message),
      sync: { status: 'OutOfSync' },
      conditions: [{ type: 'SyncError', message }],
    };
    const { texts, text } = await (await Scene.of(application('shop', 'Healthy', [], { status }))).why('app/shop');
    expect(texts).toEqual(['Application shop cannot sync: Secret s: is invalid']);
    expect(text).not.toContain('hunter2');
  });

  test('that cannot be rendered gives its condition', async () => {
    const status = { conditions: [{ type: 'ComparisonError', message: 'app path does not exist' }] };
    const scene = await Scene.of(application('shop', 'Healthy', [], { status }));
    expect((await scene.why('app/shop')).texts).toEqual([
      'Application shop cannot sync: ComparisonError: app path does not exist',
    ]);
  });

  test('in another cluster is not judged by the objects of this one', async () => {
    const members = [entry(needy, { health: { status: 'Degraded', message: 'deadline exceeded' } })];
    const scene = await Scene.of(
      needy,
      application('shop', 'Degraded', members, { spec: { destination: { name: 'edge' } } }),
    );
    const { texts, unseen } = await scene.why('app/shop');
    expect(texts).toEqual(['Application shop is not Healthy while Argo CD finds Deployment web Degraded']);
    expect(unseen).toMatchObject([{ code: 'elsewhere' }]);
  });

  test('stuck in Deleting leads to the finalizer whose operator an earlier wave took', async () => {
    const stuck = widget('w', { finalizers: ['example.com/clean-up'], ...wave(1) });
    const rest = object('v1', 'ConfigMap', 'settings');
    const scene = await deleted(
      application('shop', 'Progressing', [stuck, rest, deployment('operator', podSpec(), 1, wave(2))]),
      stuck,
      rest,
    );
    await scene.delete(stuck);
    expect((await scene.why('app/shop')).text).toMatchInlineSnapshot(`
      "Application default/shop is terminating: it was deleted 0.0s ago

        Application shop does not go away until Widget w is gone, in wave 1
          Argo CD deletes the highest wave first, and nothing more while any object is terminating. Already gone: Deployment operator (wave 2). Not yet deleted: ConfigMap settings.
        root cause: Widget w is held by the finalizer example.com/clean-up, and no operator that would remove it is found in the cluster
          Field manager kubectl added it. Nothing in RBAC or in its field managers points to a workload. An operator that runs outside the cluster, or with rights over everything, may not show.

      Repairs, the safest first:
        1. Bring back the operator that handles example.com/clean-up, and keep it until the object is gone.
        2. [destructive] As a last resort, remove the finalizer example.com/clean-up from Widget default/w.
             kubectl patch widget.example.com/w -n default --type=json -p '[{"op":"test","path":"/metadata/finalizers/0","value":"example.com/clean-up"},{"op":"remove","path":"/metadata/finalizers/0"}]'
           Leaves behind: The clean-up behind example.com/clean-up never runs: what was made for Widget w outside the cluster, or without an owner reference, stays.
        3. [destructive] As a last resort, remove the finalizer resources-finalizer.argocd.argoproj.io from Application default/shop.
             kubectl patch application.argoproj.io/shop -n default --type=json -p '[{"op":"test","path":"/metadata/finalizers/0","value":"resources-finalizer.argocd.argoproj.io"},{"op":"remove","path":"/metadata/finalizers/0"}]'
           Leaves behind: Widget default/w, ConfigMap default/settings, with nothing to manage or delete them."
    `);
  });

  test('stuck in Deleting behind its own sync offers to end that', async () => {
    const status = syncing('Running', [entry(needy, { hookPhase: 'Running' })]);
    const { texts, repairs } = await (
      await deleted(application('shop', 'Progressing', [needy], { status }), needy)
    ).why('app/shop');
    expect(texts[0]).toContain('is not deleted while its sync runs');
    expect(repairs.map(({ risk }) => risk)).toEqual(['safe', 'disruptive', 'destructive']);
    expect(repairs[2]!.leaves).toContain('Deployment default/web');
  });

  test('stuck in Deleting without its project', async () => {
    const scene = await deleted(application('shop', 'Healthy', [], { spec: { project: 'team' } }));
    expect((await scene.why('app/shop')).texts.at(-1)).toBe('AppProject team does not exist in namespace default');
  });

  test('stuck in Deleting until the deletion is approved', async () => {
    const member = widget('w', { annotations: { 'argocd.argoproj.io/sync-options': 'Delete=confirm' } });
    const { texts, repairs } = await (await deleted(application('shop', 'Healthy', [member]), member)).why('app/shop');
    expect(texts).toEqual([expect.stringContaining('Widget w has Delete=confirm')]);
    expect(repairs[0]!.kubectl).toContain('argocd.argoproj.io/deletion-approved=2026-01-01T00:00:00Z');
  });

  test('stuck in Deleting on a hook', async () => {
    const annotations = {
      'argocd.argoproj.io/hook': 'PostDelete',
      'argocd.argoproj.io/tracking-id': 'shop:batch/Job:default/tidy',
    };
    const hook = object(
      'batch/v1',
      'Job',
      'tidy',
      { spec: { template: { spec: podSpec({ serviceAccountName: 'tidy' }) } } },
      { annotations },
    );
    const scene = await deleted(
      application('shop', 'Healthy', [], { finalizers: ['post-delete-finalizer.argocd.argoproj.io'] }),
      hook,
    );
    expect((await scene.why('app/shop')).texts).toEqual([
      'Application shop does not go away until Job tidy has completed',
      'Job tidy gets no pods until ServiceAccount tidy exists',
      'ServiceAccount tidy does not exist in namespace default',
    ]);
  });

  test('stuck in Deleting with its controller down', async () => {
    const app = application('shop', 'Healthy', []);
    const scene = await Scene.of(...controller(0), app);
    await scene.delete(app);
    expect((await scene.why('app/shop')).texts.at(-1)).toBe('Deployment argocd is scaled to zero');
  });
});

describe('Flux', () => {
  const source = (status = 'True', message = '') =>
    object('source.toolkit.fluxcd.io/v1', 'GitRepository', 'repo', { status: conditions('Ready', status, message) });
  const kustomization = (name, spec, reason, message = '', ids: string[] = []) =>
    object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', name, {
      spec: { sourceRef: { kind: 'GitRepository', name: 'repo' }, ...spec },
      status: { ...conditions('Ready', 'False', message, reason), inventory: { entries: ids.map((id) => ({ id })) } },
    });

  test('a dependency leads to its source', async () => {
    const scene = await Scene.of(
      source('False', 'authentication required'),
      kustomization('apps', {}, 'ArtifactFailed'),
    );
    expect((await scene.why('ks/apps')).texts).toEqual([
      'Kustomization apps is not ready until GitRepository repo is ready',
      'GitRepository repo is not ready: Ready=False: authentication required',
    ]);
  });

  test('a missing source is named by its kind', async () => {
    const scene = await Scene.of(kustomization('apps', {}, 'ArtifactFailed'), { ...source(), kind: 'Bucket' });
    expect((await scene.why('ks/apps')).texts.at(-1)).toBe('GitRepository repo does not exist in namespace default');
  });

  test('dependsOn leads to a health check, and to what that waits for', async () => {
    const message = "health check failed after 30s: timeout waiting for: [Deployment/default/web status: 'InProgress']";
    const scene = await Scene.of(
      source(),
      needy,
      deployment('other'),
      kustomization('apps', { dependsOn: [{ name: 'base' }] }, 'DependencyNotReady'),
      kustomization('base', { wait: true }, 'HealthCheckFailed', message, [
        'default_other_apps_Deployment',
        'default_web_apps_Deployment',
      ]),
    );
    const { texts, others } = await scene.why('ks/apps');
    expect(texts).toEqual([
      'Kustomization apps is not applied until Kustomization base is ready',
      'Kustomization base is not ready until Deployment web is ready',
      'Deployment web is not ready until Secret database exists',
      'Secret database does not exist in namespace default',
    ]);
    expect(others).toEqual([]);
  });

  test('a waiting parent whose child depends on it is a loop', async () => {
    const scene = await Scene.of(
      source(),
      kustomization('top', { dependsOn: [{ name: 'parent' }] }, 'DependencyNotReady'),
      kustomization('parent', { wait: true }, 'Progressing', '', [
        'default_child_kustomize.toolkit.fluxcd.io_Kustomization',
      ]),
      kustomization('child', { dependsOn: [{ name: 'parent' }] }, 'DependencyNotReady'),
    );
    const { chain, loopsTo, repairs } = await scene.why('ks/top');
    expect([chain.length, loopsTo]).toEqual([3, 1]);
    expect(repairs[0]!.text).toBe('In its source, take parent out of the dependsOn of Kustomization default/child.');
  });

  test('a failed build is its own cause, whatever was applied before', async () => {
    const scene = await Scene.of(
      source(),
      needy,
      kustomization('apps', { wait: true }, 'BuildFailed', 'no such file', ['default_web_apps_Deployment']),
    );
    expect((await scene.why('ks/apps')).texts).toEqual(['Kustomization apps is not ready: Ready=False: no such file']);
  });

  test('a suspended object is the root cause', async () => {
    const scene = await Scene.of(source(), kustomization('apps', { suspend: true }, 'Progressing'));
    expect((await scene.why('ks/apps')).text).toContain(
      `kubectl patch kustomization.kustomize.toolkit.fluxcd.io/apps -n default --type=merge -p '{"spec":{"suspend":false}}'`,
    );
  });

  test("a HelmRelease's workloads are known by their labels", async () => {
    const labels = { 'helm.toolkit.fluxcd.io/name': 'shop', 'helm.toolkit.fluxcd.io/namespace': 'default' };
    const release = object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'shop', {
      spec: {},
      status: conditions('Ready', 'False', 'context deadline exceeded', 'InstallFailed'),
    });
    const scene = await Scene.of(release, { ...needy, metadata: { name: 'web', labels } });
    expect((await scene.why('helmrelease/shop')).texts.at(-1)).toContain('Secret database does not exist');
  });

  test('removing its finalizer leaves its inventory', async () => {
    const apps = kustomization('apps', {}, '', '', [
      'default_web_apps_Deployment',
      '_system__viewer_rbac.authorization.k8s.io_ClusterRole',
    ]);
    const role = object('rbac.authorization.k8s.io/v1', 'ClusterRole', 'system:viewer');
    const scene = await Scene.of(needy, role, {
      ...apps,
      metadata: { name: 'apps', finalizers: ['finalizers.fluxcd.io'] },
    });
    await scene.delete(apps);
    expect((await scene.why('ks/apps')).repairs.at(-1)!.leaves).toBe(
      'Deployment default/web, ClusterRole system:viewer, never to be pruned.',
    );
  });
});
