import { chartUnless, finalizer, needs, status } from '../example.ts';

const scaled = (target: string) => `ScaledObject.keda.sh web spec: {scaleTargetRef: {${target}}}`;
const workloads = ['Deployment.apps web', 'StatefulSet.apps web'];

export default [
  chartUnless('keda', 'crds.install=false', 'ScaledObject.keda.sh', 'operator'),
  needs(scaled('name: web'), workloads, 'ready: Deployment web exists'),
  needs(scaled('name: web, kind: StatefulSet'), workloads, 'ready: StatefulSet web exists'),
  finalizer(scaled('name: web'), 'finalizer.keda.sh'),
  status('TriggerAuthentication.keda.sh queue', 'ready'),
];
