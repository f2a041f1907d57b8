import { ARGO_ANNOTATIONS } from '../argocd/annotations.ts';
import { argocd, WAVE_NUMBERING } from '../argocd/argocd.ts';
import type { CommonStack, Deployer, Numbering } from '../contract/deployer.ts';
import { annotate } from '../contract/edit.ts';
import { DELETION_GROUP } from '../eno/annotations.ts';
import { deletionGroupEdits, eno, READINESS_NUMBERING } from '../eno/eno.ts';
import { WEIGHT_NUMBERING } from '../helm/hooks.ts';
import { KAPP_ANNOTATIONS } from '../kapp/rules.ts';
import { asksToBeRecreated, KEEP, RECREATE } from './annotations.ts';
import { BY_TIDEWAY } from './hook-order.ts';
import { planTideway } from './order.ts';
import { DEPENDS_ON_RULE } from './stated-order.ts';

/** Tideway obeys the annotations of the other deployers, and refuses any that it cannot read. */
export const tideway: Deployer = {
  name: 'tideway',
  title: BY_TIDEWAY,
  readyWord: 'done',
  detect: {},
  validation: {
    annotations: [...ARGO_ANNOTATIONS, ...KAPP_ANNOTATIONS, ...eno.validation.annotations, DEPENDS_ON_RULE],
    refusesBadAnnotations: true,
    refusesDuplicates: true,
    problems: eno.validation.problems,
  },
  order: { planTree: planTideway },
  keep: (object) => annotate(object, KEEP, 'true'),
  avoidsPatch: asksToBeRecreated,
  recreateAnnotation: `${RECREATE}: "true"`,
  remedies: {
    numberings: [onlyIfUsed(WAVE_NUMBERING), WEIGHT_NUMBERING, onlyIfUsed(READINESS_NUMBERING)],
    renumber: [
      ({ common, phase }) =>
        phase === 'teardown' && common?.stack.deployer === 'tideway' && uses(common, DELETION_GROUP)
          ? deletionGroupEdits(common)
          : [],
    ],
    hookSyntax: argocd.remedies.hookSyntax,
  },
};

function uses({ needer, needed }: CommonStack, annotation: string): boolean {
  return annotation in needer.annotations || annotation in needed.annotations;
}

/** Tideway needs no numbers, so it proposes only to change those that the author already uses. */
function onlyIfUsed(numbering: Numbering): Numbering {
  const { annotation, applies = () => true } = numbering;
  return { ...numbering, applies: (common, phase) => uses(common, annotation) && applies(common, phase) };
}
