import { chartUnless, finalizer, passive } from '../example.ts';

export default [
  chartUnless('kyverno', 'crds.install=false', 'ClusterPolicy.kyverno.io', 'operator'),
  finalizer('ClusterPolicy.kyverno.io /labels', false),
  passive('PolicyException.kyverno.io legacy'),
];
