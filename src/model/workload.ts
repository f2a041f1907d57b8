import { listAt, numberAt, recordAt, textAt, type JsonObject, type Path } from './json.ts';
import type { KubeObject, StringMap } from './object.ts';

const TEMPLATE: Path = ['spec', 'template'];

/** `service` pods run indefinitely, `task` pods run to completion, and `scheduled` pods start at some later time. */
const WORKLOADS = new Map<string, { template: Path; runs: Workload['runs'] }>([
  ['Deployment.apps', { template: TEMPLATE, runs: 'service' }],
  ['StatefulSet.apps', { template: TEMPLATE, runs: 'service' }],
  ['DaemonSet.apps', { template: TEMPLATE, runs: 'service' }],
  ['ReplicaSet.apps', { template: TEMPLATE, runs: 'service' }],
  ['ReplicationController', { template: TEMPLATE, runs: 'service' }],
  ['Rollout.argoproj.io', { template: TEMPLATE, runs: 'service' }],
  ['DeploymentConfig.apps.openshift.io', { template: TEMPLATE, runs: 'service' }],
  ['Job.batch', { template: TEMPLATE, runs: 'task' }],
  ['CronJob.batch', { template: ['spec', 'jobTemplate', 'spec', 'template'], runs: 'scheduled' }],
  ['Pod', { template: [], runs: 'service' }],
]);

export interface Workload {
  readonly object: KubeObject;
  /** An `idle` workload is scaled to zero. */
  readonly runs: 'service' | 'task' | 'scheduled' | 'idle';
  readonly specPath: Path;
  readonly spec: Readonly<JsonObject>;
  readonly podLabels: StringMap;
  readonly account: string;
}

export function makesPods(type: string): boolean {
  return WORKLOADS.has(type);
}

export function workloadOf(object: KubeObject): Workload | undefined {
  const shape = WORKLOADS.get(object.type);
  if (!shape) return undefined;
  const template = recordAt(object.body, ...shape.template);
  const spec = recordAt(template, 'spec');
  const endsByItself = object.type === 'Pod' && (textAt(spec, 'restartPolicy') ?? 'Always') !== 'Always';
  return {
    object,
    runs: numberAt(object.body, 'spec', 'replicas') === 0 ? 'idle' : endsByItself ? 'task' : shape.runs,
    specPath: [...shape.template, 'spec'],
    spec,
    podLabels: recordAt(template, 'metadata', 'labels') as StringMap,
    account: accountOf(spec),
  };
}

/** The names of its containers' images, without registry, path, tag or digest. */
export function imageNamesOf({ spec }: Pick<Workload, 'spec'>): string[] {
  return listAt(spec, 'containers').map((one) => (textAt(one, 'image') ?? '').replace(/^.*\/|[:@][^/]*$/g, ''));
}

export function startsPodsNow({ runs }: Workload): boolean {
  return runs === 'service' || runs === 'task';
}

export function accountOf(spec: Readonly<JsonObject>): string {
  return textAt(spec, 'serviceAccountName') || textAt(spec, 'serviceAccount') || 'default';
}

/** Whether a deployer waits for a hook of this type to finish, and not merely to exist. */
export function runsAsHook(object: Pick<KubeObject, 'type'>): boolean {
  return object.type === 'Job.batch' || object.type === 'Pod';
}
