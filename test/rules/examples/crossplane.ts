import { brings, chart, conditions, finalizer, makes, needs, reports, status } from '../example.ts';

const bucket = (spec = '') => `Bucket.s3.aws.upbound.io /logs spec: {forProvider: {}, ${spec}}`;
const config =
  'ProviderConfig.aws.upbound.io /default spec: {credentials: {source: Secret, secretRef: {namespace: system, name: keys}}}';
const provider = (name: string) =>
  `Provider.pkg.crossplane.io /${name} spec: {package: "example.com/contrib/provider-${name}:v1"}`;

const definition = `CompositeResourceDefinition.apiextensions.crossplane.io /xnetworks spec: {group: example.com, names: {kind: XNetwork}, claimNames: {kind: Network}}`;

const subnet = (fields: string) => `Subnet.ec2.aws.upbound.io /private spec: {forProvider: {region: eu, ${fields}}}`;
const networks = ['VPC', 'RouteTable'].map((kind) => `${kind}.ec2.aws.upbound.io /main spec: {forProvider: {}}`);
const configured = (name: string) => `Provider.pkg.crossplane.io /helm spec: {runtimeConfigRef: {name: ${name}}}`;

export default [
  ['XNetwork', 'Network'].map((kind) => brings(definition, `${kind}.example.com`, 'kind')),
  brings(definition, 'Network.other.example.com', 'nothing'),
  chart('crossplane', 'Provider.pkg.crossplane.io', 'operator'),
  brings(provider('kubernetes'), 'Object.kubernetes.crossplane.io', 'operator'),
  brings(provider('helm'), 'Release.helm.m.crossplane.io', 'operator'),
  brings(provider('sql'), 'Role.postgresql.sql.crossplane.io', 'operator'),
  brings(provider('terraform'), 'Workspace.tf.upbound.io', 'operator'),
  brings(provider('helm'), 'Object.kubernetes.crossplane.io', 'nothing'),
  brings(provider('aws-s3'), 'Bucket.s3.aws.upbound.io', 'operator'),
  brings(provider('aws-s3control'), 'Bucket.s3.aws.upbound.io', 'nothing'),
  brings(provider('gcp-beta-container'), 'Cluster.container.gcp-beta.upbound.io', 'operator'),
  brings(provider('gcp-beta-container'), 'ProviderConfig.gcp.upbound.io', 'nothing'),
  brings(provider('aws-s3'), 'ProviderConfig.aws.upbound.io', 'kind'),
  brings(provider('family-gcp'), 'ClusterProviderConfig.gcp.m.upbound.io', 'operator'),
  brings(provider('family-gcp'), 'Bucket.storage.gcp.upbound.io', 'nothing'),
  brings(
    'Provider.pkg.crossplane.io /pinned spec: {package: "localhost:5000/provider-helm@sha256:0a"}',
    'Release.helm.crossplane.io',
    'operator',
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
  needs(subnet('vpcIdRef: {name: main}'), networks, 'ready: VPC main exists'),
  needs(
    subnet('vpcIdRef: {name: main}, routeTableIdRef: {name: main}'),
    networks,
    'ready: VPC main, RouteTable main exists',
  ),
  needs(subnet('vpcIdRef: {name: main}, vpcId: vpc-1'), networks),
  needs(subnet('vpcIdRef: {name: main, policy: {resolution: Optional}}'), networks),
  needs(subnet('vpcEndpointIdRef: {name: main}'), networks),
  needs(
    configured('debug'),
    ['DeploymentRuntimeConfig.pkg.crossplane.io /debug'],
    'ready: DeploymentRuntimeConfig debug exists',
  ),
  needs(configured('default'), ['DeploymentRuntimeConfig.pkg.crossplane.io /default']),
];
