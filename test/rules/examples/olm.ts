import { conditions, needs, passive, reports, status } from '../example.ts';

const wanted = 'Subscription.operators.coreos.com db';
const pendingUpgrade = 'status: {installedCSV: db.v1, state: UpgradePending}';

const version = (list: string) =>
  `ClusterServiceVersion.operators.coreos.com db.v1.0.0 spec: {customresourcedefinitions: {${list}: [{kind: Widget, name: widgets.example.com}]}}`;
const crd =
  'CustomResourceDefinition.apiextensions.k8s.io /widgets.example.com spec: {group: example.com, names: {kind: Widget}}';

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

  ['owned', 'required'].map((list) =>
    needs(version(list), [crd], 'ready: CustomResourceDefinition widgets.example.com ready'),
  ),
  needs(version('required'), [crd.replaceAll('example.com', 'example.org')]),
  needs(version('required'), ['OperatorGroup.operators.coreos.com here'], 'ready: OperatorGroup here exists'),
];
