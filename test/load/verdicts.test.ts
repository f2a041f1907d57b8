// What `check` makes of the shapes that whole repositories have.
import { describe, expect, test } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import { shippedRules } from '../../src/load/config/shipped-rules.ts';
import { loadInputs } from '../../src/load/input.ts';
import { application, configMap, fluxKustomization, object, optionsFor, repository } from './repository.ts';

async function faultsIn(files: Record<string, unknown>): Promise<string[]> {
  const inputs = await loadInputs(optionsFor(repository(files), { lenient: true }));
  return inputs.flatMap(({ root, config, settings, messages: remarks }) => {
    expect(remarks.problems).toEqual([]);
    const { findings } = checkTree(root, { rules: [...shippedRules(), ...config.rules], settings });
    return findings
      .filter(({ kind }) => kind === 'deadlock' || kind === 'race')
      .map(({ phase, kind }) => `${phase} ${kind}`);
  });
}

const crd = (group: string, kind: string) => {
  const plural = `${kind.toLowerCase()}s`;
  return object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${plural}.${group}`, {
    spec: { group, scope: 'Namespaced', names: { kind, plural } },
  });
};

describe('an ApplicationSet', () => {
  const thing = (name: string, annotations = {}) =>
    object('example.com/v1', 'Thing', { name, namespace: 'shop', annotations });
  const rolling = (order: string[], more = {}) => {
    const steps = order.map((name) => ({ matchExpressions: [{ key: 'part', operator: 'In', values: [name] }] }));
    return { type: 'RollingSync', rollingSync: { steps }, ...more };
  };
  const withSet = (strategy: object | undefined, annotations: object) => {
    const metadata = {
      name: '{{name}}',
      labels: { part: '{{name}}' },
      annotations: { 'argocd.argoproj.io/sync-wave': '{{wave}}' },
    };
    const elements = [
      { name: 'web', wave: '0' },
      { name: 'db', wave: '1' },
    ];
    const spec = {
      strategy,
      generators: [{ list: { elements } }],
      template: { metadata, spec: application('', { path: '{{name}}' }).spec },
    };
    return faultsIn({
      'tideway.yaml': { argocd: { healthChecks: ['example.com/Thing', 'argoproj.io/Application'] } },
      'set.yaml': object('argoproj.io/v1alpha1', 'ApplicationSet', { name: 'set', namespace: 'argocd' }, { spec }),
      'web/x.yaml': thing('web', annotations),
      'db/x.yaml': thing('db'),
    });
  };
  const [toBeReady, toGo] = ['ready', 'delete'].map((step) => ({ [`tideway.dev/${step}-needs`]: 'Thing/db exists' }));

  test.each([
    ['ignores the waves of its Applications', undefined, toBeReady, []],
    ['syncs step by step', rolling(['web', 'db']), toBeReady, ['install deadlock']],
    ['finishes with its steps in the right order', rolling(['db', 'web']), toBeReady, []],
    ['takes an Application in no step to be synced by hand', rolling(['web']), toBeReady, []],
    ['deletes all at once', rolling(['db', 'web']), toGo, ['teardown race']],
    ['deletes the last step first', rolling(['db', 'web'], { deletionOrder: 'Reverse' }), toGo, []],
    [
      'deletes in reverse, even where that is wrong',
      rolling(['web', 'db'], { deletionOrder: 'Reverse' }),
      toGo,
      ['teardown deadlock'],
    ],
  ])('%s', async (_, strategy, annotations, faults) => {
    expect(await withSet(strategy, annotations)).toEqual(faults);
  });
});

describe('a deployer that manages its own installation does not wait for it', () => {
  test('Flux', async () => {
    const metadata = { name: 'controller', namespace: 'flux-system' };
    const faults = await faultsIn({
      'cluster/flux-system/sync.yaml': fluxKustomization('flux-system', './cluster'),
      'cluster/flux-system/components.yaml': [
        object('v1', 'Namespace', 'flux-system'),
        crd('kustomize.toolkit.fluxcd.io', 'Kustomization'),
        object('v1', 'ServiceAccount', metadata),
        object('apps/v1', 'Deployment', metadata, {
          spec: { template: { spec: { serviceAccountName: 'controller' } } },
        }),
        object('rbac.authorization.k8s.io/v1', 'ClusterRole', 'controller', {
          rules: [{ apiGroups: ['kustomize.toolkit.fluxcd.io'], resources: ['*'], verbs: ['*'] }],
        }),
        object('rbac.authorization.k8s.io/v1', 'ClusterRoleBinding', 'controller', {
          roleRef: { kind: 'ClusterRole', name: 'controller' },
          subjects: [{ kind: 'ServiceAccount', ...metadata }],
        }),
      ],
      'cluster/apps.yaml': fluxKustomization('apps', './apps'),
      'apps/x.yaml': configMap('x'),
    });
    expect(faults).toEqual([]);
  });

  test('Argo CD', async () => {
    const faults = await faultsIn({
      'root.yaml': application('root', { path: 'apps' }),
      'apps/argocd.yaml': application('argocd', { path: 'argocd' }),
      'argocd/all.yaml': [object('v1', 'Namespace', 'argocd'), crd('argoproj.io', 'Application')],
    });
    expect(faults).toEqual([]);
  });
});

test('a resource beside its HelmRelease cannot be installed unless a helmfile came first, and races with it to go', async () => {
  const chart = { spec: { chart: 'external-secrets', sourceRef: { kind: 'HelmRepository', name: 'charts' } } };
  const files = {
    'ks.yaml': fluxKustomization('apps', './apps'),
    'apps/all.yaml': [
      object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'external-secrets', { spec: { chart } }),
      object('external-secrets.io/v1', 'ExternalSecret', 'login'),
    ],
  };
  expect(await faultsIn(files)).toEqual(['install deadlock', 'teardown race']);
  expect(await faultsIn({ ...files, 'bootstrap/helmfile.yaml': { releases: [{ name: 'external-secrets' }] } })).toEqual(
    ['teardown race'],
  );
});
