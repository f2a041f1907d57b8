// What failing pods mean for a PodCliqueSet, which may have pods to spare in each clique and replicas in each group.
import { apiOf, GROVE_API, PART_OF } from '../../cliques/model/labels.ts';
import { cliquePodOf } from '../../cliques/model/pod.ts';
import {
  countReplicas,
  observeReplica,
  standaloneCliques,
  type Clique,
  type Replica,
} from '../../cliques/model/replica.ts';
import { cliqueRollout, groupRollout, isRolling, type Rollout } from '../../cliques/model/rollout.ts';
import { templateOf } from '../../cliques/model/template.ts';
import type { Cluster } from '../../cluster/port.ts';
import { knownType } from '../../controller-runtime/resource-types.ts';
import { controllerUidOf, type LiveObject } from '../../kube/live-object.ts';
import { groupBy } from '../../model/collections.ts';
import type { StringMap } from '../../model/object.ts';

export function cliquePodLabels(set: LiveObject): StringMap {
  return { ...apiOf(set).managedBy, [PART_OF]: set.metadata.name };
}

/** Grove's own operator hashes templates differently, so its pods are known to be current only in a new set. */
export function isCurrentCliquePod(pod: LiveObject, set: LiveObject): boolean {
  const { api, cliques } = templateOf(set);
  const isUnedited = api === GROVE_API && set.metadata.generation === 1;
  return isUnedited || cliques.some(({ hash }) => hash === cliquePodOf(pod).hash);
}

/** Counts the replicas that cannot be available, or finish their update, without these pods. */
export async function replicasLostWith(
  cluster: Cluster,
  set: LiveObject,
  pods: readonly LiveObject[],
): Promise<number> {
  const { apiVersion, labels } = apiOf(set);
  const byReplica = async (kind: string): Promise<Map<number, LiveObject[]>> => {
    const collection = {
      type: knownType(apiVersion, kind),
      namespace: set.metadata.namespace,
      labels: cliquePodLabels(set),
    };
    return groupBy((await cluster.list(collection)).items, ({ metadata }) =>
      Number(metadata.labels?.[labels.setIndex]),
    );
  };
  const [cliquesAt, groupsAt] = await Promise.all([byReplica('PodClique'), byReplica('PodCliqueScalingGroup')]);
  const byOwner = groupBy(pods, controllerUidOf);
  const podsOf = ({ metadata }: LiveObject): LiveObject[] => byOwner.get(metadata.uid) ?? [];
  return [...cliquesAt].filter(([index, cliques]) =>
    isLost(observeReplica(set, index, { cliques, groups: groupsAt.get(index) ?? [], podsOf })),
  ).length;
}

/** The replica was observed with its failing pods alone. */
function isLost(replica: Replica): boolean {
  const mayHaveQuorum = ({ pods, replicas, minAvailable }: Clique): boolean =>
    pods.length === 0 || replicas - pods.length >= minAvailable;
  // An update goes on only once each replacement is available.
  const isUpdating = (rollout: Rollout): boolean => rollout.progress !== undefined && isRolling(replica, rollout);
  const losesClique = standaloneCliques(replica).some(
    (clique) => !mayHaveQuorum(clique) || (clique.pods.length > 0 && isUpdating(cliqueRollout(replica, clique))),
  );
  const losesGroup = replica.groups.some((group) => {
    const left = countReplicas(group, mayHaveQuorum);
    return (
      left < group.replicas.length && (left < group.template.minAvailable || isUpdating(groupRollout(replica, group)))
    );
  });
  return losesClique || losesGroup;
}
