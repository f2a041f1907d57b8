// Inputs that look like faults and are none.
import { expect, it } from 'vitest';
import type { DeployerName } from '../../src/model/stack.ts';
import * as s from './sketches.ts';

const { wave, hook, helmHook, job, deployment, kustomization, dependsOn, annotated } = s;
const SOURCE = 'source.toolkit.fluxcd.io';

const QUIET: [string, DeployerName, s.Sketches][] = [
  [
    "another controller's finalizer on a Secret that a workload may write",
    'argocd',
    [
      [
        `ServiceAccount sync`,
        deployment('sync', '', 'serviceAccountName: sync'),
        `Secret login ${annotated({}, 'finalizers: [example.com/protect]')}`,
      ],
      `Role.rbac.authorization.k8s.io sync rules: [{apiGroups: [""], resources: [secrets], verbs: [update]}]`,
      `RoleBinding.rbac.authorization.k8s.io sync roleRef: {kind: Role, name: sync}, subjects: [{kind: ServiceAccount, name: sync}]`,
    ],
  ],
  [
    'an optional Secret in a later wave',
    'argocd',
    [
      deployment('web', '', 'volumes: [{name: v, secret: {secretName: late, optional: true}}]'),
      `Secret late ${wave(1)}`,
    ],
  ],
  [
    'a CronJob a wave before its Secret',
    'argocd',
    [s.cronJob('nightly', '', s.mountsSecret('late')), `Secret late ${wave(1)}`],
  ],
  [
    'a Secret of the same name in another namespace',
    'argocd',
    [job('migrate', hook('PreSync'), s.mountsSecret('login')), `Secret other/login`],
  ],
  [
    'a Namespace and a CRD in a later wave, which Argo CD moves up',
    'argocd',
    [`Widget.example.com shop/one`, `Namespace /shop ${wave(5)}`, s.crd('Widget', 'example.com', wave(5))],
  ],
  [
    'a kind with no health check, before what it needs',
    'argocd',
    [
      `Widget.example.com one ${annotated({ 'tideway.dev/ready-needs': 'Secret/late exists' })}`,
      `Secret late ${wave(1)}`,
    ],
  ],
  [
    'a ProviderConfig a wave before its Secret',
    'argocd',
    [
      `ProviderConfig.aws.upbound.io/v1beta1 /default spec: {credentials: {source: Secret, secretRef: {name: keys, namespace: app}}}`,
      `Secret keys ${wave(1)}`,
    ],
  ],
  [
    'an operator in the wave of a resource that has no finalizer',
    'argocd',
    [s.operator('certs', 'cert-manager.io'), `Issuer.cert-manager.io own spec: {selfSigned: {}}`],
  ],
  [
    'a script that may make the Secret',
    'argocd',
    [job('keys', hook('PreSync'), s.runs('./make-secret.sh tls')), deployment('web', '', s.mountsSecret('tls'))],
  ],
  [
    'a wait that the script survives',
    'helm',
    [job('probe', helmHook('pre-install'), s.runs('kubectl rollout status deploy/web || true')), deployment('web')],
  ],
  [
    'a webhook that fails open',
    'helm',
    [
      s.webhook(
        'policy',
        'operations: ["*"], apiGroups: ["*"], resources: ["*"]',
        helmHook('pre-install'),
        'failurePolicy: Ignore',
      ),
      s.service('policy'),
      deployment('policy'),
    ],
  ],
  [
    'a webhook that leaves out its own namespace',
    'kapp',
    [
      s.webhook(
        'policy',
        'operations: [CREATE], apiGroups: [""], resources: [pods]',
        '',
        'namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [app]}]}',
      ),
      s.service('policy'),
      deployment('policy'),
    ],
  ],
  [
    'a route before its Gateway, which kstatus does not wait for',
    'flux',
    {
      'root.yaml': [kustomization('routes', 'wait: true'), kustomization('gateways', dependsOn('routes'))],
      'routes/all.yaml': [`HTTPRoute.gateway.networking.k8s.io web spec: {parentRefs: [{name: main}]}`],
      'gateways/all.yaml': [`Gateway.gateway.networking.k8s.io main spec: {gatewayClassName: elsewhere}`],
    },
  ],
  [
    "Flux's bootstrap, which applies its own source and controllers",
    'flux',
    {
      'flux-system/sync.yaml': [
        `GitRepository.${SOURCE} flux-system/flux-system spec: {secretRef: {name: flux-system}}`,
        kustomization('flux-system'),
      ],
      'flux-system/components.yaml': [
        `Namespace /flux-system`,
        s.crd('Kustomization', 'kustomize.toolkit.fluxcd.io'),
        s.crd('GitRepository', SOURCE),
        s.operator('kustomize-controller', '*.toolkit.fluxcd.io'),
        s.operator('source-controller', SOURCE),
        kustomization('apps', 'wait: true'),
      ],
      'apps/all.yaml': [deployment('web')],
    },
  ],
  [
    'a resource before its CRD, which a second run applies',
    'kubectl',
    [`Widget.example.com one`, s.crd('Widget', 'example.com')],
  ],
  [
    'an operator, its webhook and its resource with no order at all',
    'tideway',
    [
      `Widget.example.com one ${annotated({}, 'finalizers: [example.com/clean-up]')}`,
      s.webhook('widgets', 'operations: ["*"], apiGroups: ["*"], resources: ["*"]'),
      [s.service('widgets'), s.operator('widgets', 'example.com'), s.crd('Widget', 'example.com')],
    ],
  ],
];

it.each(QUIET)('raises no alarm for %s', async (_, as, sketches) => {
  expect(s.faultsOf(await s.checked(sketches, as))).toEqual([]);
});
