import { apiOf, GROVE_GROUP, PART_OF } from '../../cliques/model/labels.ts';
import { isHeld } from '../../cliques/model/packing.ts';
import { isReplicaAvailable, observeReplica, type Replica } from '../../cliques/model/replica.ts';
import { updatingIndex } from '../../cliques/model/rollout.ts';
import { templateOf } from '../../cliques/model/template.ts';
import { cliqueWaits } from '../../cliques/model/waits.ts';
import { conditionOf } from '../../kube/conditions.ts';
import { controllerUidOf, type LiveObject } from '../../kube/live-object.ts';
import { groupBy } from '../../model/collections.ts';
import { listAt, textAt } from '../../model/json.ts';
import { until, untilGone, type Explainer, type StuckCause } from '../causes/cause.ts';
import { inspect, safeRepair } from '../causes/repairs.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import { quoted } from '../live/masking.ts';
import { isTerminating, present, type ExistingObject } from '../live/observed-object.ts';
import { topologyCauses } from './clique-topology.ts';

const MOST_CAUSES = 10;
/** The controller has this long to begin stopping a deleted set before its absence is suspected. */
const REACTION_TIME = 10_000;

/** Explains a PodCliqueSet of Tideway or of Grove. */
export const cliqueSetExplainer: Explainer = {
  async unreadyByChildren(subject, reader) {
    const ready = conditionOf(subject.live, 'Ready');
    if (ready?.reason === 'Invalid') {
      const text = `is invalid: ${quoted(ready.detail)}`;
      return [{ text, repairs: [safeRepair('Correct that field.')] }];
    }
    const refusals = listAt(subject.live, 'status', 'lastErrors').map((error) => ({
      text: `is held up: ${quoted(textAt(error, 'description') ?? '')}`,
      repairs: [inspect(subject)],
    }));
    const replicas = await readReplicas(subject, reader);
    const unavailable = replicas.filter((replica) => !isReplicaAvailable(replica)).slice(0, MOST_CAUSES);
    const ofTopology = await topologyCauses(subject, unavailable, reader);
    const causes = unavailable
      .flatMap(cliqueWaits)
      // A pod behind the topology gate only waits for the one that goes first.
      .filter(({ isRootCause, pods: [pod] }) => isRootCause && !(ofTopology.length > 0 && pod && isHeld(pod)))
      .map(({ message, pods: [pod] }): StuckCause => ({
        text: message,
        hasOwnSubject: true,
        because: 'A clique counts once minAvailable of its pods are Ready.',
        imposedBy: 'author',
        next: pod && { object: present(pod.object), state: 'ready' },
        severity: 'waiting',
        repairs: pod ? [] : [inspect(subject)],
      }));
    const found = [...refusals, ...ofTopology, ...causes];
    return (found.length > 0 ? found : updateCauses(subject, replicas)).slice(0, MOST_CAUSES);
  },

  async terminating(subject, reader) {
    const pods = (await partsOf(subject, reader, 'Pod')) ?? [];
    const because = 'Its cliques stop in the reverse of their start-up order.';
    // Grove's own operator, which writes no such condition, deletes in no order.
    if (subject.group === GROVE_GROUP && !conditionOf(subject.live, 'Ready')) return [];
    const going = pods.filter(isTerminating).slice(0, MOST_CAUSES);
    if (going.length > 0) return untilGone(going, { because, showsOperator: true });
    const isRecent = reader.now() - Date.parse(subject.live.metadata.deletionTimestamp!) < REACTION_TIME;
    return isRecent ? [{ text: 'is stopping its cliques', because, severity: 'waiting', showsOperator: true }] : [];
  },
};

function partsOf(set: ExistingObject, reader: CachedReader, type: string): Promise<ExistingObject[] | undefined> {
  return reader.list(type, { namespace: set.namespace, labels: { [PART_OF]: set.name } });
}

/** Reads the replicas that have cliques, or none if a list cannot be read, since its items would look missing. */
export async function readReplicas(subject: ExistingObject, reader: CachedReader): Promise<Replica[]> {
  const types = [`PodClique.${subject.group}`, `PodCliqueScalingGroup.${subject.group}`, 'Pod'];
  const lists = await Promise.all(types.map((type) => partsOf(subject, reader, type)));
  const [cliques, groups, pods] = lists.map((list) => list?.map(({ live }) => live));
  if (!cliques || !groups || !pods) return [];
  // In Grove, a scaling group owns its member cliques.
  const isOwn = (owners: readonly LiveObject[]) => (child: LiveObject) =>
    owners.some(({ metadata }) => metadata.uid === controllerUidOf(child));
  const ownGroups = groups.filter(isOwn([subject.live]));
  const { setIndex } = apiOf(subject.live).labels;
  const indexOf = ({ metadata }: LiveObject): number => Number(metadata.labels?.[setIndex]);
  const cliquesAt = groupBy(cliques.filter(isOwn([subject.live, ...ownGroups])), indexOf);
  const [groupsAt, podsBy] = [groupBy(ownGroups, indexOf), groupBy(pods, controllerUidOf)];
  const podsOf = ({ metadata }: LiveObject): LiveObject[] => podsBy.get(metadata.uid) ?? [];
  return [...cliquesAt.keys()]
    .filter((index) => index < templateOf(subject.live).replicas)
    .sort((a, b) => a - b)
    .map((index) => {
      const parts = { cliques: cliquesAt.get(index)!, groups: groupsAt.get(index) ?? [], podsOf };
      return observeReplica(subject.live, index, parts);
    });
}

/** Explains a rolling update that has stalled although every replica is still available. */
function updateCauses(subject: ExistingObject, replicas: readonly Replica[]): StuckCause[] {
  const cliques = replicas.find(({ index }) => index === updatingIndex(subject.live))?.cliques ?? [];
  return cliques.flatMap(({ pods }) => {
    const pod = pods.find(({ isReady }) => !isReady);
    return pod ? until('does not finish its update', { object: present(pod.object), state: 'ready' }) : [];
  });
}
