import { chartIf, finalizer, makes, needs } from '../example.ts';

const certificate = (issuerRef: string) =>
  `Certificate.cert-manager.io web spec: {secretName: tls, issuerRef: {${issuerRef}}}`;
const issuers = ['Issuer.cert-manager.io ca', 'ClusterIssuer.cert-manager.io /ca'];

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
];
