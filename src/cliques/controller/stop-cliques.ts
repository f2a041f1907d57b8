import type { LiveObject } from '../../kube/live-object.ts';
import { textsAt } from '../../model/json.ts';
import { reversed } from '../model/gates.ts';
import { STOPPING } from '../model/labels.ts';
import type { CliquePod } from '../model/pod.ts';
import type { Clique, Replica } from '../model/replica.ts';
import type { Context, WakeAt } from './context.ts';
import { dueSteps } from './open-gates.ts';

/** A pod on a node that is lost never goes. This long after its grace period, its parents stop without it. */
const PATIENCE = 60_000;

/** Has cliques made anew. The causes are marked last, so that after a crash halfway they set this off again. */
export async function recreate(
  context: Context,
  cliques: readonly Clique[],
  isCause: (clique: Clique) => boolean,
  why: string,
): Promise<void> {
  for (const batch of [cliques.filter((clique) => !isCause(clique)), cliques.filter(isCause)])
    await mark(
      context,
      batch.flatMap(({ object }) => object ?? []),
      why,
    );
}

function mark({ caches, writer }: Context, objects: readonly LiveObject[], why: string): Promise<void> {
  const patch = { metadata: { annotations: { [STOPPING]: why } } };
  return writer.each(objects, (object) => writer.patch(caches.cliques.informer, object, patch));
}

/** Takes down the PodCliques that are stopping, each once the pods of its dependents have gone. */
export async function stopInOrder(context: Context, { cliques, stopping }: Replica, wakeAt: WakeAt): Promise<void> {
  if (stopping.length === 0) return;
  const { caches, writer, runtime } = context;
  // The mark also proves, before any pod is deleted, that the cache is right about who owns the clique.
  const unmarked = stopping.filter(({ object }) => !(STOPPING in (object.metadata.annotations ?? {})));
  await mark(
    context,
    unmarked.map(({ object }) => object),
    'Removed',
  );

  const hasStopped = ({ object: { metadata } }: CliquePod): boolean => {
    if (!metadata.deletionTimestamp) return false;
    const deadline = Date.parse(metadata.deletionTimestamp) + PATIENCE;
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
  // A clique that runs on holds nothing up, but passes on the order between those on either side of it.
  const running = cliques.flatMap(({ name, object, parents }) =>
    object ? { name, after: parents, isDone: true } : [],
  );
  const open = new Set([...dueSteps(reversed([...steps, ...running]))].map(({ name }) => name));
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
