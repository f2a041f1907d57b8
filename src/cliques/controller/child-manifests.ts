// The manifests of a replica's children, other than pods and PodGroups.
import { GROUP, VERSION } from '../../controller-runtime/crd-schema.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import type { JsonObject } from '../../model/json.ts';
import type { StringMap } from '../../model/object.ts';
import { LABELS, MANAGED_BY, PART_OF } from '../model/labels.ts';
import type { Clique, Replica, ScalingGroup } from '../model/replica.ts';
import type { Autoscaling } from '../model/template.ts';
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

export function childMetadata(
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
