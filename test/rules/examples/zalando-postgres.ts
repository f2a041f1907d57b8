import { chartUnless, makes, reports } from '../example.ts';

const database = 'postgresql.acid.zalan.do db';

export default [
  chartUnless('postgres-operator', 'skip', 'postgresql.acid.zalan.do', 'operator'),
  makes(`${database} spec: {}`, 'Secret/postgres.db.credentials.postgresql.acid.zalan.do', 'left behind'),
  makes(
    `${database} spec: {users: {shop_owner: []}}`,
    'Secret/shop-owner.db.credentials.postgresql.acid.zalan.do',
    'left behind',
  ),
  reports(database, 'PostgresClusterStatus: Running', 'PostgresClusterStatus: CreateFailed'),
];
