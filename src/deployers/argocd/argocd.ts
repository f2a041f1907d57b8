import { isPreexisting, type ObjectLifecycle } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { ascending, Sequence } from '../../graph/sequence.ts';
import { APPLICATION, isOwner } from '../../kube/gitops-types.ts';
import { isCustom } from '../../kube/group-kind.ts';
import type { EventId } from '../../model/graph.ts';
import { valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { namesOf } from '../../model/phrases.ts';
import { allStacks, type Stack } from '../../model/stack.ts';
import { cascades } from '../../needs/rules/installers.ts';
import {
  hasAnnotationPrefix,
  type Deployer,
  type HookSyntax,
  type Numbering,
  type RemedyInput,
  type StackOrder,
} from '../contract/deployer.ts';
import { addToAnnotation, type Edit } from '../contract/edit.ts';
import { HELM_HOOK } from '../helm/annotations.ts';
import { HELM_HOOK_SYNTAX } from '../helm/hooks.ts';
import {
  ARGO_ANNOTATIONS,
  ARGO_HOOK,
  ARGO_OPTIONS,
  ARGO_POLICY,
  ARGO_WAVE,
  hookTypesOf,
  isSkipped,
  ORDER_ANNOTATIONS,
  PHASES,
  policiesOf,
  survivesCascade,
  syncOption,
  waveOf,
} from './annotations.ts';
import { awaitTurn, deleteApplications, generateApplications, isGenerated } from './application-set.ts';
import { applicationHealthNotes, applicationHealthVariants, hasHealthCheck, isAtLeast, whenHealthy } from './health.ts';
import { argocdOwnership } from './ownership.ts';
import { removeSucceeded, Sync } from './sync.ts';

const argocdOrder: StackOrder = {
  ordersStepsOnly: true,

  apply(plan, stack, start) {
    if (isGenerated(stack)) return generateApplications(plan, stack, start);
    awaitTurn(plan, stack, start);
    return new Sync(plan, stack, start).run();
  },

  absenceOf,
  ownership: argocdOwnership,

  delete(plan, stack, start): EventId {
    if (isGenerated(stack)) return deleteApplications(plan, stack, start);
    const sequence = new Sequence(plan, 'Argo CD', start, stack.owner);
    const hooks = isAtLeast(plan.input.settings.argocd, 3, 3) ? runHooks(sequence, stack, 'PreDelete') : [];
    const because = 'Argo CD deletes a whole wave at once, the highest first, and waits until it is gone.';
    for (const [wave, lifecycles] of ascending(cascadeOf(plan, stack), ({ object }) => waveOf(object)).reverse()) {
      sequence.step({ label: `wave ${wave}`, because, annotations: ORDER_ANNOTATIONS });
      sequence.await(lifecycles.map((lifecycle) => sequence.remove(lifecycle).gone));
    }
    hooks.push(...runHooks(sequence, stack, 'PostDelete'));
    removeSucceeded(sequence, hooks, 'the clean-up of hooks', 'HookSucceeded deletes a hook at the end.');
    return sequence.finish('the end of the deletion');
  },
};

function absenceOf(object: KubeObject): string | undefined {
  const types = hookTypesOf(object);
  if (!types || isSkipped(object)) return undefined;
  const synced = types.filter((type) => PHASES.includes(type));
  if (synced.length === 0) return 'is a hook that has not run';
  if (!policiesOf(object).includes('HookSucceeded')) return undefined;
  return `is a ${synced.join(' and ')} hook with HookSucceeded, so it is deleted after each sync`;
}

/** Returns what a cascading delete removes. That includes the PreDelete hooks that have just run. */
function cascadeOf(plan: Plan, { objects, owner }: Stack): ObjectLifecycle[] {
  // From 3.4 an Application's Delete option is the default for its objects.
  const defaults = isAtLeast(plan.input.settings.argocd, 3, 4) ? owner : undefined;
  return (cascades(owner) ? objects : []).flatMap((object) => {
    if (syncOption('Delete', object, defaults) === 'confirm') {
      const message = 'With Delete=confirm the whole deletion waits for approval, which is taken to be given.';
      plan.assumed.push({ code: 'manual-approval', message, object });
    }
    if (survivesCascade(object, defaults)) return [];
    const runs = plan
      .lifecyclesOf(object)
      .filter((lifecycle) => lifecycle.object === object && lifecycle.hook === 'PreDelete');
    return [...(absenceOf(object) ? [] : plan.lifecyclesOf(object).filter(isPreexisting)), ...runs];
  });
}

function runHooks(sequence: Sequence, { objects }: Stack, hook: 'PreDelete' | 'PostDelete'): ObjectLifecycle[] {
  const hooks = objects.filter((object) => hookTypesOf(object)?.includes(hook));
  if (hooks.length === 0) return [];
  const because = `Argo CD creates all ${hook} hooks at once, ${hook === 'PreDelete' ? 'before' : 'after'} the cascade.`;
  sequence.step({ label: { code: 'step', name: hook }, because, annotations: ORDER_ANNOTATIONS.slice(2) });
  const lifecycles = hooks.map((object) => sequence.write(object, { hook }));
  sequence.await(lifecycles.map((lifecycle) => whenHealthy(sequence.plan, lifecycle)));
  return lifecycles;
}

export const WAVE_NUMBERING: Numbering = { annotation: ARGO_WAVE, numberOf: waveOf, ordersBothPhases: true };

export const ARGO_HOOK_SYNTAX: HookSyntax = {
  hook: ARGO_HOOK,
  stagesOf: hookTypesOf,
  numbering: WAVE_NUMBERING,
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
