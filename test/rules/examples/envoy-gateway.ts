import { chartUnless, needs } from '../example.ts';

const gatewayClass = (controller: string) =>
  `GatewayClass.gateway.networking.k8s.io /envoy spec: {controllerName: ${controller}}`;
const gateways = ['Gateway.gateway.networking.k8s.io edge/public spec: {gatewayClassName: envoy}'];

export default [
  chartUnless('gateway-helm', 'crds.enabled=false', 'EnvoyProxy.gateway.envoyproxy.io', 'operator'),
  chartUnless('gateway-helm', 'skip', 'Gateway.gateway.networking.k8s.io', 'kind'),
  needs(gatewayClass('gateway.envoyproxy.io/gatewayclass-controller'), gateways, 'delete: Gateway public gone'),
  needs(gatewayClass('example.com/other'), gateways),
];
