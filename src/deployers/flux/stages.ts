// The stages in which Flux's controllers and the Flux Operator apply a set of objects.
import { whenCurrent } from '../../graph/kstatus.ts';
import type { ObjectLifecycle } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { ascending, ranking, runsOf, type Sequence } from '../../graph/sequence.ts';
import { compareText } from '../../model/collections.ts';
import { hasFluxPolicy } from '../../model/flux-policies.ts';
import type { EventId } from '../../model/graph.ts';
import { listAt, textAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';

const kindRank = ranking(`CustomResourceDefinition Namespace ClusterRole ClusterClass RuntimeClass PriorityClass
  StorageClass VolumeSnapshotClass IngressClass GatewayClass ClusterRoleBinding ResourceQuota ServiceAccount Role
  RoleBinding ConfigMap Secret Service LimitRange Deployment StatefulSet CronJob PodDisruptionBudget *
  MutatingWebhookConfiguration ValidatingWebhookConfiguration`);
const STAGES = ['the stage of CRDs and Namespaces', 'the stage of classes', 'the main stage'];
const DRY_RUN = 'Flux dry-runs a whole stage on the server before it applies any of it.';
const STAGED = 'Flux applies CRDs and Namespaces, then classes, then the rest, and waits for the first two stages.';

export function applyStages(sequence: Sequence, objects: readonly KubeObject[]): ObjectLifecycle[] {
  return ascending(objects, stageOf).flatMap(([stage, members]) => applyStage(sequence, stage, members));
}

function stageOf({ kind }: KubeObject): number {
  return ['CustomResourceDefinition', 'Namespace', 'ClusterRole'].includes(kind) ? 0 : kind.endsWith('Class') ? 1 : 2;
}

export function inKindOrder(objects: readonly KubeObject[]): KubeObject[][] {
  const sorted = objects.toSorted(
    (a, b) => kindRank(a.kind) - kindRank(b.kind) || compareText(a.group, b.group) || compareText(a.kind, b.kind),
  );
  return runsOf(sorted, ({ type }) => type);
}

function applyStage(sequence: Sequence, stage: number, objects: readonly KubeObject[]): ObjectLifecycle[] {
  const label = STAGES[stage]!;
  const at = sequence.step({ label: `the dry run of ${label}`, because: DRY_RUN });
  const preflight = { at, because: DRY_RUN, covers: () => true, callsWebhooks: true };
  const lifecycles = inKindOrder(objects).flatMap((batch, index) => {
    sequence.step({ label, because: STAGED, continues: index > 0 });
    const written = batch.map((object) => sequence.write(object, { preflight }));
    sequence.await(written.map(({ applied }) => applied));
    return written;
  });
  const { plan } = sequence;
  for (const object of objects.filter((one) => hasFluxPolicy(one, 'ssa', 'IfNotPresent')))
    plan.notUpdated.set(object, 'has ssa: IfNotPresent, so Flux never updates it');
  const whenAwaited = (lifecycle: ObjectLifecycle): EventId =>
    saysNotReady(plan, lifecycle) ? plan.ready(lifecycle) : whenCurrent(plan, lifecycle, { jobs: true });
  if (stage < 2) sequence.await(lifecycles.map(whenAwaited));
  return lifecycles;
}

/** Whether the CRD gives its objects a default status that kstatus reads as in progress. */
function saysNotReady(plan: Plan, { object }: ObjectLifecycle): boolean {
  const { containments } = plan.input.knowledge;
  const crd = containments.find(
    ({ container, members }) => container.kind !== 'Namespace' && members[0]?.type === object.type,
  );
  return listAt(crd?.container.body, 'spec', 'versions').some((version) => {
    const status = valueAt(version, 'schema', 'openAPIV3Schema', 'properties', 'status', 'default');
    const isUnready = listAt(status, 'conditions').some((condition) => textAt(condition, 'type') === 'Ready');
    return isUnready || valueAt(status, 'observedGeneration') !== undefined;
  });
}
