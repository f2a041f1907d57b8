import { brings, chart, conditions, finalizer, makes, needs, reports, status } from '../example.ts';

const bucket = (spec = '') => `Bucket.s3.aws.upbound.io /logs spec: {forProvider: {}, ${spec}}`;
const config =
  'ProviderConfig.aws.upbound.io /default spec: {credentials: {source: Secret, secretRef: {namespace: system, name: keys}}}';
const provider = (name: string) =>
  `Provider.pkg.crossplane.io /${name} spec: {package: "example.com/contrib/provider-${name}:v1"}`;

const definition = `CompositeResourceDefinition.apiextensions.crossplane.io /xnetworks spec: {group: example.com, names: {kind: XNetwork}, claimNames: {kind: Network}}`;

export default [
  ['XNetwork', 'Network'].map((kind) => brings(definition, `${kind}.example.com`, 'kind')),
  brings(definition, 'Network.other.example.com', 'nothing'),
  chart('crossplane', 'Provider.pkg.crossplane.io', 'operator'),
  brings(provider('kubernetes'), 'Object.kubernetes.crossplane.io', 'operator'),
  needs(
    bucket(),
    [provider('aws-s3'), provider('aws-s3control')],
    'apply: Provider aws-s3 ready',
    'delete: Provider aws-s3 ready',
  ),
  needs(
    bucket(),
    [config, 'Secret system/keys'],
    'ready: ProviderConfig default ready',
    'delete: ProviderConfig default ready',
    'delete: Secret keys exists',
  ),
  needs(bucket('deletionPolicy: Orphan'), [config], 'ready: ProviderConfig default ready'),
  needs(bucket('managementPolicies: [Observe]'), [config], 'ready: ProviderConfig default ready'),
  needs(bucket('providerConfigRef: {name: other}'), [config]),
  needs(bucket(), ['ProviderConfig.gcp.upbound.io /default']),
  needs(
    'Bucket.s3.aws.m.upbound.io logs spec: {forProvider: {}, managementPolicies: [Observe]}',
    ['ClusterProviderConfig.aws.m.upbound.io /default', 'ProviderConfig.aws.m.upbound.io default'],
    'ready: ClusterProviderConfig default ready',
  ),
  needs(config, [bucket(), 'Secret system/keys'], 'ready: Secret keys exists', 'delete: Bucket logs gone'),
  makes(bucket('writeConnectionSecretToRef: {name: access, namespace: shop}'), 'Secret/shop/access', 'owned'),
  finalizer(bucket(), 'finalizer.managedresource.crossplane.io'),
  finalizer(config, 'in-use.crossplane.io'),
  status(config, 'ready'),
  reports('Function.pkg.crossplane.io /patch', conditions({ Installed: true, Healthy: true })),
  reports('CompositeResourceDefinition.apiextensions.crossplane.io /databases', conditions({ Established: true })),
  status('Composition.apiextensions.crossplane.io /database', 'ready'),
];
