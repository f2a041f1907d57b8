import { conditions, needs, reports, status } from '../example.ts';

const group = 'gateway.networking.k8s.io';
const route = (parent: string) => `HTTPRoute.${group} web spec: {parentRefs: [{${parent}}]}`;
const gateways = [`Gateway.${group} edge/public`, `Gateway.${group} private`];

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
];
