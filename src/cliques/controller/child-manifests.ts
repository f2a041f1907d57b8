import type { ResourceType } from '../../cluster/port.ts';
import { GROUP, VERSION } from '../../controller-runtime/crd-schema.ts';
import { knownType } from '../../controller-runtime/resource-types.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { groupBy } from '../../model/collections.ts';
import type { JsonObject } from '../../model/json.ts';
import type { StringMap } from '../../model/object.ts';
import { LABELS, MANAGED_BY, OUR_GROUP, PART_OF } from '../model/labels.ts';
import type { Clique, Replica, ScalingGroup } from '../model/replica.ts';
import { gangSchedulerOf, queuesOf, type Autoscaling, type GangScheduler } from '../model/template.ts';
import type { ChildManifest } from './writer.ts';

export const CLIQUE_API_VERSION = `${GROUP}/${VERSION}`;
export const MANAGED_BY_TIDEWAY = { [MANAGED_BY]: 'tideway' };

export function ownedBy({ apiVersion, kind, metadata: { name, uid } }: LiveObject): JsonObject[] {
  return [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }];
}

export function setLabels(set: LiveObject): StringMap {
  return { ...MANAGED_BY_TIDEWAY, [PART_OF]: set.metadata.name };
}

function replicaLabels({ set, index }: Replica): StringMap {
  return { ...setLabels(set), [LABELS.setIndex]: String(index) };
}

function childMetadata(
  replica: Replica,
  name: string,
  component: string,
  { labels, annotations }: { labels?: StringMap; annotations?: StringMap } = {},
): ChildManifest['metadata'] {
  return {
    namespace: replica.set.metadata.namespace!,
    name,
    labels: {
      ...labels,
      ...replicaLabels(replica),
      'app.kubernetes.io/name': name,
      'app.kubernetes.io/component': component,
    },
    annotations,
    ownerReferences: ownedBy(replica.set),
  };
}

export function headlessService(replica: Replica): ChildManifest {
  const { publishNotReadyAddresses } = replica.template;
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: childMetadata(replica, replica.name, 'pcs-headless-service'),
    spec: { clusterIP: 'None', selector: replicaLabels(replica), publishNotReadyAddresses },
  };
}

export function scalingGroup(replica: Replica, { name, template }: ScalingGroup): ChildManifest {
  const { replicas, minAvailable, cliqueNames, annotations } = template;
  return {
    apiVersion: CLIQUE_API_VERSION,
    kind: 'PodCliqueScalingGroup',
    metadata: childMetadata(replica, name, 'pcs-podcliquescalinggroup', { annotations }),
    spec: { replicas, minAvailable, cliqueNames: [...cliqueNames] },
  };
}

export function podClique(replica: Replica, clique: Clique): ChildManifest {
  const { roleName, podSpec, replicas, minAvailable, autoscaling, group, hash, annotations } = clique.template;
  const labels = {
    ...clique.template.labels,
    [LABELS.gang]: clique.gang,
    [LABELS.hash]: hash,
    ...(group && { [LABELS.group]: `${replica.name}-${group.name}`, [LABELS.groupIndex]: String(clique.groupIndex) }),
    ...(clique.isScaled && { [LABELS.baseGang]: replica.name }),
  };
  return {
    apiVersion: CLIQUE_API_VERSION,
    kind: 'PodClique',
    metadata: childMetadata(replica, clique.name, group ? 'pcsg-podclique' : 'pcs-podclique', { labels, annotations }),
    spec: {
      roleName,
      podSpec,
      replicas,
      minAvailable,
      startsAfter: clique.parents.length > 0 ? [...clique.parents] : undefined,
      autoScalingConfig: autoscaling && limitsOf(autoscaling),
    },
  };
}

export function autoscalers(replica: Replica): ChildManifest[] {
  const targets = [
    ...replica.cliques.map(({ name, template }) => ({ kind: 'PodClique', name, template })),
    ...replica.groups.map(({ name, template }) => ({ kind: 'PodCliqueScalingGroup', name, template })),
  ];
  return targets.flatMap(({ kind, name, template: { autoscaling } }) => {
    if (!autoscaling) return [];
    return {
      apiVersion: 'autoscaling/v2',
      kind: 'HorizontalPodAutoscaler',
      metadata: childMetadata(replica, name, 'pcs-hpa'),
      spec: { scaleTargetRef: { apiVersion: CLIQUE_API_VERSION, kind, name }, ...limitsOf(autoscaling) },
    };
  });
}

function limitsOf({ minReplicas, maxReplicas, metrics }: Autoscaling): JsonObject {
  return { minReplicas, maxReplicas, metrics: metrics.length > 0 ? [...metrics] : undefined };
}

export const POD_GROUP_TYPES: Readonly<Record<GangScheduler, ResourceType>> = {
  volcano: knownType('scheduling.volcano.sh/v1beta1', 'PodGroup'),
  'kai-scheduler': knownType('scheduling.run.ai/v2alpha2', 'PodGroup'),
};

/** Builds the PodGroups that Volcano and KAI need in order to schedule a gang as a whole. */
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
