import { APPLICATION, isOwner } from '../../kube/gitops-types.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { namesOf } from '../../model/phrases.ts';
import { allStacks } from '../../model/stack.ts';
import { hasAnnotationPrefix, type Deployer } from '../contract/deployer.ts';
import { addToAnnotation, type Edit } from '../contract/edit.ts';
import type { HookSyntax, Numbering, RemedyInput } from '../contract/remedy.ts';
import { HELM_HOOK } from '../helm/annotations.ts';
import { HELM_HOOK_SYNTAX } from '../helm/helm.ts';
import {
  ARGO_ANNOTATIONS,
  ARGO_HOOK,
  ARGO_OPTIONS,
  ARGO_POLICY,
  ARGO_WAVE,
  hookTypesOf,
  syncOption,
  waveOf,
} from './annotations.ts';
import { applicationHealthNotes, applicationHealthVariants, hasHealthCheck, isAtLeast } from './health.ts';
import { argocdOrder } from './order.ts';

export const WAVE_NUMBERING: Numbering = { annotation: ARGO_WAVE, numberOf: waveOf, ordersBothPhases: true };

export const ARGO_HOOK_SYNTAX: HookSyntax = {
  hook: ARGO_HOOK,
  stagesOf: hookTypesOf,
  numbering: WAVE_NUMBERING,
  afterMain: 'Sync',
  preDelete: 'PreDelete',
  postDelete: 'PostDelete',
  policy: ARGO_POLICY,
  onSuccess: 'HookSucceeded',
  beforeCreation: 'BeforeHookCreation',
  ordersDeleteHooks: false,
  delaysByHook: false,
};

export const argocd: Deployer = {
  name: 'argocd',
  title: 'Argo CD',
  readyWord: 'Healthy',
  detect: {
    owner: (manifests) => manifests.some((manifest) => isOwner(manifest) && manifest.group === 'argoproj.io'),
    annotation: (manifests) => hasAnnotationPrefix(manifests, 'argocd.argoproj.io/'),
  },
  validation: { annotations: ARGO_ANNOTATIONS, refusesBadAnnotations: false, refusesDuplicates: false },
  order: argocdOrder,
  keep: (object) => addToAnnotation(object, ARGO_OPTIONS, 'Delete=false'),
  avoidsPatch: (object, owner) =>
    syncOption('Force', object, owner) === 'true' || valueAt(owner?.body, 'spec', 'ignoreDifferences') !== undefined,
  recreateAnnotation: `${ARGO_OPTIONS}: Force=true,Replace=true`,
  remedies: {
    setting: [skipDryRun],
    numberings: [WAVE_NUMBERING],
    hookSyntax: (objects) =>
      objects.some(({ annotations }) => HELM_HOOK in annotations && !(ARGO_HOOK in annotations))
        ? HELM_HOOK_SYNTAX
        : ARGO_HOOK_SYNTAX,
    runsPreDeleteHooks: (settings) => isAtLeast(settings.argocd, 3, 3),
    caution: cautionOnApplicationWave,
  },
  unknownSettings: { variants: applicationHealthVariants, notes: applicationHealthNotes },
};

function skipDryRun({ code, needer, stackOf }: RemedyInput): Edit[] {
  if (code !== 'unknown-kind' || stackOf(needer).deployer !== 'argocd') return [];
  return [addToAnnotation(needer, ARGO_OPTIONS, 'SkipDryRunOnMissingResource=true')];
}

/** An Application in a later wave waits for others, which may need it in a way that no manifest shows. */
function cautionOnApplicationWave({ common, phase, plan }: RemedyInput, edits: readonly Edit[]): string | undefined {
  const moves = edits.some(({ object, field }) => object.type === APPLICATION && field === ARGO_WAVE);
  if (!common || !moves || phase !== 'teardown') return undefined;
  const { settings, knowledge } = plan.input;
  const isOpaque = (object: KubeObject): boolean =>
    isCustom(object) && hasHealthCheck(settings.argocd, object) && !knowledge.rulesAbout.has(object);
  const awaited = common.stack.children.filter(({ owner }) => owner === common.needed);
  const opaque = allStacks(awaited).flatMap(({ objects }) => objects.filter(isOpaque));
  if (opaque.length === 0) return undefined;
  return `Take care: no rule says what ${namesOf(opaque, 3)} needs to be ready. If that is anything in a later wave, the install deadlocks; state it in tideway.yaml first.`;
}
