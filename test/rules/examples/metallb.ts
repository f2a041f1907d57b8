import { chartUnless, competes, passive } from '../example.ts';

const service = (name: string, addresses: string, port: number) =>
  `Service ${name} metadata: {annotations: {metallb.io/loadBalancerIPs: "${addresses}"}}; spec: {type: LoadBalancer, ports: [{port: ${port}}]}`;

export default [
  competes(service('a', '10.0.0.1, 10.0.0.2', 80), service('b', '10.0.0.2', 80), true),
  competes(service('a', '10.0.0.2', 80), service('b', '10.0.0.2', 443), false),
  chartUnless('metallb', 'crds.enabled=false', 'IPAddressPool.metallb.io', 'operator'),
  passive('IPAddressPool.metallb.io lan'),
];
