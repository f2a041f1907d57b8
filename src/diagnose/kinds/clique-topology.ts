import { STOPPING_ANNOTATION } from '../../cliques/model/labels.ts';
import { domainWait } from '../../cliques/model/packing.ts';
import type { Replica } from '../../cliques/model/replica.ts';
import { BINDING, topologyFaults, topologyOf } from '../../cliques/model/topology.ts';
import { roomOf } from '../../kube/nodes.ts';
import { textAt } from '../../model/json.ts';
import { podTrouble } from '../../readiness/pods.ts';
import { sentences, until, type StuckCause } from '../causes/cause.ts';
import { safeRepair, type Repair } from '../causes/repairs.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import { quoted } from '../live/masking.ts';
import { isPresent, type ExistingObject } from '../live/observed-object.ts';

/** Says which binding or level a set lacks before it starts, or which domain these replicas lack. */
export async function topologyCauses(
  set: ExistingObject,
  replicas: readonly Replica[],
  reader: CachedReader,
): Promise<StuckCause[]> {
  const name = topologyOf(set.live)?.name;
  const binding = name === undefined ? undefined : await reader.get(`${BINDING}.${set.group}`, name);
  const topology = topologyOf(set.live, () => (isPresent(binding) ? binding.live : undefined));
  if (!topology) return [];
  if (!textAt(set.live, 'status', 'currentGenerationHash')) {
    if (binding && !isPresent(binding)) return [until('gets no pods', { object: binding, state: 'exists' })];
    const repairs = [safeRepair(`Correct the ${BINDING}, or delete the set and apply it with other constraints.`)];
    const faults = name !== undefined && !binding ? [] : [...topologyFaults(set.live, topology)];
    return faults.map(({ message }) => ({ text: `gets no pods: ${message}`, imposedBy: 'author', repairs }));
  }

  const nodes = replicas.length > 0 ? (await reader.list('Node'))?.map(({ live }) => roomOf(live)) : undefined;
  return replicas.flatMap((replica): StuckCause | [] => {
    const wait = nodes && domainWait(replica, topology, nodes);
    if (!wait) return [];
    const { message, pod, packed } = wait;
    const cliques = packed?.cliques.map(({ name }) => `podclique.${set.group}/${name}`) ?? [];
    // Deleting pods would not do, since each replacement joins those that are left.
    const again: Repair = {
      risk: 'disruptive',
      text: `Have ${packed?.title} recreated, so that the scheduler chooses again.`,
      kubectl: ['annotate', ...cliques, '-n', set.namespace, `${STOPPING_ANNOTATION}=Repacked`],
    };
    return {
      text: message,
      hasOwnSubject: true,
      because: sentences(
        packed && 'Its first pod settled the domain, and nothing was reserved there',
        `The scheduler says: ${quoted(podTrouble(pod.object)?.message ?? '')}`,
      ),
      // An autoscaler may yet add a node.
      severity: 'warning',
      repairs: [safeRepair('Add or free nodes in one such domain.'), ...(packed ? [again] : [])],
    };
  });
}
