import { isPreexisting, type ObjectLifecycle } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { ascending, Sequence } from '../../graph/sequence.ts';
import { CRD } from '../../kube/crd.ts';
import type { EventId } from '../../model/graph.ts';
import { listAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import { cascades } from '../../needs/rules/installers.ts';
import type { StackOrder } from '../contract/deployer.ts';
import { HELM_KEEP } from '../helm/annotations.ts';
import {
  ARGO_POLICY,
  hookTypesOf,
  isSkipped,
  ORDER_ANNOTATIONS,
  policiesOf,
  syncOption,
  waveOf,
} from './annotations.ts';
import { awaitTurn, deleteApplications, generateApplications, isGenerated } from './application-set.ts';
import { isAtLeast, whenHealthy } from './health.ts';
import { Sync } from './sync.ts';
import { PHASES } from './tasks.ts';

export const argocdOrder: StackOrder = {
  ordersStepsOnly: true,

  apply(plan, stack, start) {
    if (isGenerated(stack)) return generateApplications(plan, stack, start);
    awaitTurn(plan, stack, start);
    return new Sync(plan, stack, start).run();
  },

  absenceOf,

  delete(plan, stack, start): EventId {
    if (isGenerated(stack)) return deleteApplications(plan, stack, start);
    const sequence = new Sequence(plan, 'Argo CD', start, stack.owner);
    const hooks = isAtLeast(plan.input.settings.argocd, 3, 3) ? runHooks(sequence, stack, 'PreDelete') : [];
    const because = 'Argo CD deletes a whole wave at once, the highest first, and waits until it is gone.';
    for (const [wave, lives] of ascending(cascadeOf(plan, stack), ({ object }) => waveOf(object)).reverse()) {
      sequence.step({ label: `wave ${wave}`, because, annotations: ORDER_ANNOTATIONS });
      sequence.await(lives.map((life) => sequence.remove(life).gone));
    }
    hooks.push(...runHooks(sequence, stack, 'PostDelete'));
    const cleanUp = 'HookSucceeded deletes a hook at the end.';
    sequence.step({ label: 'the clean-up of hooks', because: cleanUp, annotations: [ARGO_POLICY] });
    for (const life of hooks)
      if (!life.removal && policiesOf(life.object).includes('HookSucceeded')) sequence.remove(life);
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
    const option = syncOption('Delete', object, defaults);
    if (option === 'confirm') {
      const message = 'With Delete=confirm the whole deletion waits for approval, which is taken to be given.';
      plan.assumed.push({ code: 'manual-approval', message, object });
    }
    const isKept = object.type === CRD || option === 'false' || object.annotations[HELM_KEEP] === 'keep';
    const isForeign = isSkipped(object) || listAt(object.body, 'metadata', 'ownerReferences').length > 0;
    if (isKept || isForeign) return [];
    const runs = plan.lifecyclesOf(object).filter((life) => life.object === object && life.hook === 'PreDelete');
    return [...(absenceOf(object) ? [] : plan.lifecyclesOf(object).filter(isPreexisting)), ...runs];
  });
}

function runHooks(sequence: Sequence, { objects }: Stack, hook: 'PreDelete' | 'PostDelete'): ObjectLifecycle[] {
  const hooks = objects.filter((object) => hookTypesOf(object)?.includes(hook));
  if (hooks.length === 0) return [];
  const because = `Argo CD creates all ${hook} hooks at once, ${hook === 'PreDelete' ? 'before' : 'after'} the cascade.`;
  sequence.step({ label: { code: 'step', name: hook }, because, annotations: ORDER_ANNOTATIONS.slice(2) });
  const lives = hooks.map((object) => sequence.write(object, { hook }));
  sequence.await(lives.map((life) => whenHealthy(sequence.plan, life)));
  return lives;
}
