import { ARGO_OPTIONS } from '../../deployers/argocd/annotations.ts';
import { annotate, enlist, setting, type Edit } from '../../deployers/contract/edit.ts';
import { KUSTOMIZATION } from '../../deployers/flux/depends-on.ts';
import { FLUX_PRUNE } from '../../deployers/flux/order.ts';
import { HELM_KEEP } from '../../deployers/helm/annotations.ts';
import { KAPP_DELETE_STRATEGY } from '../../deployers/kapp/order.ts';
import { KEEP } from '../../deployers/tideway/keep-annotations.ts';
import { CRD } from '../../kube/crd.ts';
import { place } from '../../kube/placement.ts';
import { DELETION_STRATEGY } from '../../model/eno/annotations.ts';
import type { KubeObject } from '../../model/object.ts';
import type { DeployerName, Stack } from '../../model/stack.ts';
import { HOOK_REMEDIES } from './hook-remedies.ts';
import { REORDERINGS } from './reordering.ts';
import type { Remedy, Situation } from './situation.ts';

const KEEP_MARKS: Partial<Record<DeployerName, (object: KubeObject) => Edit>> = {
  argocd: (object) => enlist(object, ARGO_OPTIONS, 'Delete=false'),
  helm: (object) => annotate(object, HELM_KEEP, 'keep'),
  flux: (object) => annotate(object, FLUX_PRUNE, 'disabled'),
  kapp: (object) => annotate(object, KAPP_DELETE_STRATEGY, 'orphan'),
  eno: (object) => annotate(object, DELETION_STRATEGY, 'orphan'),
  tideway: (object) => annotate(object, KEEP, 'true'),
};

function keep({ phase, needed, stackOf, symptom: { analysis, fault } }: Situation): Edit[] {
  if (phase !== 'teardown' || !fault.waits[0]!.gate.window) return [];
  // Keeping an object is in vain while its Namespace or its CRD goes.
  const holders = analysis.plan.scene.knowledge.containments
    .filter(({ holder, members }) => analysis.plan.livesOf(holder)[0]?.removal && members.includes(needed))
    .map(({ holder }) => holder);
  return [needed, ...holders].flatMap((object) => KEEP_MARKS[stackOf(object).deployer]?.(object) ?? []);
}

function orphanKustomization({ phase, needer, needed, stackOf }: Situation): Edit[] {
  const { owner } = stackOf(needed);
  if (phase !== 'teardown' || owner?.type !== KUSTOMIZATION || stackOf(needer).owner === owner) return [];
  const change = setting(['spec', 'deletionPolicy'], 'Orphan');
  return [{ object: owner, field: 'deletionPolicy', says: 'set spec.deletionPolicy: Orphan on %', change }];
}

function skipDryRun({ symptom, needer, stackOf }: Situation): Edit[] {
  if (symptom.code !== 'unknown-kind' || stackOf(needer).deployer !== 'argocd') return [];
  return [enlist(needer, ARGO_OPTIONS, 'SkipDryRunOnMissingResource=true')];
}

function intoCrdsFolder({ needed: object, phase, stackOf }: Situation): Edit[] {
  if (object.type !== CRD || phase === 'update' || stackOf(object).deployer !== 'helm') return [];
  const change = (crd: KubeObject): KubeObject => ({ ...crd, template: 'crds/crd.yaml' });
  return [{ object, field: 'folder', says: "move % to the chart's crds/ folder", change }];
}

function ownKustomization({ needer: object, phase, stackOf }: Situation): Edit[] {
  const { deployer, owner, namespace, children } = stackOf(object);
  if (deployer !== 'flux' || phase === 'teardown' || object.type === KUSTOMIZATION) return [];
  const name = `${owner?.name ?? 'main'}-later`;
  const body = { spec: { prune: true, dependsOn: owner ? [{ name: owner.name }] : [] } };
  const manifest = {
    ...object,
    group: 'kustomize.toolkit.fluxcd.io',
    kind: 'Kustomization',
    name,
    annotations: {},
    body,
  };
  const made = place(
    { ...manifest, namespace: owner?.namespace ?? '' },
    { namespace, cluster: owner?.cluster },
    () => true,
  );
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

function deleteFirst({ needer, phase, reason, stackOf, symptom }: Situation): Edit[] {
  const object = (symptom.code.endsWith('-unavailable') && reason.objects?.[1]) || needer;
  if (phase !== 'teardown' || stackOf(object).deployer !== 'kubectl') return [];
  const restack = (stack: Stack): Stack => ({ ...stack, objects: stack.objects.filter((other) => other !== object) });
  return [{ object, field: 'stack', says: 'delete % first, with a kubectl delete of its own, which waits', restack }];
}

function failOpen({ symptom, reason: { at, objects } }: Situation): Edit[] {
  const object = objects?.[1];
  if (symptom.code !== 'webhook-unavailable' || !object || !at || !('path' in at) || at.path[0] !== 'webhooks')
    return [];
  const field = `webhooks[${at.path[1]}].failurePolicy`;
  return [
    { object, field, says: `set ${field}: Ignore on %`, change: setting([...at.path, 'failurePolicy'], 'Ignore') },
  ];
}

/** Within a tier, the first of equally small fixes wins. */
export const REMEDIES: readonly Remedy[] = [
  { tier: 0, edits: skipDryRun },
  { tier: 0, edits: intoCrdsFolder },
  ...REORDERINGS,
  ...HOOK_REMEDIES,
  { tier: 1, edits: ownKustomization },
  { tier: 1, edits: deleteFirst },
  { tier: 2, edits: orphanKustomization },
  { tier: 2, edits: keep },
  { tier: 2, edits: failOpen },
];
