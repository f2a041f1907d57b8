import { brings, chartUnless, finalizer, makes, needs, passive, subscription } from '../example.ts';

const secret = (spec: string) => `ExternalSecret.external-secrets.io login spec: {${spec}}`;
const sources = [
  'SecretStore.external-secrets.io vault',
  'ClusterSecretStore.external-secrets.io /vault',
  'Password.generators.external-secrets.io random',
  'UUID.generators.external-secrets.io random',
];

const targeting = (kind: string, policy = 'Owner') =>
  `ExternalSecret.external-secrets.io settings spec: {target: {creationPolicy: ${policy}, manifest: {apiVersion: v1, kind: ${kind}}}}`;

export default [
  chartUnless('external-secrets', 'installCRDs=false', 'ExternalSecret.external-secrets.io', 'operator'),
  brings(subscription('external-secrets-operator'), 'SecretStore.external-secrets.io', 'kind'),
  makes(secret(''), 'Secret/login', 'owned'),
  makes(secret('target: {name: db}'), 'Secret/db', 'owned'),
  makes(secret('target: {creationPolicy: Orphan}'), 'Secret/login', 'left behind'),
  makes(secret('target: {creationPolicy: Merge}'), 'Secret/login', 'not made'),
  needs(secret('secretStoreRef: {name: vault}, data: [{secretKey: a}]'), sources, 'ready: SecretStore vault ready'),
  needs(
    secret('secretStoreRef: {name: vault, kind: ClusterSecretStore}, dataFrom: [{extract: {key: a}}]'),
    sources,
    'ready: ClusterSecretStore vault ready',
  ),
  needs(
    secret('secretStoreRef: {name: vault}, dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: random}}}]'),
    sources,
    'ready: Password random exists',
  ),
  finalizer(secret(''), 'externalsecrets.external-secrets.io/externalsecret-cleanup'),
  finalizer('ExternalSecret.external-secrets.io/v1beta1 old', undefined),
  finalizer(
    'ClusterExternalSecret.external-secrets.io /all',
    'externalsecrets.external-secrets.io/clusterexternalsecret-cleanup',
  ),
  finalizer(
    'PushSecret.external-secrets.io out spec: {deletionPolicy: Delete}',
    'pushsecret.externalsecrets.io/finalizer',
  ),
  finalizer('PushSecret.external-secrets.io out spec: {}', undefined),
  passive('Password.generators.external-secrets.io random'),

  makes(targeting('ConfigMap'), 'Secret/settings', 'not made'),
  makes(targeting('ConfigMap', 'Orphan'), 'Secret/settings', 'not made'),
  makes(targeting('ConfigMap'), 'ConfigMap/settings', 'owned'),
  makes(targeting('ConfigMap', 'Orphan'), 'ConfigMap/settings', 'left behind'),
  makes(targeting('ConfigMap', 'Merge'), 'ConfigMap/settings', 'not made'),
  makes(targeting('Secret'), 'ConfigMap/settings', 'not made'),
];
