import { isFluxObject, isOwner, KUSTOMIZATION } from '../../kube/gitops-types.ts';
import { place } from '../../kube/placement.ts';
import { valueAt } from '../../model/json.ts';
import type { Stack } from '../../model/stack.ts';
import { hasAnnotationPrefix, type Deployer } from '../contract/deployer.ts';
import { annotate, describeSetting, setting, type Edit } from '../contract/edit.ts';
import type { RemedyInput } from '../contract/remedy.ts';
import { FLUX_PRUNE, fluxOrder } from './order.ts';

const FLUX_FORCE = 'kustomize.toolkit.fluxcd.io/force';

export const flux: Deployer = {
  name: 'flux',
  title: 'Flux',
  readyWord: 'done',
  detect: {
    owner: (manifests) => manifests.some((manifest) => isOwner(manifest) && isFluxObject(manifest)),
    annotation: (manifests) => hasAnnotationPrefix(manifests, 'kustomize.toolkit.fluxcd.io/'),
  },
  validation: { annotations: [], refusesBadAnnotations: false, refusesDuplicates: false },
  order: fluxOrder,
  keep: (object) => annotate(object, FLUX_PRUNE, 'disabled'),
  avoidsPatch: ({ annotations, labels }, owner) =>
    (annotations[FLUX_FORCE] ?? labels[FLUX_FORCE])?.toLowerCase() === 'enabled' ||
    valueAt(owner?.body, 'spec', 'force') === true ||
    /^(ifnotpresent|ignore)$/i.test(annotations['kustomize.toolkit.fluxcd.io/ssa'] ?? ''),
  recreateAnnotation: `${FLUX_FORCE}: enabled`,
  remedies: { split: [moveToNewKustomization], orphan: [orphanKustomization] },
};

function moveToNewKustomization({ needer: object, phase, stackOf }: RemedyInput): Edit[] {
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

function orphanKustomization({ phase, needer, needed, stackOf }: RemedyInput): Edit[] {
  const { owner } = stackOf(needed);
  if (phase !== 'teardown' || owner?.type !== KUSTOMIZATION || stackOf(needer).owner === owner) return [];
  const change = setting(['spec', 'deletionPolicy'], 'Orphan');
  return [{ object: owner, field: 'deletionPolicy', ...describeSetting('spec.deletionPolicy: Orphan'), change }];
}
