import { chartUnless, passive } from '../example.ts';

export default [
  chartUnless('metallb', 'crds.enabled=false', 'IPAddressPool.metallb.io', 'operator'),
  passive('IPAddressPool.metallb.io lan'),
];
