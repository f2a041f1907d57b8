import { ARGO_HOOK, hookTypesOf } from '../../deployers/argocd/annotations.ts';
import { ARGO_HOOK_SYNTAX } from '../../deployers/argocd/argocd.ts';
import { addToAnnotation, annotate, annotating, type Edit } from '../../deployers/contract/edit.ts';
import {
  unavailableGuardOf,
  type HookSyntax,
  type ProposeEdits,
  type RemedyInput,
} from '../../deployers/contract/remedy.ts';
import { HELM_HOOK, HELM_KEEP } from '../../deployers/helm/annotations.ts';
import { HELM_HOOK_SYNTAX } from '../../deployers/helm/helm.ts';
import { DEPLOYERS } from '../../deployers/index.ts';
import { CRD } from '../../kube/crd.ts';
import { place } from '../../kube/placement.ts';
import { annotationList, type KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import { makesPods, runsAsHook } from '../../model/workload.ts';

function hookSyntaxOf({ deployer }: Stack, ...objects: KubeObject[]): HookSyntax | undefined {
  return DEPLOYERS[deployer].remedies.hookSyntax?.(objects);
}

/** Limits a remedy to two objects of one stack whose deployer has hooks. */
function inOneStack(propose: (syntax: HookSyntax, input: RemedyInput) => readonly Edit[]): ProposeEdits {
  return (input) => {
    const { common, needer, needed, stackOf } = input;
    const syntax = hookSyntaxOf(stackOf(needed), needer, needed);
    return syntax && common && stackOf(needer) === stackOf(needed) ? propose(syntax, input) : [];
  };
}

const isForDeletion = (stage: string): boolean => /delete/i.test(stage);

function stagesIn(syntax: HookSyntax, object: KubeObject, { phase }: RemedyInput): string[] {
  return (syntax.stagesOf(object) ?? []).filter((stage) => isForDeletion(stage) === (phase === 'teardown'));
}

function unhook(object: KubeObject): Edit[] {
  const key = [ARGO_HOOK, HELM_HOOK].find((annotation) => annotation in object.annotations);
  const change = annotating({ [ARGO_HOOK]: undefined, [HELM_HOOK]: undefined });
  return key ? [{ object, field: key, says: `remove ${key} from %`, change }] : [];
}

/** Makes what a hook needs a hook of the same stage, just before it. */
function joinStage(syntax: HookSyntax, input: RemedyInput): Edit[] {
  const { needer, needed, phase } = input;
  const stages = stagesIn(syntax, needer, input);
  const own = syntax.stagesOf(needed);
  const isLasting =
    ['Namespace', CRD, 'PersistentVolumeClaim'].includes(needed.type) ||
    (makesPods(needed.type) && !runsAsHook(needed));
  if (stages.length === 0 || stages.every((stage) => own?.includes(stage)) || (isLasting && !own)) return [];
  // An ordinary object that became a delete hook would be missing until the teardown.
  if (phase === 'teardown' && !own) return [];
  const keepsOwn = phase === 'teardown' || own?.every(isForDeletion);
  const hook = keepsOwn
    ? addToAnnotation(needed, syntax.hook, stages.join(','))
    : annotate(needed, syntax.hook, stages.join(','));
  const { annotation, numberOf } = syntax.numbering;
  const isOrdered = numberOf(needed) < numberOf(needer) || (!syntax.ordersDeleteHooks && phase === 'teardown');
  return isOrdered ? [hook] : [hook, annotate(needed, annotation, numberOf(needer) - 1)];
}

/** Moves a hook to the other side of the ordinary objects, or among them. */
function runLater(syntax: HookSyntax, input: RemedyInput): Edit[] {
  const { needer, phase } = input;
  const isEarly = stagesIn(syntax, needer, input).some((stage) => /^pre/i.test(stage));
  if (phase === 'teardown') {
    if (isEarly) return runsAsHook(needer) ? [annotate(needer, syntax.hook, syntax.postDelete)] : [];
    return syntax.stagesOf(needer)?.some((stage) => /^post-?delete/i.test(stage)) && hasPreDelete(input)
      ? [annotate(needer, syntax.hook, syntax.preDelete)]
      : [];
  }
  const isRefused = ['webhook-unavailable', 'early-write', 'unknown-kind'].includes(input.code);
  const canWait = isEarly ? runsAsHook(needer) : syntax.delaysByHook && isRefused;
  return canWait ? [annotate(needer, syntax.hook, syntax.afterMain)] : [];
}

function hasPreDelete({ needer, stackOf, plan }: RemedyInput): boolean {
  return DEPLOYERS[stackOf(needer).deployer].remedies.runsPreDeleteHooks?.(plan.input.settings) ?? true;
}

export function keepHookAfterSuccess({ needed }: RemedyInput): Edit[] {
  return [ARGO_HOOK_SYNTAX, HELM_HOOK_SYNTAX].flatMap(({ policy, onSuccess, beforeCreation }) =>
    annotationList(needed, policy).includes(onSuccess) ? annotate(needed, policy, beforeCreation) : [],
  );
}

export function addDeleteHook(input: RemedyInput): Edit[] {
  const { phase, code, needer, stackOf } = input;
  const object = unavailableGuardOf(input) ?? (code === 'finalizer-stranded' ? needer : undefined);
  const syntax = object && hookSyntaxOf(stackOf(object));
  if (phase !== 'teardown' || !syntax || !hasPreDelete(input)) return [];
  const restack = (stack: Stack): Stack => ({
    ...stack,
    objects: [...stack.objects, jobDeleting(object, syntax, stack)],
  });
  return [
    {
      object,
      field: 'delete hook',
      says: `add a ${syntax.preDelete} hook Job that runs kubectl delete on %, and waits`,
      restack,
    },
  ];
}

function jobDeleting(target: KubeObject, { hook, preDelete }: HookSyntax, { namespace }: Stack): KubeObject {
  const command = ['kubectl', 'delete', target.type, target.name, '--namespace', target.home];
  const name = `delete-${target.kind.toLowerCase()}-${target.name}`;
  const body = { apiVersion: 'batch/v1', kind: 'Job', spec: { template: { spec: { containers: [{ command }] } } } };
  const job = {
    group: 'batch',
    version: 'v1',
    kind: 'Job',
    name,
    namespace: '',
    labels: {},
    annotations: { [hook]: preDelete },
  };
  return place({ ...job, body, origin: target.origin }, { namespace, cluster: target.cluster }, () => true);
}

/** Deletes a leftover hook on success, where a deletion waits for it to go. */
function deleteHookOnSuccess(
  { policy, onSuccess, stagesOf }: HookSyntax,
  { needed, phase, missesWindow }: RemedyInput,
): Edit[] {
  const isLeft = phase === 'teardown' && stagesOf(needed) && !missesWindow;
  return isLeft && !annotationList(needed, policy).includes(onSuccess)
    ? [addToAnnotation(needed, policy, onSuccess)]
    : [];
}

/** Makes an uninstall delete a webhook or an APIService that it would leave behind. */
function deleteWithTheRest(input: RemedyInput): Edit[] {
  const object = unavailableGuardOf(input);
  if (!object || input.phase !== 'teardown') return [];
  const change = annotating({ [HELM_KEEP]: undefined });
  const kept =
    HELM_KEEP in object.annotations ? [{ object, field: HELM_KEEP, says: `remove ${HELM_KEEP} from %`, change }] : [];
  return [...unhook(object), ...kept];
}

export const HOOK_REORDERINGS: readonly ProposeEdits[] = [
  deleteWithTheRest,
  inOneStack((_, { needer, needed, phase }) => (phase === 'teardown' || hookTypesOf(needer) ? [] : unhook(needed))),
  inOneStack(joinStage),
  inOneStack(runLater),
  inOneStack(deleteHookOnSuccess),
];
