import { describe } from 'vitest';
import * as s from '../check/sketches.ts';
import { config, finalized, needing, scenarios } from './model.ts';

const { kustomization, dependsOn, deployment, job, annotated, helmRelease } = s;
const one = (more: string, objects) => ({ 'root.yaml': [kustomization('apps', more)], 'apps/all.yaml': objects });
const two = (first: string, second = dependsOn('first')) => ({
  'root.yaml': [kustomization('first', first), kustomization('second', second)],
  'first/all.yaml': [deployment('web')],
  'second/all.yaml': [config('late')],
});
const CLASS_CRD = s
  .crd('GatewayClass', 'gateway.networking.k8s.io')
  .replace(
    'scope: Namespaced',
    `scope: Cluster, versions: [{name: v1, schema: {openAPIV3Schema: {properties: {status: {default: {conditions: [{type: Ready, status: "False"}]}}}}}}]`,
  );
const WIDGET_CHECK = `wait: true, healthCheckExprs: [{apiVersion: example.com/v1, kind: Widget, current: "status.ready"}]`;

describe('a Kustomization', () =>
  scenarios('flux', {
    'applies in stages and by kind, and deletes in reverse without waiting': {
      given: [
        s.webhook('guard', 'apiGroups: [none], resources: [none], operations: [CREATE]'),
        job('task'),
        deployment('web'),
        'Secret secret',
        config('config'),
        'IngressClass.networking.k8s.io /class',
        'Namespace /other',
        s.crd('Widget', 'example.com'),
      ],
      install: 'widgets.example.com > (widgets.example.com) other > class > config > secret > web > task > guard',
      teardown: '-guard > -task > -web > -secret > -config > -class > -other > -widgets.example.com',
    },
    'is Ready once applied': { given: two(''), install: 'first second > web > (first) > late' },
    'or, with wait, once all is Current and its Jobs are complete': {
      given: { ...two('wait: true'), 'first/job.yaml': [job('task')] },
      install: 'first second > web > (web) task > (task) > (first) > late',
    },
    'or once its healthChecks pass': {
      given: two('healthChecks: [{apiVersion: apps/v1, kind: Deployment, name: web, namespace: app}]'),
      install: 'first second > web > (web) > (first) > late',
    },
    'which may name the objects of others': {
      given: two('healthChecks: [{apiVersion: v1, kind: ConfigMap, name: late, namespace: app}]'),
      install: { findings: ['deadlock order-cycle: Kustomization/second'] },
    },
    'and which wait overrules': {
      given: two('wait: true, healthChecks: [{apiVersion: v1, kind: ConfigMap, name: late, namespace: app}]'),
      install: {},
    },
    'healthCheckExprs wait for an operator, where kstatus would not': {
      given: {
        ...two(WIDGET_CHECK),
        'first/all.yaml': ['Widget.example.com one'],
        'second/all.yaml': s.operator('operator', 'example.com'),
      },
      install: { findings: ['deadlock wait-cycle: Widget/one'] },
    },
    'does not wait for itself': {
      given: { 'apps/all.yaml': [kustomization('apps', 'wait: true'), config('settings')] },
      install: {},
      teardown: {},
    },
    'a cycle of dependsOn waits for ever': {
      given: two(dependsOn('second')),
      install: { order: 'first second', findings: ['deadlock order-cycle: Kustomization/first'] },
    },
    'a readyExpr replaces the wait for Ready': {
      given: two('wait: true', 'dependsOn: [{name: first, readyExpr: "true"}]'),
      install: { order: 'first second > late web > (web)', assumes: 'external-object' },
    },
    'prunes after it applies and before its checks': {
      before: one('wait: true', [
        config('old'),
        config('spared', annotated({ 'kustomize.toolkit.fluxcd.io/prune': 'disabled' })),
      ]),
      given: one('wait: true', [deployment('web')]),
      update: 'apps web > (web) -old',
    },
  }));

describe('its deletion', () =>
  scenarios('flux', {
    'ignores dependsOn': {
      given: {
        ...two(''),
        'first/all.yaml': s.operator('operator', 'example.com'),
        'second/all.yaml': [finalized('one')],
      },
      install: {},
      teardown: { findings: ['race finalizer-stranded: Widget/one'] },
    },
    'WaitForTermination waits once': {
      given: one('deletionPolicy: WaitForTermination', [config('config'), 'Secret secret']),
      teardown: '-apps > -secret > (-secret) -config > (-config)',
    },
    'Orphan deletes nothing': { given: one('deletionPolicy: Orphan', [config('config')]), teardown: '-apps' },
    'nor does one that is suspended': { given: one('suspend: true', [config('config')]), teardown: '-apps' },
  }));

describe('a HelmRelease', () => {
  const release = (more: string, templates, crds?) => ({
    'root.yaml': [
      helmRelease('shop', more).replace(
        'chart: shop, sourceRef: {kind: HelmRepository',
        'chart: ./chart, sourceRef: {kind: GitRepository',
      ),
    ],
    'chart/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
    'chart/templates/all.yaml': templates,
    ...(crds && { 'chart/crds/all.yaml': crds }),
  });
  const chart = [job('task'), config('post', s.helmHook('post-install'))];
  const widget = (more: string) => release(more, ['Widget.example.com one'], [s.crd('Widget', 'example.com')]);
  scenarios('flux', {
    'waits for Jobs too': { given: release('', chart), install: 'shop > task > (task) > post' },
    'unless told not to': {
      given: release('install: {disableWaitForJobs: true}', chart),
      install: 'shop > task > post',
    },
    'runs no hook with disableHooks': {
      given: release('install: {disableHooks: true}, uninstall: {disableHooks: true}', [
        config('main'),
        config('post', s.helmHook('post-install')),
        job('last', s.helmHook('pre-delete')),
      ]),
      install: 'shop > main',
      teardown: '-shop > -main > (-main)',
    },
    'creates a new CRD of crds/ in an upgrade': { before: release('', chart), given: widget(''), update: {} },
    'skips crds/ if it is told to': {
      before: release('', chart),
      given: widget('upgrade: {crds: Skip}'),
      update: { findings: ['deadlock never-applied: Widget/one'] },
    },
    'creates them with CreateReplace too': {
      before: release('', chart),
      given: widget('upgrade: {crds: CreateReplace}'),
      update: {},
    },
  });
});

describe('traps', () =>
  scenarios('flux', {
    'a HelmRelease beside a resource of a kind that it installs': {
      given: [
        helmRelease('cert-manager', 'values: {installCRDs: true}'),
        'Issuer.cert-manager.io own spec: {selfSigned: {}}',
      ],
      install: { order: '', findings: ['deadlock unknown-kind: Issuer/own'] },
    },
    'a waiting parent whose child depends on it': {
      given: { ...one('wait: true', [kustomization('child', dependsOn('apps'))]), 'child/all.yaml': [config('late')] },
      install: { order: 'apps > child', findings: ['deadlock order-cycle: Kustomization/child'] },
    },
    'a class that is not ready until a controller of the main stage runs': {
      given: [
        CLASS_CRD,
        `GatewayClass.gateway.networking.k8s.io /edge ${annotated(needing('Deployment.apps/app/controller'))}`,
        deployment('controller'),
      ],
      install: { findings: ['deadlock wait-cycle: GatewayClass/edge'] },
    },
  }));
