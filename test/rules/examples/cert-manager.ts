import { chartIf, finalizer, makes, needs, release } from '../example.ts';

const certificate = (issuerRef: string) =>
  `Certificate.cert-manager.io web spec: {secretName: tls, issuerRef: {${issuerRef}}}`;
const issuers = ['Issuer.cert-manager.io ca', 'ClusterIssuer.cert-manager.io /ca'];

const authority = 'ClusterIssuer.cert-manager.io /ca spec: {ca: {secretName: key}}';
const controller = (flag: string) =>
  `Deployment.apps pki/controller metadata: {labels: {app.kubernetes.io/name: cert-manager, app.kubernetes.io/component: controller}}; spec: {template: {spec: {containers: [{args: [--v=2, "--cluster-resource-namespace=${flag}"]}]}}}`;
const installations = [
  controller('$(POD_NAMESPACE)'),
  controller('pki').replace('pki/', 'tools/'),
  release('cert-manager', 'targetNamespace: pki'),
  release('cert-manager', 'targetNamespace: tools, values: {clusterResourceNamespace: pki}'),
  'Application.argoproj.io certs spec: {source: {chart: cert-manager}, destination: {namespace: pki}}',
  'Application.argoproj.io certs spec: {source: {chart: cert-manager, helm: {valuesObject: {clusterResourceNamespace: pki}}}, destination: {namespace: tools}}',
];
const gateway = (metadata: string) =>
  `Gateway.gateway.networking.k8s.io edge ${metadata} spec: {listeners: [{hostname: a}, {hostname: b, tls: {certificateRefs: [{name: tls}]}}]}`;

export default [
  chartIf('cert-manager', 'installCRDs=true', 'Certificate.cert-manager.io', 'operator'),
  chartIf('cert-manager', 'crds.enabled=true', 'ClusterIssuer.cert-manager.io', 'operator'),
  makes(certificate('name: ca'), 'Secret/tls', 'left behind'),
  makes(
    'Certificate.cert-manager.io web metadata: {annotations: {cert-manager.io/issue-temporary-certificate: "true"}}; spec: {secretName: tls}',
    'Secret/tls',
    'not made',
  ),
  makes(
    'Ingress.networking.k8s.io web metadata: {annotations: {cert-manager.io/issuer: ca}}; spec: {tls: [{}, {secretName: tls}]}',
    'Secret/tls',
    'left behind',
  ),
  makes('Ingress.networking.k8s.io web spec: {tls: [{secretName: tls}]}', 'Secret/tls', 'not made'),
  needs(certificate('name: ca'), issuers, 'ready: Issuer ca ready'),
  needs(certificate('name: ca, kind: ClusterIssuer'), issuers, 'ready: ClusterIssuer ca ready'),
  needs(certificate('name: ca, group: issuers.example.com'), issuers),
  needs(
    'Issuer.cert-manager.io ca spec: {ca: {secretName: tls}}',
    [certificate('name: root')],
    'ready: Certificate web ready',
  ),
  needs(
    'ClusterIssuer.cert-manager.io /ca spec: {ca: {secretName: key}}',
    ['Secret cert-manager/key'],
    'ready: Secret key exists',
  ),
  needs('ClusterIssuer.cert-manager.io /ca spec: {ca: {secretName: key}}', ['Secret key']),
  finalizer(certificate('name: ca'), false),

  installations.map((installation) => needs(authority, [installation, 'Secret pki/key'], 'ready: Secret key exists')),
  installations.map((installation) => needs(authority, [installation, 'Secret cert-manager/key'])),
  makes(gateway('metadata: {annotations: {cert-manager.io/issuer: ca}};'), 'Secret/tls', 'left behind'),
  makes(gateway(''), 'Secret/tls', 'not made'),
];
