// The PodGangs of Grove's API, from which a scheduler learns which pods to place together.
import { condition, withTransitionTimes, writeStatus } from '../../controller-runtime/object-writes.ts';
import { conditionOf } from '../../kube/conditions.ts';
import { groupBy } from '../../model/collections.ts';
import { listAt, recordAt, textAt } from '../../model/json.ts';
import { gangScope } from '../model/pack-scopes.ts';
import { podGangTopology } from '../model/pod-group-topology.ts';
import type { CliquePod } from '../model/pod.ts';
import { standaloneCliques, type Clique, type Replica } from '../model/replica.ts';
import type { Topology } from '../model/topology.ts';
import { POD_GANG_API_VERSION, type Caches } from './caches.ts';
import { ownedBy, setLabels, withoutOwnKeys } from './child-metadata.ts';
import type { CliqueContext } from './context.ts';
import { syncChildren } from './sync-children.ts';
import type { ChildManifest } from './writer.ts';

const INITIALIZED = 'Initialized';

export async function syncPodGangs(context: CliqueContext, replica: Replica): Promise<void> {
  const { podGangs } = context.caches;
  // A set that was never valid has no pods. One whose last edit is invalid still has its pods replaced.
  if (!podGangs || (replica.isWanted && !textAt(replica.set, 'status', 'currentGenerationHash'))) return;
  const gangs = [...groupBy(inGrovesOrder(replica), (clique) => clique.gang)];
  const topology = context.topologies.of(replica.set);
  const declared = gangs.map(([name, cliques]) => podGang(replica, name, cliques, topology));
  await syncChildren(context, replica, podGangs, declared);
  await context.writer.each(gangs, async ([name, cliques]) => {
    const live = podGangs.get(replica.set.metadata.namespace!, name);
    const isComplete = cliques.every(({ object, pods, replicas }) => object && pods.length >= replicas);
    const before = live && conditionOf(live, INITIALIZED);
    // The condition never goes back, and the rest of the status is the scheduler's.
    if (!live || (before && (before.isTrue || !isComplete))) return;
    const next = isComplete
      ? condition(INITIALIZED, true, 'PodGangPodsCreated', 'all of its pods exist')
      : condition(INITIALIZED, false, 'PodGangPodsCreationPending', 'some of its pods do not exist yet');
    const others = listAt(live, 'status', 'conditions').filter((other) => textAt(other, 'type') !== INITIALIZED);
    const conditions = [...others, ...withTransitionTimes(live, [next], context.runtime.clock.now())];
    await writeStatus(context.runtime, podGangs, live, { phase: 'Pending', ...recordAt(live, 'status'), conditions });
  });
}

function inGrovesOrder(replica: Replica): Clique[] {
  const members = replica.groups.flatMap(({ replicas, template }) => {
    const place = (clique: Clique): number => template.cliqueNames.indexOf(clique.template.name);
    return replicas.flatMap((cliques) => cliques.toSorted((a, b) => place(a) - place(b)));
  });
  return [...standaloneCliques(replica), ...members];
}

function podGang(replica: Replica, name: string, cliques: readonly Clique[], topology?: Topology): ChildManifest {
  const { set, template } = replica;
  const packing = podGangTopology(gangScope(replica, cliques, topology), topology);
  const namespace = set.metadata.namespace!;
  const labels = {
    ...withoutOwnKeys(set.metadata.labels),
    ...setLabels(set),
    'app.kubernetes.io/component': 'podgang',
    'grove.io/scheduler-name': template.scheduler,
  };
  const annotations = { ...withoutOwnKeys(set.metadata.annotations), 'grove.io/topology-name': packing.topologyName };
  const podgroups = cliques.map((clique) => ({
    name: clique.name,
    minReplicas: clique.minAvailable,
    topologyConstraint: packing.podGroups.get(clique.name),
    podReferences: clique.pods
      .map((pod) => pod.object.metadata.name)
      .sort()
      .map((pod) => ({ namespace, name: pod })),
  }));
  return {
    apiVersion: POD_GANG_API_VERSION,
    kind: 'PodGang',
    metadata: { namespace, name, labels, annotations, ownerReferences: ownedBy(set) },
    spec: { podgroups, priorityClassName: template.priorityClassName, ...packing.spec },
  };
}

/** Returns the pods of a clique that its PodGang lists, or all of them under an API that has no PodGangs. */
export function referencedPods({ podGangs }: Caches, { object, name, gang, pods }: Clique): readonly CliquePod[] {
  if (!podGangs || !object) return pods;
  const podgroups = listAt(podGangs.get(object.metadata.namespace!, gang), 'spec', 'podgroups');
  const podgroup = podgroups.find((each) => textAt(each, 'name') === name);
  const names = new Set(listAt(podgroup, 'podReferences').map((reference) => textAt(reference, 'name')));
  return pods.filter((pod) => names.has(pod.object.metadata.name));
}
