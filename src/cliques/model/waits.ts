import { textAt } from '../../model/json.ts';
import { podTrouble } from '../../readiness/pods.ts';
import type { CliquePod } from './pod.ts';
import { isAvailable, readyPods, replicaPrefix, type Clique, type Replica } from './replica.ts';

const MOST_PODS_NAMED = 3;

interface CliqueWait {
  /** Such as `worker waits for leader: 1 of 2 ready; leader-1 is in ImagePullBackOff`. */
  readonly message: string;
  /** The clique that lacks its quorum, if the replica should have it. */
  readonly lacking?: Clique;
  readonly pods: readonly CliquePod[];
  /** False where the lacking clique is itself waiting for another. */
  readonly isRootCause: boolean;
}

/** Lists what a replica's start gates wait for, root causes first. */
export function cliqueWaits(replica: Replica): CliqueWait[] {
  const byName = new Map(replica.cliques.map((clique) => [clique.name, clique]));
  const available = new Set(replica.cliques.filter(isAvailable).map(({ name }) => name));
  // A released pod no longer waits, even if its parents have since become unready.
  const awaitedBy = ({ pods, parents }: Clique): string[] =>
    pods.length > 0 && !pods.some((pod) => pod.awaitsStart) ? [] : parents.filter((name) => !available.has(name));
  const awaited = new Map(replica.cliques.map((clique) => [clique, awaitedBy(clique)]));
  const prefix = replicaPrefix(replica);
  const wait = (lead: string, lacking: Clique | undefined): CliqueWait => {
    const isRootCause = !lacking || awaited.get(lacking)!.length === 0;
    const pods = lacking && isRootCause ? podsToName(lacking) : [];
    return { message: `${prefix}${lead}: ${stateOf(lacking, pods)}`, lacking, pods, isRootCause };
  };

  const waits = [...awaited].flatMap(([clique, parents]) =>
    parents.map((name) =>
      wait(`${clique.shortName} waits for ${name.slice(replica.name.length + 1)}`, byName.get(name)),
    ),
  );
  const named = new Set(waits.map(({ lacking }) => lacking));
  const others = replica.cliques.filter(
    (clique) => !isAvailable(clique) && !named.has(clique) && awaited.get(clique)!.length === 0,
  );
  const rank = ({ isRootCause, lacking }: CliqueWait): number => (isRootCause ? 0 : 2) + (lacking?.isScaled ? 1 : 0);
  return [...waits, ...others.map((clique) => wait(clique.shortName, clique))].sort((a, b) => rank(a) - rank(b));
}

function podsToName({ pods }: Clique): CliquePod[] {
  const hasError = (pod: CliquePod): number => Number(podTrouble(pod.object) !== undefined);
  const unready = pods.filter((pod) => !pod.isReady);
  return unready.sort((a, b) => hasError(b) - hasError(a) || a.index - b.index).slice(0, MOST_PODS_NAMED);
}

function stateOf(clique: Clique | undefined, named: readonly CliquePod[]): string {
  if (!clique) return 'its group is scaled below minAvailable';
  const { object, pods, replicas, minAvailable, shortName } = clique;
  const remarks = named.map((pod) => `${shortName}-${pod.index} ${podState(pod)}`);
  if (!object) remarks.push('its PodClique has not been created yet');
  else if (replicas < minAvailable) remarks.push(`it is scaled to ${replicas}`);
  else if (pods.length < minAvailable) remarks.push(`${pods.length} of its pods exist`);
  return [`${readyPods(clique)} of ${minAvailable} ready`, ...remarks].join('; ');
}

function podState({ object, phase, hasGangGate, isScheduled }: CliquePod): string {
  if (hasGangGate) return 'waits for its gang';
  const gate = textAt(object, 'spec', 'schedulingGates', 0, 'name');
  if (gate) return `is held by the scheduling gate ${gate}`;
  const reason = podTrouble(object)?.reason;
  if (reason) return isScheduled || reason !== 'Unschedulable' ? `is in ${reason}` : 'is Unschedulable';
  return phase === 'Running' ? 'is running but not Ready' : `is ${phase}`;
}
