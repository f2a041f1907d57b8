import { whenCurrent } from '../../graph/kstatus.ts';
import type { Plan } from '../../graph/plan.ts';
import { Sequence } from '../../graph/sequence.ts';
import { healthChecksOf, isFluxObject, isOwner, KUSTOMIZATION, RESOURCE_SET } from '../../kube/gitops-types.ts';
import { place } from '../../kube/placement.ts';
import { hasFluxPolicy, isIgnoredByFlux } from '../../model/flux-policies.ts';
import type { EventId } from '../../model/graph.ts';
import { textAt, valueAt } from '../../model/json.ts';
import { keyOf, typeOf, type KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import { hasAnnotationPrefix, type Deployer, type RemedyInput, type StackOrder } from '../contract/deployer.ts';
import { annotate, describeSetting, setting, type Edit } from '../contract/edit.ts';
import { isResourceSet, RESOURCE_SET_PRUNE, resourceSetOrder } from './resource-set.ts';
import { applyStages, inKindOrder } from './stages.ts';

export const FLUX_PRUNE = 'kustomize.toolkit.fluxcd.io/prune';

const fluxOrder: StackOrder = {
  ordersAcrossStacks: isFluxObject,

  // From `deleteObjects` of fluxcd/kustomize-controller, and ssa/manager_delete.go of fluxcd/pkg.
  ownership: {
    roleOf: () => 'ordinary',
    runsOnUpdate: () => false,
    // A release leaves the labels of the Kustomization in place.
    spares: (_, to) => to.stack.deployer === 'flux' || hasFluxPolicy(to.object, 'prune', 'disabled'),
    restores: () => true,
    deletes: 'Flux deletes what has left its inventory and still bears its labels.',
    protection: ({ stack }) => `${isResourceSet(stack) ? RESOURCE_SET_PRUNE : FLUX_PRUNE}: disabled`,
  },

  apply(plan, stack, start) {
    if (isResourceSet(stack)) return resourceSetOrder.apply(plan, stack, start);
    const { owner, removed } = stack;
    const sequence = new Sequence(plan, 'Flux', start, owner);
    const lifecycles = applyStages(sequence, stack.objects);
    const prunes = valueAt(owner?.body, 'spec', 'prune') === true && valueAt(owner?.body, 'spec', 'suspend') !== true;
    if (removed && (!owner || prunes)) deleteAll(sequence, removed.objects);

    const because = 'A Kustomization is Ready when it is applied and its health checks pass.';
    sequence.step({ label: 'the health check', because });
    const { reason } = sequence;
    if (valueAt(owner?.body, 'spec', 'wait') === true) {
      sequence.await(lifecycles.map((lifecycle) => whenCurrent(plan, lifecycle, { jobs: true, owner })));
    }
    const end = sequence.finish('the end of the reconciliation');
    if (owner && valueAt(owner.body, 'spec', 'wait') !== true) {
      plan.deferred.push(() => plan.wait(end, healthCheckEvents(plan, stack, owner), reason));
    }
    return { events: [end], reason };
  },

  delete(plan, stack, start) {
    if (isResourceSet(stack)) return resourceSetOrder.delete(plan, stack, start);
    const { objects, owner } = stack;
    const sequence = new Sequence(plan, 'Flux', start, owner);
    const policy = deletionPolicyOf(owner);
    // WaitForTermination gives up at its timeout, but an object that is still terminating then is stuck in any case.
    const gone = policy === 'Orphan' ? [] : deleteAll(sequence, objects);
    if (policy === 'WaitForTermination') sequence.await(gone);
    return sequence.finish('the end of the deletion');
  },
};

function deleteAll(sequence: Sequence, objects: readonly KubeObject[]): EventId[] {
  const because = 'Flux sends its deletes in reverse kind order without waiting, and dependsOn plays no part.';
  const deleted = objects.filter((object) => !hasFluxPolicy(object, 'prune', 'disabled') && !isIgnoredByFlux(object));
  return sequence.removeInTurn(inKindOrder(deleted).reverse(), 'the deletion', because);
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
    const lifecycle = key === owner.key ? undefined : plan.lifecyclesOf({ key }).at(-1);
    return lifecycle ? [whenCurrent(plan, lifecycle, { jobs: true, owner })] : [];
  });
}

const FLUX_FORCE = 'kustomize.toolkit.fluxcd.io/force';

export const flux: Deployer = {
  name: 'flux',
  title: 'Flux',
  readyWord: 'done',
  detect: {
    owner: (manifests) =>
      manifests.some((manifest) => (isOwner(manifest) && isFluxObject(manifest)) || typeOf(manifest) === RESOURCE_SET),
    annotation: (manifests) => hasAnnotationPrefix(manifests, 'kustomize.toolkit.fluxcd.io/'),
  },
  validation: { annotations: [], refusesBadAnnotations: false, refusesDuplicates: false },
  order: fluxOrder,
  keep: (object) => annotate(object, FLUX_PRUNE, 'disabled'),
  avoidsPatch: (object, owner) =>
    hasFluxPolicy(object, 'force', 'enabled') ||
    valueAt(owner?.body, 'spec', 'force') === true ||
    ['IfNotPresent', 'Ignore'].some((value) => hasFluxPolicy(object, 'ssa', value)),
  recreateAnnotation: `${FLUX_FORCE}: enabled`,
  remedies: { split: [moveToNewKustomization], orphan: [orphanKustomization] },
};

function moveToNewKustomization({ needer: object, phase, stackOf }: RemedyInput): Edit[] {
  const { deployer, owner, namespace, children } = stackOf(object);
  if (deployer !== 'flux' || phase === 'teardown' || object.type === KUSTOMIZATION) return [];
  // A Kustomization's dependsOn cannot name a ResourceSet.
  if (owner?.type === RESOURCE_SET) return [];
  const name = `${owner?.name ?? 'main'}-later`;
  const body = { spec: { prune: true, dependsOn: owner ? [{ name: owner.name }] : [] } };
  const type = { group: 'kustomize.toolkit.fluxcd.io', kind: 'Kustomization' };
  const manifest = { ...object, ...type, name, namespace: owner?.namespace ?? '', annotations: {}, body };
  const made = place(manifest, { namespace, cluster: owner?.cluster }, () => true);
  const carried = children.filter((child) => child.owner === object);

  const leave = (stack: Stack): Stack => ({
    ...stack,
    objects: stack.objects.filter(({ key }) => key !== object.key),
    children: stack.children.filter((child) => child.owner!.key !== object.key),
  });
  const arrive = (stack: Stack): Stack => {
    const earlier = stack.children.find((child) => child.owner!.key === made.key);
    const later = earlier ?? { name, deployer, namespace, owner: made, objects: [], children: [] };
    const grown = { ...later, objects: [...later.objects, object], children: [...later.children, ...carried] };
    const objects = earlier ? stack.objects : [...stack.objects, made];
    return { ...stack, objects, children: [...stack.children.filter((child) => child !== earlier), grown] };
  };
  const says = `move % to a new Kustomization${owner ? ` whose dependsOn names ${owner.name}` : ''}`;
  if (!owner) return [{ object, field: 'stack', says, restack: (stack) => arrive(leave(stack)) }];
  // The new Kustomization stands beside the old one, which must not wait for it.
  return [
    { object, field: 'stack', says, restack: leave },
    { object: owner, field: `beside it, ${object.key}`, restack: arrive },
  ];
}

function orphanKustomization({ phase, needer, needed, stackOf }: RemedyInput): Edit[] {
  const { owner } = stackOf(needed);
  if (phase !== 'teardown' || owner?.type !== KUSTOMIZATION || stackOf(needer).owner === owner) return [];
  const change = setting(['spec', 'deletionPolicy'], 'Orphan');
  const cost = 'Deleting % then leaves its objects on the cluster.';
  return [{ object: owner, field: 'deletionPolicy', ...describeSetting('spec.deletionPolicy: Orphan'), change, cost }];
}
