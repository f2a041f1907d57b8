import { brings, chartUnless, finalizer, reports, subscription } from '../example.ts';

const installation = 'ClickHouseInstallation.clickhouse.altinity.com';

export default [
  chartUnless('altinity-clickhouse-operator', 'skip', installation, 'operator'),
  brings(subscription('clickhouse'), installation, 'kind'),
  finalizer(`${installation} events`, 'finalizer.clickhouseinstallation.altinity.com'),
  reports(`${installation} events`, 'status: Completed', 'status: Aborted'),
];
