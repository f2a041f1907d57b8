import { chartUnless, needs, status, workload } from '../example.ts';

const instrumented = (value: string) =>
  workload('Deployment.apps', `annotations: {instrumentation.opentelemetry.io/inject-java: "${value}"}`);
const instrumentations = ['Instrumentation.opentelemetry.io near', 'Instrumentation.opentelemetry.io traces/far'];

export default [
  chartUnless('opentelemetry-operator', 'crds.create=false', 'OpenTelemetryCollector.opentelemetry.io', 'operator'),
  status('Instrumentation.opentelemetry.io java', 'ready'),

  needs(instrumented('true'), instrumentations, 'admit: Instrumentation near exists, a guess'),
  needs(instrumented('traces/far'), instrumentations, 'admit: Instrumentation far exists, a guess'),
  needs(instrumented('false'), instrumentations),
];
