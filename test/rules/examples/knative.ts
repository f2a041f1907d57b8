import { chart, finalizer } from '../example.ts';

export default [
  chart('knative-operator', 'KnativeServing.operator.knative.dev', 'operator'),
  finalizer('KnativeServing.operator.knative.dev main', 'knativeservings.operator.knative.dev'),
  finalizer('KnativeEventing.operator.knative.dev main', 'knativeeventings.operator.knative.dev'),
];
