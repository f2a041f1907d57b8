import type { ObjectLifecycle } from '../../graph/lifecycle.ts';
import { OWN_STEP, type Plan } from '../../graph/plan.ts';
import { Sequence } from '../../graph/sequence.ts';
import { CRD } from '../../kube/crd.ts';
import type { EventId } from '../../model/graph.ts';
import { listAt, textAt } from '../../model/json.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import { makesPods } from '../../model/workload.ts';
import type { StackOrder } from '../contract/deployer.ts';
import { orderChanges, type KappChange } from './changes.ts';
import { defaultOrdering } from './defaults.ts';
import { KAPP_CONFIG, matchesAnyOf, statedOrdering, type Ordering } from './rules.ts';

export const KAPP_DELETE_STRATEGY = 'kapp.k14s.io/delete-strategy';

const UNORDERED = { label: 'no particular order', because: 'kapp starts a change as soon as its rules allow.' };

export const kappOrder: StackOrder = {
  apply(plan, stack, start) {
    const sequence = new Sequence(plan, 'kapp', start);
    const because = 'kapp looks up every kind that no CRD of the app defines before it changes anything.';
    const at = sequence.step({ label: 'the look-up of kinds', because });
    sequence.step(UNORDERED);
    const configs = configsOf(stack);
    const upserts = deployed(stack.objects).map((object): KappChange => {
      const life = sequence.write(object, {
        unmet: 'fail',
        webhookUnmet: 'retry',
        preflight: { at, because, covers: ({ role, targets }) => role === 'kind' && targets[0]?.type !== CRD },
      });
      const converged = whenConverged(plan, life, configs);
      return { object, verb: 'upsert', starts: life.applied, converged, ...orderingOf(object, configs) };
    });
    finish(sequence, [...upserts, ...deletions(sequence, stack.removed?.objects ?? [], configs)]);
    return undefined;
  },

  delete(plan, stack, start) {
    const sequence = new Sequence(plan, 'kapp', start);
    sequence.step(UNORDERED);
    return finish(sequence, deletions(sequence, stack.objects, configsOf(stack)));
  },
};

function configsOf({ objects }: Stack): KubeObject[] {
  return objects.filter(({ type }) => type === KAPP_CONFIG);
}

function deployed(objects: readonly KubeObject[]): KubeObject[] {
  return objects.filter(({ type }) => type !== KAPP_CONFIG);
}

function orderingOf(object: KubeObject, configs: readonly KubeObject[]): Ordering {
  const [stated, defaults] = [statedOrdering(object, configs), defaultOrdering(object)];
  return { groups: [...stated.groups, ...defaults.groups], rules: [...stated.rules, ...defaults.rules] };
}

function deletions(sequence: Sequence, objects: readonly KubeObject[], configs: readonly KubeObject[]): KappChange[] {
  const { plan } = sequence;
  return deployed(objects)
    .filter(
      ({ annotations }) => annotations[KAPP_DELETE_STRATEGY] !== 'orphan' && !('kapp.k14s.io/exists' in annotations),
    )
    .map((object) => {
      const starts = plan.barrier(`the change that deletes ${nameOf(object)}`);
      plan.wait(starts, [sequence.barrier], OWN_STEP);
      const { deleting, gone } = plan.remove(plan.addExisting(object), starts, sequence.reason, 'retry');
      const converged = 'kapp.k14s.io/disable-wait' in object.annotations ? deleting : gone;
      return { object, verb: 'delete', starts, converged, ...orderingOf(object, configs) };
    });
}

function finish(sequence: Sequence, changes: readonly KappChange[]): EventId {
  orderChanges(sequence.plan, changes);
  sequence.await(changes.map(({ converged }) => converged));
  return sequence.finish('the end of the changes');
}

function whenConverged(plan: Plan, life: ObjectLifecycle, configs: readonly KubeObject[]): EventId {
  const { type, annotations } = life.object;
  const hasWaitRule = configs
    .flatMap((config) => listAt(config.body, 'waitRules'))
    .some((rule) => matchesAnyOf(rule, life.object));
  const isAwaited =
    (makesPods(type) && /^(Pod|Job\.batch|.*\.apps)$/.test(type)) ||
    [CRD, 'APIService.apiregistration.k8s.io'].includes(type) ||
    /\b(kappctrl\.k14s\.io|packaging\.carvel\.dev)\//.test(textAt(life.object.body, 'apiVersion') ?? '');
  return (isAwaited || hasWaitRule) && !('kapp.k14s.io/disable-wait' in annotations) ? plan.ready(life) : life.applied;
}
