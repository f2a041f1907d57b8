import { chartUnless, conditions, needs, reports } from '../example.ts';

const bundle = 'Bundle.trust.cert-manager.io /roots';

export default [
  chartUnless('trust-manager', 'crds.enabled=false', 'Bundle.trust.cert-manager.io', 'operator'),
  needs(
    `${bundle} spec: {sources: [{useDefaultCAs: true}, {secret: {name: a}}, {configMap: {name: b}}]}`,
    ['Secret cert-manager/a', 'ConfigMap cert-manager/b'],
    'ready: Secret a exists',
    'ready: ConfigMap b exists',
  ),
  reports(bundle, conditions({ Synced: true })),
];
