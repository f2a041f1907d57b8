import * as s from '../sketches.ts';
import { variantsUnder } from './variant.ts';

const variant = variantsUnder('flux');
const { kustomization, dependsOn, deployment, helmRelease } = s;
const WAIT = 'wait: true';

export default [
  variant(
    'three Kustomizations in a ring',
    'install deadlock order-cycle: Kustomization/a',
    'Kustomization/c',
    'from the dependsOn',
    (ok) => ({
      'root.yaml': [
        kustomization('a', ok ? '' : dependsOn('c')),
        kustomization('b', dependsOn('a')),
        kustomization('c', dependsOn('b')),
      ],
      ...Object.fromEntries(['a', 'b', 'c'].map((name) => [`${name}/all.yaml`, [`ConfigMap ${name}`]])),
    }),
  ),
  variant(
    'two HelmReleases that depend on each other',
    'install deadlock order-cycle: HelmRelease/api',
    'HelmRelease/db',
    'from the dependsOn',
    (ok) => [helmRelease('api', dependsOn('db')), helmRelease('db', ok ? '' : dependsOn('api'))],
  ),
  variant(
    'a child that depends on a parent which waits for it',
    'install deadlock order-cycle: Kustomization/child',
    'Kustomization/parent',
    'from the dependsOn',
    (ok) => ({
      'root.yaml': [kustomization('parent', ok ? '' : WAIT)],
      'parent/all.yaml': [kustomization('child', dependsOn('parent'))],
      'child/all.yaml': [`ConfigMap one`],
    }),
  ),
  variant(
    'a Secret in a Kustomization that depends on its user',
    'install deadlock wait-cycle: Deployment/web',
    'Secret/login',
    'move Deployment web to a new Kustomization',
    (ok) => ({
      'root.yaml': [
        kustomization('web', `${WAIT}, ${ok ? dependsOn('secrets') : ''}`),
        kustomization('secrets', ok ? '' : dependsOn('web')),
      ],
      'web/all.yaml': [deployment('web', '', s.mountsSecret('login'))],
      'secrets/all.yaml': [`Secret login`],
    }),
  ),
  variant(
    'a health check on a Deployment that needs a later Certificate',
    'install deadlock wait-cycle: Deployment/web',
    'Certificate/tls',
    'from the dependsOn',
    (ok) => ({
      'root.yaml': [
        kustomization(
          'web',
          ok ? '' : 'healthChecks: [{apiVersion: apps/v1, kind: Deployment, name: web, namespace: app}]',
        ),
        kustomization('certs', dependsOn('web')),
      ],
      'web/all.yaml': [deployment('web', '', s.mountsSecret('tls'))],
      'certs/all.yaml': [`Certificate.cert-manager.io tls spec: {secretName: tls, issuerRef: {name: elsewhere}}`],
    }),
  ),
  variant(
    'an address pool beside the release of MetalLB',
    'install deadlock unknown-kind: IPAddressPool/main',
    'HelmRelease/metallb',
    'new Kustomization',
    (ok) => ({
      'root.yaml': [kustomization('network', WAIT), kustomization('pools', dependsOn('network'))],
      'network/all.yaml': [helmRelease('metallb'), !ok && `IPAddressPool.metallb.io/v1beta1 main`],
      'pools/all.yaml': [`ConfigMap other`, ok && `IPAddressPool.metallb.io/v1beta1 main`],
    }),
  ),
  variant(
    'a namespace in a Kustomization that comes later',
    'install deadlock wait-cycle: ConfigMap/settings',
    'Namespace/shop',
    'move ConfigMap settings to a new Kustomization',
    (ok) => ({
      'root.yaml': [
        kustomization('config', ok ? dependsOn('spaces') : ''),
        kustomization('spaces', ok ? '' : dependsOn('config')),
      ],
      'config/all.yaml': [`ConfigMap shop/settings`],
      'spaces/all.yaml': [`Namespace /shop`],
    }),
  ),
  variant(
    'values in a Kustomization that depends on their release',
    'install deadlock wait-cycle: HelmRelease/web',
    'Secret/values',
    'move HelmRelease web to a new Kustomization',
    (ok) => ({
      'root.yaml': [kustomization('web', WAIT), kustomization('values', ok ? '' : dependsOn('web'))],
      'web/all.yaml': [helmRelease('web', 'valuesFrom: [{kind: Secret, name: values}]')],
      'values/all.yaml': [`Secret values`],
    }),
  ),
  variant(
    'a webhook that checks the resource of its own Kustomization',
    'install race webhook-unavailable: Widget/one',
    'ValidatingWebhookConfiguration/guard',
    'Checked',
    (ok) => ({
      'root.yaml': [kustomization('guard', ok ? dependsOn('backend') : ''), kustomization('backend', WAIT)],
      'guard/all.yaml': [s.webhook('guard', 'operations: [CREATE], apiGroups: [example.com], resources: [widgets]')],
      'backend/all.yaml': [s.service('guard'), deployment('guard'), `Widget.example.com one`],
    }),
  ),
  variant(
    'a release pruned with the resources that it finalizes',
    'teardown race finalizer-stranded: ScaledObject/web',
    'HelmRelease/keda',
    'deletionPolicy: Orphan',
    (ok) => ({
      'root.yaml': [
        kustomization('keda', `${WAIT}${ok ? ', deletionPolicy: Orphan' : ''}`),
        kustomization('scalers', dependsOn('keda')),
      ],
      'keda/all.yaml': [helmRelease('keda')],
      'scalers/all.yaml': [`ScaledObject.keda.sh/v1alpha1 web spec: {scaleTargetRef: {name: elsewhere}}`],
    }),
  ),
  variant(
    'an operator and its resource in one Kustomization',
    'teardown race finalizer-stranded: Widget/one',
    'Deployment/widgets',
    'prune: disabled',
    (ok) => ({
      'root.yaml': [kustomization('all')],
      'all/all.yaml': [
        s.operator('widgets', 'example.com', s.annotated({ 'kustomize.toolkit.fluxcd.io/prune': ok && 'disabled' })),
        `Widget.example.com one ${s.annotated({}, 'finalizers: [example.com/clean-up]')}`,
      ],
    }),
  ),
];
