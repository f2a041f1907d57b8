import { chartUnless, finalizer } from '../example.ts';

export default [
  chartUnless('tigera-operator', 'manageCRDs=false', 'Installation.operator.tigera.io', 'operator'),
  finalizer('Installation.operator.tigera.io /default', 'tigera.io/operator-cleanup'),
];
