import { chartUnless, status } from '../example.ts';

export default [
  chartUnless('opentelemetry-operator', 'crds.create=false', 'OpenTelemetryCollector.opentelemetry.io', 'operator'),
  status('Instrumentation.opentelemetry.io java', 'ready'),
];
