import type { KubeObject } from '../../model/object.ts';
import { hasAnnotationPrefix, type Deployer } from '../contract/deployer.ts';
import { annotate, type Edit } from '../contract/edit.ts';
import type { RemedyInput } from '../contract/remedy.ts';
import { KAPP_DELETE_STRATEGY, kappOrder } from './order.ts';
import { CHANGE_GROUP, CHANGE_RULE, KAPP_ANNOTATIONS } from './rules.ts';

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
  const guard = plan.input.knowledge.guards.find((one) => one.reason === reason && one.backend.state === 'ready');
  return guard?.backend.targets[0] ?? needer;
}
