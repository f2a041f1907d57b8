import { brings, chart, chartUnless, finalizer, needs, reports } from '../example.ts';

const template = (kind: string) =>
  `ConstraintTemplate.templates.gatekeeper.sh /${kind.toLowerCase()} spec: {crd: {spec: {names: {kind: ${kind}}}}}`;
const constraint = 'Labels.constraints.gatekeeper.sh';

export default [
  chartUnless('gatekeeper', 'skip', 'ConstraintTemplate.templates.gatekeeper.sh', 'operator'),
  chart('gatekeeper', constraint, 'nothing'),
  brings(template('Labels'), constraint, 'kind'),
  brings(template('Ports'), constraint, 'nothing'),
  needs(`${constraint} /owner`, [template('Labels'), template('Ports')], 'apply: ConstraintTemplate labels ready'),
  reports('ConstraintTemplate.templates.gatekeeper.sh /labels', 'created: true'),
  finalizer(`${constraint} /owner`, false),
];
