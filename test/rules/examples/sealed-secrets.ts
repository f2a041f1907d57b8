import { chart, chartUnless, conditions, finalizer, makes, reports } from '../example.ts';

const sealed = 'SealedSecret.bitnami.com login';

export default [
  chartUnless('sealed-secrets', 'skip', 'SealedSecret.bitnami.com', 'operator'),
  chart('sealed-secrets', 'Other.bitnami.com', 'nothing'),
  makes(`${sealed} spec: {}`, 'Secret/login', 'owned'),
  makes(
    `${sealed} spec: {template: {metadata: {annotations: {sealedsecrets.bitnami.com/skip-set-owner-references: "true"}}}}`,
    'Secret/login',
    'left behind',
  ),
  reports(sealed, conditions({ Synced: true }), conditions({ Synced: false })),
  finalizer(sealed, false),
];
