import { chartUnless, finalizer, needs, status } from '../example.ts';

const scaled = (target: string) => `ScaledObject.keda.sh web spec: {scaleTargetRef: {${target}}}`;
const workloads = ['Deployment.apps web', 'StatefulSet.apps web'];

const triggered = (type: string, target = '') =>
  `ScaledObject.keda.sh web spec: {scaleTargetRef: {name: web, ${target}}, triggers: [{type: ${type}}]}`;
const autoscaler = (target: string, metadata = '') =>
  `HorizontalPodAutoscaler.autoscaling/v2 old ${metadata} spec: {scaleTargetRef: {kind: Deployment, name: ${target}}}`;

export default [
  chartUnless('keda', 'crds.install=false', 'ScaledObject.keda.sh', 'operator'),
  needs(scaled('name: web'), workloads, 'ready: Deployment web exists'),
  needs(scaled('name: web, kind: StatefulSet'), workloads, 'ready: StatefulSet web exists'),
  finalizer(scaled('name: web'), 'finalizer.keda.sh'),
  status('TriggerAuthentication.keda.sh queue', 'ready'),

  needs(triggered('cpu'), workloads, 'apply: Deployment web exists', 'ready: Deployment web exists'),
  needs(
    triggered('memory', 'kind: StatefulSet'),
    workloads,
    'apply: StatefulSet web exists',
    'ready: StatefulSet web exists',
  ),
  needs(triggered('kafka'), workloads, 'ready: Deployment web exists'),
  needs(triggered('cpu', 'kind: Rollout'), ['Rollout.argoproj.io web'], 'ready: Rollout web exists'),
  needs(scaled('name: web'), [autoscaler('web')], 'apply: HorizontalPodAutoscaler old gone'),
  needs(scaled('name: web'), [autoscaler('other')]),
  needs(scaled('name: web'), [
    autoscaler('web', 'metadata: {annotations: {validations.keda.sh/hpa-ownership: "false"}};'),
  ]),
  needs(
    scaled('name: web'),
    ['ScaledObject.keda.sh old spec: {scaleTargetRef: {name: web}}'],
    'apply: ScaledObject old gone',
  ),
  needs(scaled('name: web'), ['ScaledObject.keda.sh old spec: {scaleTargetRef: {name: other}}']),
];
