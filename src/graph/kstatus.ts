import { CRD } from '../kube/crd.ts';
import { isFluxObject } from '../kube/gitops-types.ts';
import { isCustom } from '../kube/group-kind.ts';
import type { EventId } from '../model/graph.ts';
import { listAt, textAt } from '../model/json.ts';
import { splitApiVersion, type KubeObject } from '../model/object.ts';
import { makesPods } from '../model/workload.ts';
import type { Life } from './lifecycle.ts';
import type { Plan } from './plan.ts';

interface Waiting {
  readonly jobs: boolean;
  /** The Kustomization or HelmRelease whose `healthCheckExprs` replace kstatus for some kinds. */
  readonly owner?: KubeObject;
}

/** When kstatus, which Helm 4 and Flux wait with, calls an object Current. */
export function whenCurrent(plan: Plan, life: Life, { jobs, owner }: Waiting): EventId {
  const { type, body } = life.object;
  if (owner && hasExpressions(owner, life.object)) return plan.ready(life);
  // Flux's own kinds start with an observed generation of -1, so they are never Current by default.
  if (isFluxObject(life.object)) return plan.ready(life);
  // kstatus reads only the Ready condition of a custom kind. It passes one that a rule judges by anything else.
  if (isCustom(life.object)) return reportsReady(plan.readyWhen(life.object)) ? plan.current(life) : life.applied;
  if (type === 'Job.batch') return jobs ? plan.ready(life) : life.applied;
  if (type === 'StatefulSet.apps' && textAt(body, 'spec', 'updateStrategy', 'type') === 'OnDelete') return life.applied;
  const isJudged = (makesPods(type) && type !== 'CronJob.batch') || type === CRD || type === 'PersistentVolumeClaim';
  return isJudged ? plan.ready(life) : life.applied;
}

function hasExpressions(owner: KubeObject, { group, kind }: KubeObject): boolean {
  return listAt(owner.body, 'spec', 'healthCheckExprs').some(
    (check) =>
      splitApiVersion(textAt(check, 'apiVersion') ?? '').group === group && (textAt(check, 'kind') || kind) === kind,
  );
}

function reportsReady(readyWhen: string | undefined): boolean {
  return readyWhen === undefined || /type\s*==\s*['"]Ready['"]/.test(readyWhen);
}
