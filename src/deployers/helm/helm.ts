import { CRD } from '../../kube/crd.ts';
import type { KubeObject } from '../../model/object.ts';
import { hasAnnotationPrefix, type Deployer } from '../contract/deployer.ts';
import { annotate, type Edit } from '../contract/edit.ts';
import type { HookSyntax, Numbering, RemedyInput } from '../contract/remedy.ts';
import {
  HELM_ANNOTATIONS,
  HELM_HOOK,
  HELM_KEEP,
  HELM_POLICY,
  HELM_WEIGHT,
  helmEventsOf,
  weightOf,
} from './annotations.ts';
import { helmOrder } from './order.ts';

export const WEIGHT_NUMBERING: Numbering = {
  annotation: HELM_WEIGHT,
  numberOf: weightOf,
  applies: ({ needer, needed }) => HELM_HOOK in needer.annotations && HELM_HOOK in needed.annotations,
};

export const HELM_HOOK_SYNTAX: HookSyntax = {
  hook: HELM_HOOK,
  stagesOf: helmEventsOf,
  numbering: WEIGHT_NUMBERING,
  afterMain: 'post-install,post-upgrade',
  preDelete: 'pre-delete',
  postDelete: 'post-delete',
  policy: HELM_POLICY,
  onSuccess: 'hook-succeeded',
  beforeCreation: 'before-hook-creation',
  ordersDeleteHooks: true,
  delaysByHook: true,
};

export const helm: Deployer = {
  name: 'helm',
  title: 'Helm',
  readyWord: 'done',
  detect: {
    chart: (manifests, isChart) => isChart && !hasAnnotationPrefix(manifests, 'argocd.argoproj.io/'),
    annotation: (manifests) =>
      hasAnnotationPrefix(manifests, 'helm.sh/') || manifests.some(({ template }) => template !== undefined),
  },
  validation: { annotations: HELM_ANNOTATIONS, refusesBadAnnotations: false, refusesDuplicates: false },
  order: helmOrder,
  keep: (object) => annotate(object, HELM_KEEP, 'keep'),
  avoidsPatch: () => false,
  recreateAnnotation: undefined,
  remedies: { setting: [intoCrdsFolder], numberings: [WEIGHT_NUMBERING], hookSyntax: () => HELM_HOOK_SYNTAX },
};

function intoCrdsFolder({ needed: object, phase, stackOf }: RemedyInput): Edit[] {
  if (object.type !== CRD || phase === 'update' || stackOf(object).deployer !== 'helm') return [];
  const change = (crd: KubeObject): KubeObject => ({ ...crd, template: 'crds/crd.yaml' });
  return [{ object, field: 'folder', says: "move % to the chart's crds/ folder", change }];
}
