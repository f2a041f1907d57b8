// Takes pods and cliques down: in a rolling update, in a gang termination, and when they are no longer wanted.
import type { Informer } from '../../cluster/informer.ts';
import { writeStatus } from '../../controller-runtime/object-writes.ts';
import { conditionOf } from '../../kube/conditions.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { formatTimestamp } from '../../kube/timestamp.ts';
import { pushTo } from '../../model/collections.ts';
import { recordAt, textsAt } from '../../model/json.ts';
import { dueSteps } from '../model/gates.ts';
import { STOPPING_ANNOTATION } from '../model/labels.ts';
import type { CliquePod } from '../model/pod.ts';
import { isBreached, isGroupBreached, standaloneCliques, type Clique, type Replica } from '../model/replica.ts';
import {
  cliqueRollout,
  dueForUpdate,
  groupRollout,
  isOutdated,
  isRolling,
  nextToReplace,
  replacedMembers,
  takesUpdates,
  type Rollout,
} from '../model/rollout.ts';
import type { CliqueContext, ReplicaContext } from './context.ts';
import { BREACHED, ESTABLISHED } from './status.ts';
import { removeClaimsOf } from './sync-devices.ts';

/** A pod on a lost node never terminates. This long after its grace period, its parents stop without it. */
const LOST_POD_TIMEOUT = 60_000;

/** Annotates cliques for recreation. The causes come last, so that they trigger this again after a crash halfway. */
async function recreate(
  context: CliqueContext,
  cliques: readonly Clique[],
  isCause: (clique: Clique) => boolean,
  why: string,
): Promise<void> {
  for (const batch of [cliques.filter((clique) => !isCause(clique)), cliques.filter(isCause)])
    await annotateStopping(context, batch, why);
}

function annotateStopping(
  { caches, writer }: CliqueContext,
  cliques: readonly { object?: LiveObject }[],
  why: string,
): Promise<void> {
  const patch = { metadata: { annotations: { [STOPPING_ANNOTATION]: why } } };
  const objects = cliques.flatMap(({ object }) => object ?? []);
  return writer.each(objects, (object) => writer.patch(caches.cliques, object, patch));
}

/** Deletes the stopping PodCliques, each once the pods of its dependents are gone. */
export async function stopInOrder(context: ReplicaContext, { cliques, stopping }: Replica): Promise<void> {
  if (stopping.length === 0) return;
  const { caches, writer, hasCome } = context;
  // The patch also confirms, before any pod is deleted, that the cache is right about who owns the clique.
  const unannotated = stopping.filter(({ object }) => !(STOPPING_ANNOTATION in (object.metadata.annotations ?? {})));
  await annotateStopping(context, unannotated, 'Removed');

  const hasStopped = ({ object: { metadata } }: CliquePod): boolean =>
    metadata.deletionTimestamp !== undefined && hasCome(Date.parse(metadata.deletionTimestamp) + LOST_POD_TIMEOUT);
  const existing = [...stopping.map(({ object }) => object), ...cliques.flatMap(({ object }) => object ?? [])];
  const dependents = new Map<string, string[]>();
  for (const object of existing)
    for (const parent of textsAt(object, 'spec', 'startsAfter')) pushTo(dependents, parent, object.metadata.name);
  // A clique that keeps running blocks nothing, but still orders its parents after its dependents.
  const steps = existing.map((object, index) => {
    const [{ name }, pods] = [object.metadata, stopping[index]?.pods ?? []];
    return { name, after: dependents.get(name) ?? [], isDone: pods.every(hasStopped), object, pods };
  });
  const open = dueSteps(steps);
  const due = steps.slice(0, stopping.length).filter((step) => open.has(step));
  const pods = due.flatMap((step) => step.pods);
  await writer.each(pods, (pod) => writer.remove(caches.pods, pod.object, { anyVersion: true }));
  const stopped = due.filter(({ isDone }) => isDone).map(({ object }) => object);
  await removeClaimsOf(context, stopped);
  await writer.each(stopped, (object) => writer.remove(caches.cliques, object, { anyVersion: true }));
}

/** Condition times are rounded to seconds, and a gang must never be terminated early. */
const ROUNDING = 1000;

/** Recreates the gangs that have been below `minAvailable` for the set's `terminationDelay`. */
export async function terminateGangs(context: ReplicaContext, replica: Replica): Promise<void> {
  const hasLasted = (object: LiveObject | undefined): boolean => {
    const breach = object && conditionOf(object, BREACHED);
    if (!breach?.isTrue || !conditionOf(object!, ESTABLISHED)?.isTrue) return false;
    return context.hasCome(Date.parse(breach.since ?? '') + ROUNDING + replica.template.terminationDelay);
  };
  const isOverdue = (clique: Clique): boolean => isBreached(clique) && hasLasted(clique.object);
  const terminate = async (cliques: readonly Clique[], what: string): Promise<void> => {
    const cause = cliques.find(isOverdue)!;
    await recreate(context, cliques, isOverdue, 'GangTerminated');
    const message = `${cause.name} stayed below minAvailable for the terminationDelay, so ${what} is recreated`;
    context.runtime.events.record(replica.set, 'Warning', 'GangTerminated', message);
  };

  const failing = replica.groups.filter(
    (group) => group.replicas.flat().some(isOverdue) && !isRolling(replica, groupRollout(replica, group)),
  );
  const overdue = standaloneCliques(replica).filter(isOverdue);
  const hasLostClique = overdue.some((clique) => !isRolling(replica, cliqueRollout(replica, clique)));
  if (hasLostClique || failing.some((group) => isGroupBreached(group) && hasLasted(group.object)))
    return terminate(replica.cliques, `replica ${replica.index}`);
  for (const group of failing.filter((group) => !isGroupBreached(group))) {
    for (const [index, cliques] of group.replicas.entries())
      if (cliques.some(isOverdue)) await terminate(cliques, `replica ${index} of ${group.name}`);
  }
}

export async function stepRollingUpdate(context: CliqueContext, replica: Replica): Promise<void> {
  if (!replica.template.isRolling || !takesUpdates(replica)) return;
  const { caches, writer } = context;
  const due = dueForUpdate(replica);
  for (const clique of standaloneCliques(replica)) {
    // Until the PodClique has the new template, a replacement would be as old as what it replaces.
    if (clique.hash !== clique.template.hash) continue;
    const pods = await selectForReplacement(
      context,
      caches.cliques,
      cliqueRollout(replica, clique),
      due.has(clique.template),
    );
    await writer.each(pods, (pod) => writer.remove(caches.pods, pod.object, { anyVersion: pod.isReady }));
  }
  for (const group of replica.groups) {
    const members = await selectForReplacement(
      context,
      caches.groups,
      groupRollout(replica, group),
      due.has(group.template),
    );
    await recreate(context, members.flat(), isOutdated, 'Updated');
  }
}

/**
 * Returns what to replace now. Unavailable members go at once, since they serve nothing and may block their gang. An
 * available member is first recorded in the status, so that a restart cannot take down a second one.
 */
async function selectForReplacement<Part>(
  context: CliqueContext,
  informer: Informer,
  rollout: Rollout<Part>,
  isDue: boolean,
): Promise<Part[]> {
  const { object, members, progress, revision, selection } = rollout;
  const unavailable = members.filter((member) => member.isOutdated && !member.isAvailable);
  if (unavailable.length > 0) return unavailable.map(({ part }) => part);
  const next = isDue ? nextToReplace(rollout) : undefined;
  if (!next || !object) return [];
  const isUnderWay = progress !== undefined && !progress.updateEndedAt;
  const updateProgress = {
    ...(isUnderWay ? progress : { ...revision, updateStartedAt: formatTimestamp(context.runtime.clock.now()) }),
    [selection]: { current: next.id, completed: isUnderWay ? replacedMembers(rollout) : [] },
  };
  await writeStatus(context.runtime, informer, object, { ...recordAt(object, 'status'), updateProgress });
  return [next.part];
}
