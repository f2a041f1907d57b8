import { conditions, needs, reports, status } from '../example.ts';

const group = 'gateway.networking.k8s.io';
const route = (parent: string) => `HTTPRoute.${group} web spec: {parentRefs: [{${parent}}]}`;
const gateways = [`Gateway.${group} edge/public`, `Gateway.${group} private`];

const routed = (rule: string, parents = '{name: outside}') =>
  `HTTPRoute.${group} web spec: {parentRefs: [${parents}], rules: [{}, {${rule}}]}`;
const services = ['Service api', 'Service shop/cart'];
const grant = (from: string, to: string) =>
  `ReferenceGrant.${group} shop/open spec: {from: [{${from}}], to: [{${to}}]}`;
const cart = routed('backendRefs: [{name: cart, namespace: shop}]');
const listening = (tls: string) => `Gateway.${group} public spec: {listeners: [{}, {tls: {${tls}}}]}`;

export default [
  needs(
    `Gateway.${group} public spec: {gatewayClassName: envoy}`,
    [`GatewayClass.${group} /envoy`],
    'ready: GatewayClass envoy exists',
  ),
  needs(route('name: public, namespace: edge'), gateways, 'ready: Gateway public exists'),
  needs(route('name: private'), gateways, 'ready: Gateway private exists'),
  needs(route('name: public'), gateways),
  needs(route('name: private, kind: Service'), gateways),
  reports(`GatewayClass.${group} /envoy`, conditions({ Accepted: true })),
  reports(`Gateway.${group} public`, conditions({ Programmed: true })),
  reports(`${route('name: public')},`, `parents: [{${conditions({ Accepted: true })}}]`),
  status(`${route('name: public')}, status: {parents: []}`, 'waiting'),
  status(`ReferenceGrant.${group} routes`, 'ready'),

  needs(routed('backendRefs: [{name: api}, {name: api, port: 80}]'), services, 'ready: Service api exists'),
  needs(cart, services, 'ready: Service cart exists'),
  needs(routed('filters: [{}, {requestMirror: {backendRef: {name: api}}}]'), services, 'ready: Service api exists'),
  needs(routed('backendRefs: [{name: cart}]'), services),
  needs(routed('backendRefs: [{name: api}]', ''), services),
  needs(
    routed('backendRefs: [{name: api, group: example.com, kind: Backend}]'),
    [...services, 'Backend.example.com api'],
    'ready: Backend api exists',
  ),
  needs(
    routed('filters: [{extensionRef: {group: traefik.io, kind: Middleware, name: login}}]'),
    ['Middleware.traefik.io login', 'Middleware.traefik.io other'],
    'ready: Middleware login exists, a guess',
  ),
  needs(cart, [grant('kind: HTTPRoute, namespace: app', 'kind: Service')], 'ready: ReferenceGrant open exists'),
  needs(cart, [grant('kind: HTTPRoute, namespace: other', 'kind: Service')]),
  needs(cart, [grant('kind: HTTPRoute, namespace: app', 'kind: Service, name: till')]),
  needs(listening('certificateRefs: [{name: tls}]'), ['Secret tls'], 'ready: Secret tls exists'),
  needs(listening('mode: Passthrough, certificateRefs: [{name: tls}]'), ['Secret tls']),
  needs(listening('certificateRefs: [{name: tls, kind: Vault}]'), ['Secret tls']),
  needs(
    listening('certificateRefs: [{name: tls, namespace: shop}]'),
    [
      'Certificate.cert-manager.io shop/web spec: {secretName: tls}',
      grant('kind: Gateway, namespace: app', 'kind: Secret'),
    ],
    'ready: Certificate web ready',
    'ready: ReferenceGrant open exists',
  ),
  needs(listening('certificateRefs: [{name: tls}]'), [grant('kind: Gateway, namespace: app', 'kind: Secret')]),
  needs(
    `GatewayClass.${group} /envoy spec: {parametersRef: {group: example.com, kind: Proxy, name: small, namespace: edge}}`,
    ['Proxy.example.com edge/small', 'Proxy.example.com edge/large'],
    'ready: Proxy small exists',
  ),
  needs(
    `BackendTLSPolicy.${group} api spec: {validation: {caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}}`,
    ['ConfigMap ca', 'Secret ca'],
    'ready: ConfigMap ca exists',
  ),
  status(
    `${route('name: public')}, status: {parents: [{${conditions({ Accepted: true, ResolvedRefs: false })}}]}`,
    'waiting',
  ),
  status(
    `Gateway.${group} public status: {${conditions({ Programmed: true })}, listeners: [{${conditions({ ResolvedRefs: false })}}]}`,
    'waiting',
  ),
];
