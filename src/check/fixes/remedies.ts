import { ARGO_HOOK, hookTypesOf } from '../../deployers/argocd/annotations.ts';
import { ARGO_HOOK_SYNTAX } from '../../deployers/argocd/argocd.ts';
import {
  unavailableGuardOf,
  type DeployerRemedies,
  type HookSyntax,
  type ProposeEdits,
  type RemedyInput,
  type RemedyKind,
} from '../../deployers/contract/deployer.ts';
import {
  addToAnnotation,
  annotate,
  describeSetting,
  removeAnnotation,
  setting,
  type Edit,
} from '../../deployers/contract/edit.ts';
import { HELM_HOOK, HELM_KEEP } from '../../deployers/helm/annotations.ts';
import { HELM_HOOK_SYNTAX } from '../../deployers/helm/helm.ts';
import { ALL_DEPLOYERS, DEPLOYERS } from '../../deployers/index.ts';
import { CRD } from '../../kube/crd.ts';
import { place } from '../../kube/placement.ts';
import { listAt, textAt } from '../../model/json.ts';
import { annotationList, groupVersionKindOf, type KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import { makesPods, runsAsHook } from '../../model/workload.ts';
import { reasonOf } from '../../prove/describe-waits.ts';

export interface Remedy {
  /** Lower tiers are tried first: 0 reorders, 1 adds to the stacks, and 2 gives something up. */
  readonly tier: 0 | 1 | 2;
  /** Set if it only changes a number that orders both phases. */
  readonly movesWave?: boolean;
  readonly edits: ProposeEdits;
}

/** Which of the two objects is renumbered, and its offset from the other's number. */
const MOVES = [
  ['needed', 0],
  ['needed', -1],
  ['needer', 1],
  ['needer', 0],
  ['needed', 1],
  ['needer', -1],
] as const;

function renumberings(): Remedy[] {
  const numberings = ALL_DEPLOYERS.flatMap(({ remedies }) => remedies.numberings ?? []);
  const ordersBothPhases = new Map(numberings.map((one) => [one.annotation, one.ordersBothPhases]));
  return [...ordersBothPhases].flatMap(([annotation, movesWave]) =>
    MOVES.map((move): Remedy => ({ tier: 0, movesWave, edits: (input) => renumber(input, annotation, move) })),
  );
}

function renumber({ common, phase }: RemedyInput, annotation: string, [mover, offset]: (typeof MOVES)[number]): Edit[] {
  if (!common) return [];
  const numbering = remediesOf(common.stack).numberings?.find((one) => one.annotation === annotation);
  if (!numbering || numbering.applies?.(common, phase) === false) return [];
  const { numberOf } = numbering;
  const [moved, anchor] = mover === 'needed' ? [common.needed, common.needer] : [common.needer, common.needed];
  const isThere = Math.sign(numberOf(moved) - numberOf(anchor)) === offset;
  return isThere ? [] : [annotate(moved, annotation, numberOf(anchor) + offset)];
}

/** Drops the `dependsOn` entry or the change rule that closes a loop. */
function withoutStatedOrder({ waits }: RemedyInput): Edit[] {
  for (const { kind, imposedBy, at } of waits.map(reasonOf)) {
    if (kind !== 'order' || imposedBy !== 'author' || !at || !('object' in at)) continue;
    const object = at.object as KubeObject;
    const [, section, key] = at.path;
    if (section === 'annotations') return [removeAnnotation(object, `${key}`)];
    if (section !== 'dependsOn') continue;
    const entry = listAt(object.body, 'spec', 'dependsOn')[Number(key)];
    const name = textAt(entry, 'name');
    const change = (copy: KubeObject): KubeObject => {
      const others = listAt(copy.body, 'spec', 'dependsOn').filter((other) => other !== entry);
      return setting(['spec', 'dependsOn'], others)(copy);
    };
    return [{ object, field: `dependsOn ${name}`, says: `remove ${name} from the dependsOn of %`, change }];
  }
  return [];
}

function keep({ plan, phase, needed, stackOf, missesWindow }: RemedyInput): Edit[] {
  if (phase !== 'teardown' || !missesWindow) return [];
  // An object survives only if its Namespace and its CRD are kept too.
  const containers = plan.input.knowledge.containments
    .filter(({ container, members }) => plan.lifecyclesOf(container)[0]?.removal && members.includes(needed))
    .map(({ container }) => container);
  return [needed, ...containers].flatMap((object) => DEPLOYERS[stackOf(object).deployer].keep(object) ?? []);
}

function failOpen({ code, reason: { at, objects } }: RemedyInput): Edit[] {
  const object = objects?.[1];
  if (code !== 'webhook-unavailable' || !object || !at || !('path' in at) || at.path[0] !== 'webhooks') return [];
  const field = `webhooks[${at.path[1]}].failurePolicy`;
  return [
    { object, field, ...describeSetting(`${field}: Ignore`), change: setting([...at.path, 'failurePolicy'], 'Ignore') },
  ];
}

function remediesOf({ deployer }: Stack): DeployerRemedies {
  return DEPLOYERS[deployer].remedies;
}

function ofDeployers(kind: RemedyKind): ProposeEdits[] {
  return ALL_DEPLOYERS.flatMap(({ remedies }) => remedies[kind] ?? []);
}

function inTier(tier: Remedy['tier'], proposals: readonly ProposeEdits[]): Remedy[] {
  return proposals.map((edits) => ({ tier, edits }));
}

/** Limits a remedy to two objects of one stack whose deployer has hooks. */
function inOneStack(propose: (syntax: HookSyntax, input: RemedyInput) => readonly Edit[]): ProposeEdits {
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
  const isLasting =
    ['Namespace', CRD, 'PersistentVolumeClaim'].includes(needed.type) ||
    (makesPods(needed.type) && !runsAsHook(needed));
  if (stages.length === 0 || stages.every((stage) => own?.includes(stage)) || (isLasting && !own)) return [];
  // An ordinary object that became a delete hook would be missing until the teardown.
  if (phase === 'teardown' && !own) return [];
  const keepsOwn = phase === 'teardown' || own?.every(isForDeletion);
  const hook = (keepsOwn ? addToAnnotation : annotate)(needed, syntax.hook, stages.join(','));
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
  return remediesOf(stackOf(needer)).runsPreDeleteHooks?.(plan.input.settings) ?? true;
}

function keepHookAfterSuccess({ needed }: RemedyInput): Edit[] {
  return [ARGO_HOOK_SYNTAX, HELM_HOOK_SYNTAX].flatMap(({ policy, onSuccess, beforeCreation }) =>
    annotationList(needed, policy).includes(onSuccess) ? annotate(needed, policy, beforeCreation) : [],
  );
}

function addDeleteHook(input: RemedyInput): Edit[] {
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

const HOOK_REORDERINGS: readonly ProposeEdits[] = [
  deleteWithTheRest,
  inOneStack((_, { needer, needed, phase }) => (phase === 'teardown' || hookTypesOf(needer) ? [] : unhook(needed))),
  inOneStack(joinStage),
  inOneStack(runLater),
  inOneStack(deleteHookOnSuccess),
];

/** Within a tier, the first of equally small fixes wins. */
export const REMEDIES: readonly Remedy[] = [
  ...inTier(0, ofDeployers('setting')),
  ...renumberings(),
  ...inTier(0, [...ofDeployers('renumber'), withoutStatedOrder, ...ofDeployers('addOrder'), ...HOOK_REORDERINGS]),
  ...inTier(1, [addDeleteHook, ...ofDeployers('split')]),
  ...inTier(2, [keepHookAfterSuccess, ...ofDeployers('orphan'), keep, failOpen]),
];
