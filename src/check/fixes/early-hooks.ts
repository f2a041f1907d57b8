// Remedies for a hook that runs before the ordinary objects, and needs one of them.
import { ARGO_HOOK, ARGO_WAVE, hookTypesOf, waveOf } from '../../deployers/argocd/annotations.ts';
import type { ProposeEdits, RemedyInput } from '../../deployers/contract/deployer.ts';
import { annotate, type Edit } from '../../deployers/contract/edit.ts';
import { HELM_HOOK } from '../../deployers/helm/annotations.ts';
import { CLAIM, STORAGE_CLASS } from '../../kube/volumes.ts';
import { distinct } from '../../model/collections.ts';
import { textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { namesOf } from '../../model/phrases.ts';
import { runsAsHook } from '../../model/workload.ts';
import { inOneStack } from './hook-remedies.ts';
import { prerequisitesOf, rollsOut } from './rollout.ts';

const isPreSync = (object: KubeObject): boolean => hookTypesOf(object)?.includes('PreSync') ?? false;

/**
 * Makes a PreSync hook a Sync hook in a wave before the rollout, and puts what it needs `lead` waves before that. What
 * it needs stays an ordinary object, so nothing is deleted and made again.
 */
function beforeTheRollout({ common, phase, plan, stackOf }: RemedyInput, lead: 0 | 1): Edit[] {
  if (!common || phase === 'teardown' || !isPreSync(common.needer)) return [];
  const { stack, needer: hook } = common;
  if (stack.deployer !== 'argocd' && !(stack.deployer === 'tideway' && ARGO_HOOK in hook.annotations)) return [];
  const { knowledge } = plan.input;
  // The PreSync hooks that came after this one still do.
  const follows = (other: KubeObject): boolean =>
    (runsAsHook(other) && waveOf(other) > waveOf(hook)) || prerequisitesOf([other], knowledge).has(hook);
  const hooks = stack.objects.filter((other) => other === hook || (isPreSync(other) && follows(other)));
  const inThisStack = (object: KubeObject): KubeObject[] => {
    const { owner } = stackOf(object);
    return stackOf(object) === stack ? [object] : owner ? inThisStack(owner) : [];
  };
  const needed = distinct([common.needed, ...[...prerequisitesOf(hooks, knowledge)].flatMap(inThisStack)]).filter(
    (object) => hookTypesOf(object)?.includes('Sync') ?? true,
  );
  if (!needed.includes(common.needed)) return [];

  const rollout = stack.objects.filter((object) => rollsOut(object) && !needed.includes(object));
  const start = rollout.reduce((first, object) => Math.min(first, waveOf(object)), 0);
  const levels = distinct(hooks.map(waveOf)).sort((a, b) => a - b);
  const first = start - levels.length;
  const waves = new Map([
    ...hooks.map((one) => [one, first + levels.indexOf(waveOf(one))] as const),
    ...noLaterThan(first - lead, needed),
  ]);
  const asSync = (one: KubeObject): string =>
    distinct(hookTypesOf(one)!.map((type) => (type === 'PreSync' ? 'Sync' : type))).join(',');
  return [...waves].flatMap(([object, wave]) => [
    ...(hooks.includes(object) ? [annotate(object, ARGO_HOOK, asSync(object))] : []),
    ...(wave === waveOf(object) ? [] : [annotate(object, ARGO_WAVE, wave)]),
  ]);
}

/** Gives each object the latest wave up to `last` that keeps their order among themselves. */
function noLaterThan(last: number, objects: readonly KubeObject[]): (readonly [KubeObject, number])[] {
  const moves = new Map<number, number>();
  for (const wave of distinct(objects.map(waveOf)).sort((a, b) => b - a)) {
    moves.set(wave, Math.min(wave, last));
    last = moves.get(wave)! - 1;
  }
  return objects.map((object) => [object, moves.get(waveOf(object))!]);
}

/** A claim that binds for its first consumer must share the hook's wave, which the second of these tries. */
export const EARLY_HOOK_REMEDIES: readonly ProposeEdits[] = [
  (input) => beforeTheRollout(input, 1),
  (input) => beforeTheRollout(input, 0),
];

/** Runs a Helm hook after the ordinary objects, in the one operation in which it cannot run before them. */
export const afterTheRollout: ProposeEdits = inOneStack(({ hook, stagesOf }, { needer, phase }) => {
  const operation = phase === 'update' ? 'upgrade' : 'install';
  const stages = stagesOf(needer) ?? [];
  if (phase === 'teardown' || hook !== HELM_HOOK || !stages.includes(`pre-${operation}`)) return [];
  const later = stages.map((stage) => (stage === `pre-${operation}` ? `post-${operation}` : stage));
  return [annotate(needer, hook, distinct(later).join(','))];
});

/** A claim in a wave of its own never binds if its class waits for a pod, and the class may not be in the input. */
export function cautionOnClaims({ plan, needer }: RemedyInput, edits: readonly Edit[]): string | undefined {
  const classes = plan.input.objects.filter(({ type }) => type === STORAGE_CLASS).map(({ name }) => name);
  const isOfUnknownClass = ({ type, body }: KubeObject): boolean => {
    const name = textAt(body, 'spec', 'storageClassName');
    const isKnown = name === undefined ? classes.length > 0 : name === '' || classes.includes(name);
    return type === CLAIM && !isKnown && !textAt(body, 'spec', 'volumeName');
  };
  const claims = edits.filter(({ field, object }) => field === ARGO_WAVE && isOfUnknownClass(object));
  if (claims.length === 0 || !isPreSync(needer)) return undefined;
  return `Take care: if the storage class of ${namesOf(claims.map(({ object }) => object))} has WaitForFirstConsumer, give the claim the hook's wave instead.`;
}
