import { whenCurrent } from '../../graph/kstatus.ts';
import type { ObjectLifecycle } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { ascending, ranking, runsOf, Sequence } from '../../graph/sequence.ts';
import { healthChecksOf, isFluxObject } from '../../kube/gitops-types.ts';
import { compareText } from '../../model/collections.ts';
import type { EventId } from '../../model/graph.ts';
import { listAt, textAt, valueAt } from '../../model/json.ts';
import { keyOf, type KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import type { StackOrder } from '../contract/deployer.ts';

export const FLUX_PRUNE = 'kustomize.toolkit.fluxcd.io/prune';

const kindRank = ranking(`CustomResourceDefinition Namespace ClusterRole ClusterClass RuntimeClass PriorityClass
  StorageClass VolumeSnapshotClass IngressClass GatewayClass ClusterRoleBinding ResourceQuota ServiceAccount Role
  RoleBinding ConfigMap Secret Service LimitRange Deployment StatefulSet CronJob PodDisruptionBudget *
  MutatingWebhookConfiguration ValidatingWebhookConfiguration`);
const STAGES = ['the stage of CRDs and Namespaces', 'the stage of classes', 'the main stage'];
const DRY_RUN = 'Flux dry-runs a whole stage on the server before it applies any of it.';
const STAGED = 'Flux applies CRDs and Namespaces, then classes, then the rest, and waits for the first two stages.';

export const fluxOrder: StackOrder = {
  ordersAcrossStacks: isFluxObject,

  apply(plan, stack, start) {
    const { owner, removed } = stack;
    const sequence = new Sequence(plan, 'Flux', start, owner);
    const lives = ascending(stack.objects, stageOf).flatMap(([stage, objects]) => applyStage(sequence, stage, objects));
    if (removed && (!owner || valueAt(owner.body, 'spec', 'prune') === true)) deleteAll(sequence, removed.objects);

    const because = 'A Kustomization is Ready when it is applied and its health checks pass.';
    sequence.step({ label: 'the health check', because });
    const { reason } = sequence;
    if (valueAt(owner?.body, 'spec', 'wait') === true) {
      sequence.await(lives.map((life) => whenCurrent(plan, life, { jobs: true, owner })));
    }
    const end = sequence.finish('the end of the reconciliation');
    if (owner && valueAt(owner.body, 'spec', 'wait') !== true) {
      plan.deferred.push(() => plan.wait(end, healthCheckEvents(plan, stack, owner), reason));
    }
    return { events: [end], reason };
  },

  delete(plan, { objects, owner }, start) {
    const sequence = new Sequence(plan, 'Flux', start, owner);
    const policy = deletionPolicyOf(owner);
    // WaitForTermination gives up at its timeout, but an object that is still terminating then is stuck in any case.
    const gone = policy === 'Orphan' ? [] : deleteAll(sequence, objects);
    if (policy === 'WaitForTermination') sequence.await(gone);
    return sequence.finish('the end of the deletion');
  },
};

function stageOf({ kind }: KubeObject): number {
  return ['CustomResourceDefinition', 'Namespace', 'ClusterRole'].includes(kind) ? 0 : kind.endsWith('Class') ? 1 : 2;
}

function inKindOrder(objects: readonly KubeObject[]): KubeObject[][] {
  const sorted = objects.toSorted(
    (a, b) => kindRank(a.kind) - kindRank(b.kind) || compareText(a.group, b.group) || compareText(a.kind, b.kind),
  );
  return runsOf(sorted, ({ type }) => type);
}

function applyStage(sequence: Sequence, stage: number, objects: readonly KubeObject[]): ObjectLifecycle[] {
  const label = STAGES[stage]!;
  const at = sequence.step({ label: `the dry run of ${label}`, because: DRY_RUN });
  const preflight = { at, because: DRY_RUN, covers: () => true, callsWebhooks: true };
  const lives = inKindOrder(objects).flatMap((batch, index) => {
    sequence.step({ label, because: STAGED, continues: index > 0 });
    const written = batch.map((object) => sequence.write(object, { preflight }));
    sequence.await(written.map((life) => life.applied));
    return written;
  });
  if (stage < 2)
    sequence.await(
      lives.map((life) =>
        saysNotReady(sequence.plan, life)
          ? sequence.plan.ready(life)
          : whenCurrent(sequence.plan, life, { jobs: true }),
      ),
    );
  return lives;
}

/** Whether the CRD gives its objects a default status that kstatus reads as in progress. */
function saysNotReady(plan: Plan, { object }: ObjectLifecycle): boolean {
  const { containments } = plan.input.knowledge;
  const crd = containments.find(
    ({ container: holder, members }) => holder.kind !== 'Namespace' && members[0]?.type === object.type,
  );
  return listAt(crd?.container.body, 'spec', 'versions').some((version) => {
    const status = valueAt(version, 'schema', 'openAPIV3Schema', 'properties', 'status', 'default');
    const isUnready = listAt(status, 'conditions').some((condition) => textAt(condition, 'type') === 'Ready');
    return isUnready || valueAt(status, 'observedGeneration') !== undefined;
  });
}

function deleteAll(sequence: Sequence, objects: readonly KubeObject[]): EventId[] {
  const because = 'Flux sends its deletes in reverse kind order without waiting, and dependsOn plays no part.';
  const deleted = objects.filter(
    ({ labels, annotations }) => (annotations[FLUX_PRUNE] ?? labels[FLUX_PRUNE]) !== 'disabled',
  );
  return inKindOrder(deleted)
    .reverse()
    .flatMap((batch) => {
      sequence.step({ label: { code: 'step', name: batch[0]!.kind, of: 'the deletion' }, because });
      const removals = batch.map((object) => sequence.remove(sequence.plan.addExisting(object)));
      sequence.await(removals.map(({ deleting }) => deleting));
      return removals.map(({ gone }) => gone);
    });
}

/** Returns what Flux does with the objects of a deleted Kustomization: Delete, WaitForTermination or Orphan. */
export function deletionPolicyOf(owner: KubeObject | undefined): string {
  if (!owner) return 'Delete';
  if (valueAt(owner.body, 'spec', 'suspend') === true) return 'Orphan';
  const policy = textAt(owner.body, 'spec', 'deletionPolicy') ?? 'MirrorPrune';
  return policy !== 'MirrorPrune' ? policy : valueAt(owner.body, 'spec', 'prune') === true ? 'Delete' : 'Orphan';
}

function healthCheckEvents(plan: Plan, stack: Stack, owner: KubeObject): EventId[] {
  return healthChecksOf(owner).flatMap((check) => {
    const key = keyOf({ ...check, cluster: stack.objects[0]?.cluster });
    const life = key === owner.key ? undefined : plan.lifecyclesOf({ key }).at(-1);
    return life ? [whenCurrent(plan, life, { jobs: true, owner })] : [];
  });
}
