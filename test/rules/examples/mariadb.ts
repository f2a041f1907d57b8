import { chart, chartIf, finalizer, makes, needs } from '../example.ts';

const server = 'MariaDB.k8s.mariadb.com';

export default [
  chartIf('mariadb-operator', 'crds.enabled=true', server, 'operator'),
  chart('mariadb-operator-crds', server, 'kind'),
  needs('User.k8s.mariadb.com ada spec: {mariaDbRef: {name: db}}', [`${server} db`], 'ready: MariaDB db ready'),
  needs('User.k8s.mariadb.com ada spec: {mariaDbRef: {name: db, kind: ExternalMariaDB}}', [`${server} db`]),
  ['Database', 'User', 'Grant'].map((kind) =>
    finalizer(`${kind}.k8s.mariadb.com sample`, `${kind.toLowerCase()}.k8s.mariadb.com/finalizer`),
  ),
  makes('Connection.k8s.mariadb.com shop spec: {secretName: dsn}', 'Secret/dsn', 'left behind'),
];
