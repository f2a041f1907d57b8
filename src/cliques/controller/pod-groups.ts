// The PodGroups that Volcano and KAI need in order to schedule a gang as a whole.
import type { ResourceType } from '../../cluster/port.ts';
import { knownType } from '../../controller-runtime/resource-types.ts';
import { groupBy } from '../../model/collections.ts';
import type { JsonObject } from '../../model/json.ts';
import type { StringMap } from '../../model/object.ts';
import { LABELS, OUR_GROUP } from '../model/labels.ts';
import type { Clique, Replica } from '../model/replica.ts';
import { gangSchedulerOf, queuesOf, type GangScheduler } from '../model/template.ts';
import { childMetadata } from './child-manifests.ts';
import type { ChildManifest } from './writer.ts';

export const POD_GROUP_TYPES: Readonly<Record<GangScheduler, ResourceType>> = {
  volcano: knownType('scheduling.volcano.sh/v1beta1', 'PodGroup'),
  'kai-scheduler': knownType('scheduling.run.ai/v2alpha2', 'PodGroup'),
};

export function podGroups(replica: Replica, scheduler: GangScheduler): ChildManifest[] {
  const { group, version } = POD_GROUP_TYPES[scheduler];
  const { labels, annotations } = replica.set.metadata;
  const inherited = { labels: withoutOwnKeys(labels), annotations: withoutOwnKeys(annotations) };
  const [queue = 'default'] = queuesOf(replica.set);
  return [...groupBy(replica.cliques, (clique) => clique.gang)].map(([gang, cliques]) => ({
    apiVersion: `${group}/${version}`,
    kind: 'PodGroup',
    metadata: childMetadata(replica, gang, 'podgang', inherited),
    spec: {
      minMember: cliques.reduce((sum, clique) => sum + clique.minAvailable, 0),
      queue,
      priorityClassName: replica.template.priorityClassName,
      ...(scheduler === 'volcano'
        ? { subGroupPolicy: cliques.map(subGroupPolicy) }
        : { subGroups: cliques.map(({ name, minAvailable }) => ({ name, minMember: minAvailable })) }),
    },
  }));
}

function subGroupPolicy({ name, minAvailable }: Clique): JsonObject {
  return {
    name,
    subGroupSize: minAvailable,
    minSubGroups: 1,
    labelSelector: { matchLabels: { [LABELS.clique]: name } },
    matchLabelKeys: [LABELS.clique],
  };
}

/** Schedulers read settings, such as a node pool, from a PodGroup's metadata. */
function withoutOwnKeys(entries: StringMap = {}): StringMap {
  const isOwn = (key: string): boolean => key.startsWith(`${OUR_GROUP}/`) || key.startsWith('kubectl.kubernetes.io/');
  return Object.fromEntries(Object.entries(entries).filter(([key]) => !isOwn(key)));
}

/** Returns the labels and annotations that tie a pod to its PodGroup. */
export function podGroupMetadata(
  replica: Replica,
  { name, gang }: Clique,
): { labels?: StringMap; annotations?: StringMap } {
  switch (gangSchedulerOf(replica.template)) {
    case 'volcano':
      return { annotations: { 'scheduling.k8s.io/group-name': gang, 'scheduling.volcano.sh/group-name': gang } };
    case 'kai-scheduler':
      return {
        labels: { 'kai.scheduler/subgroup-name': name },
        annotations: { 'pod-group-name': gang, 'kai.scheduler/skip-podgrouper': 'true' },
      };
    default:
      return {};
  }
}
