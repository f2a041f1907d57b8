import { ARGO_HOOK, hookTypesOf } from '../../deployers/argocd/annotations.ts';
import { ARGO_HOOK_SYNTAX } from '../../deployers/argocd/argocd.ts';
import {
  unavailableGuardOf,
  type DeployerRemedies,
  type HookSyntax,
  type ProposeEdits,
  type RemedyInput,
} from '../../deployers/contract/deployer.ts';
import { addToAnnotation, annotate, removeAnnotation, type Edit } from '../../deployers/contract/edit.ts';
import { HELM_HOOK, HELM_KEEP, HELM_POLICY } from '../../deployers/helm/annotations.ts';
import { HELM_HOOK_SYNTAX } from '../../deployers/helm/hooks.ts';
import { DEPLOYERS } from '../../deployers/index.ts';
import { DATA_TYPES } from '../../deployers/tideway/annotations.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { place } from '../../kube/placement.ts';
import { recordAt } from '../../model/json.ts';
import { annotationList, groupVersionKindOf, type KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import { makesPods, runsAsHook } from '../../model/workload.ts';

function remediesOf({ deployer }: Stack): DeployerRemedies {
  return DEPLOYERS[deployer].remedies;
}

/** Limits a remedy to two objects of one stack whose deployer has hooks. */
export function inOneStack(propose: (syntax: HookSyntax, input: RemedyInput) => readonly Edit[]): ProposeEdits {
  return (input) => {
    const { common, needer, needed, stackOf } = input;
    const syntax = remediesOf(stackOf(needed)).hookSyntax?.([needer, needed]);
    return syntax && common && stackOf(needer) === stackOf(needed) ? propose(syntax, input) : [];
  };
}

const isForDeletion = (stage: string): boolean => /delete/i.test(stage);

function stagesIn(syntax: HookSyntax, object: KubeObject, { phase }: RemedyInput): string[] {
  return (syntax.stagesOf(object) ?? []).filter((stage) => isForDeletion(stage) === (phase === 'teardown'));
}

function unhook(object: KubeObject): Edit[] {
  const key = [ARGO_HOOK, HELM_HOOK].find((annotation) => annotation in object.annotations);
  return key ? [removeAnnotation(object, key, HELM_HOOK)] : [];
}

/** Makes what a hook needs a hook of the same stage, just before it. */
function joinStage(syntax: HookSyntax, input: RemedyInput): Edit[] {
  const { needer, needed, phase } = input;
  const stages = stagesIn(syntax, needer, input);
  const own = syntax.stagesOf(needed);
  if (stages.length === 0 || stages.every((stage) => own?.includes(stage))) return [];
  // An ordinary object that became a delete hook would be missing until the teardown.
  if (phase === 'teardown' && !own) return [];
  const keepsOwn = phase === 'teardown' || own?.every(isForDeletion);
  const hook = own
    ? [(keepsOwn ? addToAnnotation : annotate)(needed, syntax.hook, stages.join(','))]
    : intoHook(needed, stages, syntax, input);
  const { annotation, numberOf } = syntax.numbering;
  const isOrdered = numberOf(needed) < numberOf(needer) || (!syntax.ordersDeleteHooks && phase === 'teardown');
  return isOrdered || hook.length === 0 ? hook : [...hook, annotate(needed, annotation, numberOf(needer) - 1)];
}

/**
 * Turns an ordinary object into a hook, if that destroys nothing. A hook is deleted before each of its runs. Argo CD
 * runs every hook at every sync, while Helm can run one at the install alone.
 */
function intoHook(object: KubeObject, stages: readonly string[], syntax: HookSyntax, input: RemedyInput): Edit[] {
  if (makesPods(object.type) && !runsAsHook(object)) return [];
  const isShared = input.plan.input.knowledge.needs.some(
    ({ subject, targets }) => makesPods(subject.type) && !syntax.stagesOf(subject) && targets.includes(object),
  );
  // The tokens of running pods end with their account.
  const isLasting = holdsState(object) || (isShared && object.type === 'ServiceAccount');
  const recreated = 'As a hook, % is deleted and made again at each';
  if (syntax !== HELM_HOOK_SYNTAX || input.stackOf(object).deployer === 'argocd') {
    const cost = `${recreated} sync.`;
    return isLasting || isShared ? [] : [{ ...annotate(object, syntax.hook, stages.join(',')), cost }];
  }
  const when = stages.some(isEarly) ? 'pre' : 'post';
  // The first upgrade would prune it otherwise, since it has left the release's ordinary objects.
  const kept = isLasting || isShared ? [annotate(object, HELM_KEEP, 'keep')] : [];
  if (!isLasting) {
    const cost = `${recreated} upgrade, which drops what others wrote to it, and an uninstall leaves it.`;
    return [{ ...annotate(object, HELM_HOOK, `${when}-install,${when}-upgrade`), cost }, ...kept];
  }
  // No upgrade runs this hook, so `keep` would not reach the live object, which is where Helm looks for it.
  const cost =
    `Take care: wherever the release is installed, first put ${HELM_KEEP}=keep on % with kubectl annotate, ` +
    'or the next upgrade deletes it. Helm then creates it once, and never updates or deletes it. ' +
    `Do not add ${when}-upgrade or sync this chart with Argo CD: either would run the hook again.`;
  // Any stated policy turns off the default, by which a later install would delete what an uninstall has left.
  const policy = annotate(object, HELM_POLICY, 'hook-failed');
  return [{ ...annotate(object, HELM_HOOK, `${when}-install`), cost, needsPreparation: true }, policy, ...kept];
}

/** Whether deleting the object may lose what its manifest cannot bring back. That is unknown for a custom kind. */
function holdsState(object: KubeObject): boolean {
  const { type, body } = object;
  if (type !== 'Secret' && type !== 'ConfigMap')
    return isCustom(object) || type === 'Service' || DATA_TYPES.includes(type);
  // One that is declared empty, or with a blank value, is filled on the cluster.
  const values = ['data', 'stringData', 'binaryData'].flatMap((field) => Object.values(recordAt(body, field)));
  return values.length === 0 || (type === 'Secret' && values.some((value) => !value));
}

function isEarly(stage: string): boolean {
  return /^pre/i.test(stage);
}

/** Moves a delete hook to the other side of the ordinary objects, or sends a refused object after them. */
function runLater(syntax: HookSyntax, input: RemedyInput): Edit[] {
  const { needer, phase } = input;
  const stages = stagesIn(syntax, needer, input);
  if (phase === 'teardown') {
    if (stages.some(isEarly)) return runsAsHook(needer) ? [annotate(needer, syntax.hook, syntax.postDelete)] : [];
    return syntax.stagesOf(needer)?.some((stage) => /^post-?delete/i.test(stage)) && hasPreDelete(input)
      ? [annotate(needer, syntax.hook, syntax.preDelete)]
      : [];
  }
  const isRefused = ['webhook-unavailable', 'early-write', 'unknown-kind'].includes(input.code);
  return syntax.delaysByHook && isRefused && !syntax.stagesOf(needer) ? intoHook(needer, [], syntax, input) : [];
}

function hasPreDelete({ needer, stackOf, plan }: RemedyInput): boolean {
  return remediesOf(stackOf(needer)).runsPreDeleteHooks?.(plan.input.settings) ?? true;
}

export function keepHookAfterSuccess({ needed }: RemedyInput): Edit[] {
  return [ARGO_HOOK_SYNTAX, HELM_HOOK_SYNTAX].flatMap(({ policy, onSuccess, beforeCreation }) =>
    annotationList(needed, policy).includes(onSuccess) ? annotate(needed, policy, beforeCreation) : [],
  );
}

export function addDeleteHook(input: RemedyInput): Edit[] {
  const { phase, code, needer, stackOf } = input;
  const object = unavailableGuardOf(input) ?? (code === 'finalizer-stranded' ? needer : undefined);
  const syntax = object && remediesOf(stackOf(object)).hookSyntax?.([]);
  if (phase !== 'teardown' || !syntax || !hasPreDelete(input)) return [];
  const restack = (stack: Stack): Stack => ({
    ...stack,
    objects: [...stack.objects, jobDeleting(object, syntax, stack)],
  });
  const says = `add a ${syntax.preDelete} hook Job that runs kubectl delete on %, and waits`;
  return [{ object, field: 'delete hook', says, restack }];
}

function jobDeleting(target: KubeObject, { hook, preDelete }: HookSyntax, { namespace }: Stack): KubeObject {
  const command = ['kubectl', 'delete', target.type, target.name, '--namespace', target.home];
  const name = `delete-${target.kind.toLowerCase()}-${target.name}`;
  const body = { apiVersion: 'batch/v1', kind: 'Job', spec: { template: { spec: { containers: [{ command }] } } } };
  const metadata = { name, namespace: '', labels: {}, annotations: { [hook]: preDelete } };
  const job = { ...groupVersionKindOf(body), ...metadata, body, origin: target.origin };
  return place(job, { namespace, cluster: target.cluster }, () => true);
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
  return [...unhook(object), ...(HELM_KEEP in object.annotations ? [removeAnnotation(object, HELM_KEEP)] : [])];
}

export const HOOK_REORDERINGS: readonly ProposeEdits[] = [
  deleteWithTheRest,
  inOneStack((_, { needer, needed, phase }) => (phase === 'teardown' || hookTypesOf(needer) ? [] : unhook(needed))),
  inOneStack(joinStage),
  inOneStack(runLater),
  inOneStack(deleteHookOnSuccess),
];
