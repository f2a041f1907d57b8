import { conditions, needs, passive, reports, status } from '../example.ts';

const wanted = 'Subscription.operators.coreos.com db';
const pendingUpgrade = 'status: {installedCSV: db.v1, state: UpgradePending}';

export default [
  needs(
    `${wanted} spec: {source: catalog, sourceNamespace: olm}`,
    [
      'CatalogSource.operators.coreos.com olm/catalog',
      'OperatorGroup.operators.coreos.com here',
      'OperatorGroup.operators.coreos.com olm/elsewhere',
    ],
    'ready: CatalogSource catalog ready',
    'ready: OperatorGroup here exists',
  ),
  reports(wanted, 'installedCSV: db.v1, state: AtLatestKnown', conditions({ InstallPlanFailed: true })),
  status(`${wanted} spec: {}, ${pendingUpgrade}`, 'waiting'),
  status(`${wanted} spec: {installPlanApproval: Manual}, ${pendingUpgrade}`, 'ready'),
  reports('CatalogSource.operators.coreos.com catalog', 'connectionState: {lastObservedState: READY}'),
  passive('OperatorGroup.operators.coreos.com here'),
];
