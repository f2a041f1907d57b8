import type { ObjectLifecycle } from '../../graph/lifecycle.ts';
import { OWN_STEP, type Plan } from '../../graph/plan.ts';
import { Sequence } from '../../graph/sequence.ts';
import { CRD } from '../../kube/crd.ts';
import { API_SERVICE } from '../../kube/webhooks.ts';
import type { EventId } from '../../model/graph.ts';
import { listAt, textAt } from '../../model/json.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import { makesPods } from '../../model/workload.ts';
import { hasAnnotationPrefix, type Deployer, type RemedyInput, type StackOrder } from '../contract/deployer.ts';
import { annotate, type Edit } from '../contract/edit.ts';
import { orderChanges, type KappChange } from './changes.ts';
import {
  CHANGE_GROUP,
  CHANGE_RULE,
  defaultOrdering,
  KAPP_ANNOTATIONS,
  KAPP_CONFIG,
  matchesAnyOf,
  statedOrdering,
  type Ordering,
} from './rules.ts';

export const KAPP_DELETE_STRATEGY = 'kapp.k14s.io/delete-strategy';

const UNORDERED = { label: 'no particular order', because: 'kapp starts a change as soon as its rules allow.' };

const kappOrder: StackOrder = {
  apply(plan, stack, start) {
    const sequence = new Sequence(plan, 'kapp', start);
    const because = 'kapp looks up every kind that no CRD of the app defines before it changes anything.';
    const at = sequence.step({ label: 'the look-up of kinds', because });
    sequence.step(UNORDERED);
    const configs = configsOf(stack);
    const upserts = deployed(stack.objects).map((object): KappChange => {
      const lifecycle = sequence.write(object, {
        unmet: 'fail',
        webhookUnmet: 'retry',
        preflight: { at, because, covers: ({ role, targets }) => role === 'kind' && targets[0]?.type !== CRD },
      });
      if (object.annotations[KAPP_UPDATE] === 'skip') plan.notUpdated.set(object, `has ${KAPP_UPDATE}: skip`);
      if (object.annotations[KAPP_UPDATE] === 'always-replace') plan.recreated.add(object);
      const converged = whenConverged(plan, lifecycle, configs);
      return { object, verb: 'upsert', starts: lifecycle.applied, converged, ...orderingOf(object, configs) };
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

function whenConverged(plan: Plan, lifecycle: ObjectLifecycle, configs: readonly KubeObject[]): EventId {
  const { type, annotations } = lifecycle.object;
  const hasWaitRule = configs
    .flatMap((config) => listAt(config.body, 'waitRules'))
    .some((rule) => matchesAnyOf(rule, lifecycle.object));
  const isAwaited =
    (makesPods(type) && /^(Pod|Job\.batch|.*\.apps)$/.test(type)) ||
    [CRD, API_SERVICE].includes(type) ||
    /\b(kappctrl\.k14s\.io|packaging\.carvel\.dev)\//.test(textAt(lifecycle.object.body, 'apiVersion') ?? '');
  return (isAwaited || hasWaitRule) && !('kapp.k14s.io/disable-wait' in annotations)
    ? plan.ready(lifecycle)
    : lifecycle.applied;
}

const KAPP_UPDATE = 'kapp.k14s.io/update-strategy';

export const kapp: Deployer = {
  name: 'kapp',
  title: 'kapp',
  readyWord: 'done',
  detect: {
    exclusive: (manifests) =>
      hasAnnotationPrefix(manifests, 'kapp.k14s.io/') || manifests.some(({ group }) => group === 'kapp.k14s.io'),
  },
  validation: { annotations: KAPP_ANNOTATIONS, refusesBadAnnotations: true, refusesDuplicates: true },
  order: kappOrder,
  keep: (object) => annotate(object, KAPP_DELETE_STRATEGY, 'orphan'),
  avoidsPatch: ({ annotations }) => !!annotations[KAPP_UPDATE] || 'kapp.k14s.io/versioned' in annotations,
  recreateAnnotation: `${KAPP_UPDATE}: fallback-on-replace`,
  remedies: {
    addOrder: [
      (input) => addChangeRule(input, input.phase === 'teardown' ? input.needer : backendOf(input), input.needed),
      (input) => addChangeRule(input, input.needed, input.needer),
    ],
  },
};

/** Makes `second` wait for `first`, through a change group that is named after `first`. */
function addChangeRule({ common, phase }: RemedyInput, first: KubeObject, second: KubeObject): Edit[] {
  if (common?.stack.deployer !== 'kapp') return [];
  // The name of an annotation may have 63 characters.
  const group = `${first.kind}-${first.name}`
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 44)
    .replace(/-$/, '');
  const [verb, after] = phase === 'teardown' ? ['delete', 'deleting'] : ['upsert', 'upserting'];
  const key = (first.annotations[CHANGE_GROUP] ?? group) === group ? CHANGE_GROUP : `${CHANGE_GROUP}.${group}`;
  return [
    annotate(first, key, group),
    annotate(second, `${CHANGE_RULE}.${verb}-${group}`, `${verb} after ${after} ${group}`),
  ];
}

/** Returns the workload behind the webhook that blocks the object, or else the object itself. */
function backendOf({ plan, reason, needer }: RemedyInput): KubeObject {
  const guard = [...plan.input.knowledge.guards].find(
    (one) => one.reason.at === reason.at && one.backend.state === 'ready',
  );
  return guard?.backend.targets[0] ?? needer;
}
