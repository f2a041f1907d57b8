import { chartUnless, makes, needs, passive, release } from '../example.ts';

const type = 'SecretProviderClass.secrets-store.csi.x-k8s.io';
const synced = `${type} vault spec: {secretObjects: [{secretName: login}]}`;
const mounting = (name: string, used: string) =>
  `Deployment.apps ${name} spec: {template: {spec: {volumes: [{emptyDir: {}}, {csi: {volumeAttributes: {secretProviderClass: ${used}}}}]}}}`;
const reader = 'Issuer.cert-manager.io ca spec: {ca: {secretName: login}}';

export default [
  chartUnless('secrets-store-csi-driver', 'linux.crds.enabled=false', type, 'kind'),
  makes(release('secrets-store-csi-driver'), 'CSIDriver.storage.k8s.io/secrets-store.csi.k8s.io', 'owned'),
  makes(`${type} vault spec: {provider: vault}`, 'Secret/login', 'not made'),
  needs(
    reader,
    [synced, mounting('web', 'vault'), mounting('other', 'else')],
    'ready: SecretProviderClass vault ready',
    'ready: Deployment web admitted',
  ),
  needs(reader, [synced, mounting('elsewhere/web', 'vault')], 'ready: SecretProviderClass vault ready'),
  passive(synced),
];
