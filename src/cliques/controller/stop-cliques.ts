import { conditionOf } from '../../kube/conditions.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { textsAt } from '../../model/json.ts';
import { isBreached, isGroupBreached } from '../model/availability.ts';
import { dueSteps, reversedSteps } from '../model/gates.ts';
import { STOPPING_ANNOTATION } from '../model/labels.ts';
import type { CliquePod } from '../model/pod.ts';
import { standaloneCliques, type Clique, type Replica } from '../model/replica.ts';
import { cliqueRollout, groupRollout, isRolling } from '../model/rollout.ts';
import { BREACHED, ESTABLISHED } from './child-status.ts';
import type { CliqueContext, RequeueAt } from './context.ts';

/** A pod on a lost node never terminates. This long after its grace period, its parents stop without it. */
const LOST_POD_TIMEOUT = 60_000;

/** Annotates cliques for recreation. The causes come last, so that they trigger this again after a crash halfway. */
export async function recreate(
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
  return writer.each(objects, (object) => writer.patch(caches.cliques.informer, object, patch));
}

/** Deletes the stopping PodCliques, each once the pods of its dependents are gone. */
export async function stopInOrder(
  context: CliqueContext,
  { cliques, stopping }: Replica,
  wakeAt: RequeueAt,
): Promise<void> {
  if (stopping.length === 0) return;
  const { caches, writer, runtime } = context;
  // The patch also confirms, before any pod is deleted, that the cache is right about who owns the clique.
  const unannotated = stopping.filter(({ object }) => !(STOPPING_ANNOTATION in (object.metadata.annotations ?? {})));
  await annotateStopping(context, unannotated, 'Removed');

  const hasStopped = ({ object: { metadata } }: CliquePod): boolean => {
    if (!metadata.deletionTimestamp) return false;
    const deadline = Date.parse(metadata.deletionTimestamp) + LOST_POD_TIMEOUT;
    if (deadline > runtime.clock.now()) wakeAt(deadline);
    return deadline <= runtime.clock.now();
  };
  const steps = stopping.map(({ object, pods }) => ({
    name: object.metadata.name,
    after: textsAt(object, 'spec', 'startsAfter'),
    isDone: pods.every(hasStopped),
    object,
    pods,
  }));
  // A clique that keeps running blocks nothing, but still orders its parents after its dependents.
  const running = cliques.flatMap(({ name, object, parents }) =>
    object ? { name, after: parents, isDone: true } : [],
  );
  const open = new Set([...dueSteps(reversedSteps([...steps, ...running]))].map(({ name }) => name));
  const due = steps.filter(({ name }) => open.has(name));
  await writer.each(
    due.flatMap(({ pods }) => pods),
    (pod) => writer.remove(caches.pods, pod.object, { anyVersion: true }),
  );
  await writer.each(
    due.filter(({ isDone }) => isDone),
    ({ object }) => writer.remove(caches.cliques.informer, object, { anyVersion: true }),
  );
}

/** Condition times are rounded to seconds, and a gang must never be terminated early. */
const ROUNDING = 1000;

/** Recreates the gangs that have been below `minAvailable` for the set's `terminationDelay`. */
export async function terminateGangs(context: CliqueContext, replica: Replica, wakeAt: RequeueAt): Promise<void> {
  const { clock, events } = context.runtime;
  const hasLasted = (object: LiveObject | undefined): boolean => {
    const breach = object && conditionOf(object, BREACHED);
    if (!breach?.isTrue || !conditionOf(object!, ESTABLISHED)?.isTrue) return false;
    const due = Date.parse(breach.since ?? '') + ROUNDING + replica.template.terminationDelay;
    if (due > clock.now()) wakeAt(due);
    return due <= clock.now();
  };
  const isOverdue = (clique: Clique): boolean => isBreached(clique) && hasLasted(clique.object);
  const terminate = async (cliques: readonly Clique[], what: string): Promise<void> => {
    const cause = cliques.find(isOverdue)!;
    await recreate(context, cliques, isOverdue, 'GangTerminated');
    const message = `${cause.name} stayed below minAvailable for the terminationDelay, so ${what} is recreated`;
    events.record(replica.set, 'Warning', 'GangTerminated', message);
  };

  const failing = replica.groups.filter(
    (group) => group.replicas.flat().some(isOverdue) && !isRolling(replica, groupRollout(replica, group)),
  );
  if (
    standaloneCliques(replica).some(
      (clique) => isOverdue(clique) && !isRolling(replica, cliqueRollout(replica, clique)),
    ) ||
    failing.some((group) => isGroupBreached(group) && hasLasted(group.object))
  )
    return terminate(replica.cliques, `replica ${replica.index}`);
  for (const group of failing.filter((group) => !isGroupBreached(group))) {
    for (const [index, cliques] of group.replicas.entries())
      if (cliques.some(isOverdue)) await terminate(cliques, `replica ${index} of ${group.name}`);
  }
}
