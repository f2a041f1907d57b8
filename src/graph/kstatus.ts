import { CRD } from '../kube/crd.ts';
import { isFluxObject, RESOURCE_SET } from '../kube/gitops-types.ts';
import { isCustom } from '../kube/group-kind.ts';
import type { EventId } from '../model/graph.ts';
import { textAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { makesPods } from '../model/workload.ts';
import { healthCheckEntryFor } from '../readiness/flux-health-checks.ts';
import type { ObjectLifecycle } from './lifecycle.ts';
import type { Plan } from './plan.ts';

const READS_READY = /type\s*==\s*['"]Ready['"]/;

interface WaitOptions {
  readonly jobs: boolean;
  /** The Kustomization or HelmRelease whose `healthCheckExprs` replace kstatus for some kinds. */
  readonly owner?: KubeObject;
}

/** Returns the event at which kstatus, which Helm 4 and Flux wait with, reports an object as Current. */
export function whenCurrent(plan: Plan, lifecycle: ObjectLifecycle, { jobs, owner }: WaitOptions): EventId {
  const { object, applied } = lifecycle;
  const { type, body } = object;
  if (owner && healthCheckEntryFor(owner, object)) return plan.ready(lifecycle);
  // Flux's own kinds start with an observed generation of -1, so they are never Current by default.
  if (isFluxObject(object) || type === RESOURCE_SET) return plan.ready(lifecycle);
  // kstatus reads only the Ready condition of a custom kind, so it does not wait for any other sign of readiness.
  if (isCustom(object)) {
    const readyWhen = plan.readyWhen(object);
    return readyWhen === undefined || READS_READY.test(readyWhen) ? plan.current(lifecycle) : applied;
  }
  if (type === 'Job.batch') return jobs ? plan.ready(lifecycle) : applied;
  if (type === 'StatefulSet.apps' && textAt(body, 'spec', 'updateStrategy', 'type') === 'OnDelete') return applied;
  const isAwaited = (makesPods(type) && type !== 'CronJob.batch') || type === CRD || type === 'PersistentVolumeClaim';
  return isAwaited ? plan.ready(lifecycle) : applied;
}
