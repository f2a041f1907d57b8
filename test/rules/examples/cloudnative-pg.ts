import { brings, chartUnless, finalizer, makes, needs, reports, subscription } from '../example.ts';

const cluster = (spec = '') => `Cluster.postgresql.cnpg.io db spec: {${spec}}`;
const ownSecret = cluster('bootstrap: {initdb: {secret: {name: owner}}}');

export default [
  chartUnless('cloudnative-pg', 'crds.create=false', 'Cluster.postgresql.cnpg.io', 'operator'),
  brings(subscription('cloudnative-pg'), 'Cluster.postgresql.cnpg.io', 'kind'),
  makes(cluster(), 'Secret/db-app', 'owned'),
  makes(cluster('bootstrap: {initdb: {database: shop}}'), 'Secret/db-app', 'owned'),
  makes(ownSecret, 'Secret/db-app', 'not made'),
  makes(cluster(), 'Secret/db-superuser', 'not made'),
  makes(cluster('enableSuperuserAccess: true'), 'Secret/db-superuser', 'owned'),
  makes(cluster(), 'Service/db-rw', 'owned'),
  needs(ownSecret, ['Secret owner'], 'ready: Secret owner exists'),
  needs('Database.postgresql.cnpg.io shop spec: {cluster: {name: db}}', [cluster()], 'ready: Cluster db ready'),
  ['Database', 'Publication', 'Subscription'].flatMap((kind) => [
    finalizer(`${kind}.postgresql.cnpg.io shop`, `cnpg.io/delete${kind}`),
    ...reports(`${kind}.postgresql.cnpg.io shop`, 'applied: true'),
  ]),
  reports('Backup.postgresql.cnpg.io nightly', 'phase: completed', 'phase: failed'),
  finalizer(cluster(), false),
];
