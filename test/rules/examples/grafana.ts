import { chartUnless, conditions, finalizer, needs, reports } from '../example.ts';

const dashboard = 'GrafanaDashboard.grafana.integreatly.org sales';
const instance = 'Grafana.grafana.integreatly.org';

export default [
  chartUnless('grafana-operator', 'skip', instance, 'operator'),
  needs(
    `${dashboard} spec: {instanceSelector: {matchLabels: {team: a}}}`,
    [`${instance} ours metadata: {labels: {team: a}};`, `${instance} theirs`],
    'ready: Grafana ours ready',
  ),
  finalizer(dashboard, 'operator.grafana.com/finalizer'),
  reports(dashboard, conditions({ DashboardSynchronized: true })),
  reports(`${instance} ours`, 'stage: complete, stageStatus: success'),
];
