// Releases pods from their two waits: the scheduling gate of their gang, and the start annotation.
import { listAt, textAt } from '../../model/json.ts';
import { opened, placementGraph, startGraph } from '../model/gates.ts';
import { GANG_GATE, START_ANNOTATION } from '../model/labels.ts';
import type { CliquePod } from '../model/pod.ts';
import type { Replica } from '../model/replica.ts';
import type { Caches } from './caches.ts';
import type { CliqueContext } from './context.ts';

function hasPod({ cliques }: Replica, is: (pod: CliquePod) => boolean): boolean {
  return cliques.some(({ pods }) => pods.some(is));
}

export async function openStarts({ caches, writer }: CliqueContext, replica: Replica): Promise<void> {
  if (!hasPod(replica, (pod) => pod.awaitsStart)) return;
  const due = [...opened(startGraph(replica))].flatMap(({ pods }) => pods.filter((pod) => pod.awaitsStart));
  const patch = { metadata: { annotations: { [START_ANNOTATION]: 'open' } } };
  await writer.each(due, (pod) => writer.patch(caches.pods, pod.object, patch, { anyVersion: true }));
}

export function placeableGangs(caches: Caches, replica: Replica): Set<string> {
  return opened(placementGraph(replica, { hasQuota: caches.hasQuota(replica.set) }));
}

export async function liftGangGates({ caches, writer }: CliqueContext, replica: Replica): Promise<void> {
  if (!hasPod(replica, (pod) => pod.hasGangGate)) return;
  const placeable = placeableGangs(caches, replica);
  const due = replica.cliques.flatMap(({ gang, pods }) =>
    placeable.has(gang) ? pods.filter((pod) => pod.hasGangGate) : [],
  );
  await writer.each(due, async ({ object: { metadata } }) => {
    // The patch replaces the whole list, so it is built from the latest version and carries its resourceVersion.
    const pod = caches.pods.get(metadata.namespace!, metadata.name);
    if (pod?.metadata.uid !== metadata.uid) return;
    const others = listAt(pod, 'spec', 'schedulingGates').filter((gate) => textAt(gate, 'name') !== GANG_GATE);
    await writer.patch(caches.pods, pod, { spec: { schedulingGates: others } });
  });
}
