// `Release.try` fails unless Helm sends exactly the requests that the model reaches, in an order that the model allows.
import { describe, expect, test } from 'vitest';
import { configMap, definition, deployment, job, object, service } from '../engine/objects.ts';
import { Release } from './real-helm.ts';

const FINE = { faults: [], helm: 'succeeds' };
const RBAC = 'rbac.authorization.k8s.io';
const hook = (events: string, weight = 0, policy?: string) => ({
  'helm.sh/hook': events,
  'helm.sh/hook-weight': String(weight),
  ...(policy && { 'helm.sh/hook-delete-policy': policy }),
});
const secret = (name: string, annotations?) => object('v1', 'Secret', name, annotations);
const mounts = (secretName: string) => ({ volumes: [{ name: 'secret', secret: { secretName } }] });
const jobWith = (name: string, annotations, podSpec) => {
  const manifest = job(name, annotations);
  Object.assign(manifest.spec.template.spec, podSpec);
  return manifest;
};
const roleFor = (name: string, apiGroup: string) => [
  object(
    `${RBAC}/v1`,
    'RoleBinding',
    name,
    {},
    { roleRef: { apiGroup: RBAC, kind: 'Role', name }, subjects: [{ kind: 'ServiceAccount', name }] },
  ),
  object(`${RBAC}/v1`, 'Role', name, {}, { rules: [{ apiGroups: [apiGroup], resources: ['*'], verbs: ['*'] }] }),
  object('v1', 'ServiceAccount', name),
];

function chartTest(title: string, body: (release: Release, apiGroup: string) => Promise<void>) {
  test(title, async () => {
    const release = await Release.create();
    await body(release, `${release.namespace}.example.com`).finally(() => release.close());
  });
}

describe.concurrent('the model of Helm, against Helm 4', () => {
  chartTest(
    'many kinds, crds/ and resource policies, through install, upgrade and uninstall',
    async (release, apiGroup) => {
      const { namespace } = release;
      const crds = [definition(apiGroup, 'Zebra'), definition(apiGroup, 'Aardvark')];
      const staying = [
        object(`${apiGroup}/v1`, 'Zebra', 'one'),
        object(`${apiGroup}/v1`, 'Aardvark', 'one'),
        object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', namespace),
        object(
          'networking.k8s.io/v1',
          'Ingress',
          'web',
          {},
          { spec: { defaultBackend: { service: { name: 'web', port: { number: 80 } } } } },
        ),
        object(
          'batch/v1',
          'CronJob',
          'nightly',
          {},
          { spec: { schedule: '0 0 1 1 *', jobTemplate: { spec: job('task').spec } } },
        ),
        job('task'),
        deployment('web', {}, mounts('login')),
        service('web'),
        ...roleFor('reader', 'other.example.com'),
        secret('login'),
        configMap('any-policy', { 'helm.sh/resource-policy': 'other' }),
        object('networking.k8s.io/v1', 'NetworkPolicy', 'open', {}, { spec: { podSelector: {} } }),
        object('scheduling.k8s.io/v1', 'PriorityClass', namespace, {}, { value: 1 }),
      ];
      const leaving = [
        service('old'),
        configMap('old', { 'helm.sh/resource-policy': 'other' }),
        secret('old'),
        configMap('kept', { 'helm.sh/resource-policy': 'keep' }),
      ];
      expect(await release.try('install', { crds, templates: [...staying, ...leaving] })).toMatchObject(FINE);
      expect(await release.try('update', { crds, templates: [...staying, configMap('new')] })).toMatchObject(FINE);
      expect(await release.try('teardown')).toMatchObject(FINE);
    },
  );

  chartTest('hooks of every weight, name, kind and policy', async (release) => {
    const templates = [
      jobWith('migrate', hook('pre-install', 1, 'hook-succeeded'), mounts('login')),
      secret('login', hook('pre-install', -1, 'hook-succeeded')),
      configMap('twin', hook('pre-install')),
      secret('twin', hook('pre-install')),
      service('earlier-by-name', hook('pre-install')),
      configMap('dropped', hook('pre-install,later')),
      configMap('probe', hook('test')),
      configMap('both', hook('pre-install,post-install', 5)),
      configMap('again', hook('post-install,pre-delete')),
      job('sweep', hook('post-delete', 0, 'hook-succeeded')),
      deployment('web'),
    ];
    expect(await release.try('install', { templates })).toMatchObject(FINE);
    expect(await release.try('teardown')).toMatchObject(FINE);
  });

  chartTest('an upgrade runs a hook again, which may use what the install made', async (release) => {
    const migrate = (events) => jobWith('migrate', hook(events), mounts('login'));
    expect(
      await release.try('install', { templates: [migrate('post-install,pre-upgrade'), secret('login')] }),
    ).toMatchObject(FINE);
    expect(
      await release.try('update', { templates: [migrate('pre-install,pre-upgrade'), secret('login')] }),
    ).toMatchObject(FINE);
  });

  chartTest('a pre-install Job that mounts an ordinary Secret sticks', async (release) => {
    const templates = [
      jobWith('migrate', hook('pre-install'), mounts('login')),
      secret('login'),
      configMap('first', hook('pre-install', -1)),
    ];
    expect(await release.try('install', { templates })).toMatchObject({
      faults: ['install deadlock wait-cycle: Job/migrate'],
      helm: 'waits',
    });
  });

  chartTest('so does one whose account is ordinary', async (release) => {
    const templates = [
      jobWith('migrate', hook('pre-install'), { serviceAccountName: 'runner' }),
      object('v1', 'ServiceAccount', 'runner'),
    ];
    expect(await release.try('install', { templates })).toMatchObject({
      faults: ['install deadlock wait-cycle: Job/migrate'],
      helm: 'waits',
    });
  });

  const awaitedHook = {
    templates: [deployment('web', {}, mounts('made')), service('web'), secret('made', hook('post-install'))],
  };
  chartTest('a Deployment that needs a post-install hook sticks with --wait', async (release) => {
    expect(await release.try('install', awaitedHook)).toMatchObject({
      faults: ['install deadlock wait-cycle: Deployment/web'],
      helm: 'waits',
    });
  });

  chartTest('and not without it', async (release) => {
    expect(await release.try('install', awaitedHook, { wait: false })).toMatchObject(FINE);
  });

  chartTest('--wait passes a Job, a paused Deployment and a silent custom resource', async (release, apiGroup) => {
    const templates = [
      jobWith('task', {}, mounts('made')),
      deployment('paused', {}, mounts('made'), { paused: true }),
      object(`${apiGroup}/v1`, 'Widget', 'one'),
      secret('made', hook('post-install')),
    ];
    expect(await release.try('install', { crds: [definition(apiGroup, 'Widget', {}, true)], templates })).toMatchObject(
      FINE,
    );
  });

  chartTest('a resource whose CRD is in templates/ fails before anything is sent', async (release, apiGroup) => {
    const templates = [
      definition(apiGroup, 'Widget'),
      object(`${apiGroup}/v1`, 'Widget', 'one'),
      configMap('first', hook('pre-install')),
    ];
    expect(await release.try('install', { templates })).toEqual({
      faults: ['install deadlock unknown-kind: Widget/one'],
      helm: 'fails',
      output: expect.stringContaining('no matches for kind "Widget"'),
    });
  });

  chartTest('an uninstall takes an operator before the resource that it finalizes', async (release, apiGroup) => {
    const widget = object(`${apiGroup}/v1`, 'Widget', 'one');
    widget.metadata.finalizers = [`${apiGroup}/cleanup`];
    const operator = [deployment('operator', {}, { serviceAccountName: 'operator' }), ...roleFor('operator', apiGroup)];
    const templates = [widget, ...operator, configMap('last', hook('post-delete'))];
    expect(await release.try('install', { crds: [definition(apiGroup, 'Widget')], templates })).toMatchObject(FINE);
    expect(await release.try('teardown')).toMatchObject({
      faults: ['teardown deadlock finalizer-stranded: Widget/one'],
      helm: 'waits',
    });
    expect(await release.get('Deployment', 'operator')).toBeUndefined();
    expect((await release.get(`Widget.${apiGroup}`, 'one')).metadata.deletionTimestamp).toBeDefined();
  });

  chartTest('a post-delete Job whose account was uninstalled sticks', async (release) => {
    const templates = [
      secret('login'),
      jobWith('sweep', hook('post-delete'), { serviceAccountName: 'runner' }),
      object('v1', 'ServiceAccount', 'runner'),
    ];
    expect(await release.try('install', { templates })).toMatchObject(FINE);
    expect(await release.try('teardown')).toMatchObject({
      faults: ['teardown deadlock deleted-too-early: Job/sweep'],
      helm: 'waits',
    });
  });
});
