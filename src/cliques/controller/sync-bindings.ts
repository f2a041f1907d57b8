// Keeps the Topology that KAI needs for each ClusterTopologyBinding, and writes the binding's status.
import type { Informer } from '../../cluster/informer.ts';
import { hasStatus } from '../../cluster/port.ts';
import { condition, withTransitionTimes, writeStatus } from '../../controller-runtime/object-writes.ts';
import { clusterType } from '../../controller-runtime/resource-types.ts';
import type { PolicyRule, Runtime } from '../../controller-runtime/runtime.ts';
import { controllerUidOf, type LiveObject } from '../../kube/live-object.ts';
import { isSameJson } from '../../kube/merge-patch.ts';
import { recordAt } from '../../model/json.ts';
import type { CliqueApi } from '../model/labels.ts';
import { KAI, kaiReferenceOf } from '../model/pod-group-topology.ts';
import { levelsOf } from '../model/topology.ts';
import { ownedBy } from './child-metadata.ts';

const KAI_TOPOLOGY = clusterType('kai.scheduler/v1alpha1', 'Topology');
/** KAI may be installed later, so its kind cannot be watched from the start. */
const RESYNC = 60_000;

export function topologyRules({ group }: CliqueApi): PolicyRule[] {
  return [
    { apiGroups: [group], resources: ['clustertopologybindings'], verbs: ['list', 'watch'] },
    { apiGroups: [group], resources: ['clustertopologybindings/status'], verbs: ['patch'] },
    { apiGroups: [group], resources: ['clustertopologybindings/finalizers'], verbs: ['update'] },
    { apiGroups: [''], resources: ['nodes'], verbs: ['list', 'watch'] },
    { apiGroups: [KAI_TOPOLOGY.group], resources: [KAI_TOPOLOGY.plural], verbs: ['get', 'create', 'delete'] },
  ];
}

export function startBindings(runtime: Runtime, queueName: string, bindings: Informer): void {
  const queue = runtime.queue(queueName, 1, async (name) => {
    const binding = bindings.get('', name);
    if (!binding || binding.metadata.deletionTimestamp) return;
    const kai = await syncKaiTopology(runtime, binding);
    const message = kai?.message ?? "KAI's Topology has the same levels";
    const drift = kai && condition('SchedulerTopologyDrift', !kai.inSync, kai.inSync ? 'InSync' : 'Drift', message);
    await writeStatus(runtime, bindings, binding, {
      observedGeneration: binding.metadata.generation,
      schedulerTopologyStatuses: kai && [kai],
      conditions: drift && withTransitionTimes(binding, [drift], runtime.clock.now()),
    });
    queue.addAfter(name, RESYNC);
  });
  bindings.onChange((before, after) => {
    const isSame = (field: 'uid' | 'generation'): boolean => before?.metadata[field] === after?.metadata[field];
    if (after && !(isSame('uid') && isSame('generation'))) queue.add(after.metadata.name);
  });
}

type KaiStatus = { schedulerName: string; topologyReference: string; inSync: boolean; message?: string };

/** Returns nothing where KAI is neither installed nor named. */
async function syncKaiTopology({ cluster }: Runtime, binding: LiveObject): Promise<KaiStatus | undefined> {
  const reference = kaiReferenceOf(binding);
  const name = reference ?? binding.metadata.name;
  const status = (message?: string): KaiStatus => ({
    schedulerName: KAI,
    topologyReference: name,
    inSync: !message,
    message,
  });
  const isServed = await cluster.resolve(KAI_TOPOLOGY);
  if (!isServed && !reference) return undefined;

  const address = { type: KAI_TOPOLOGY, namespace: '', name };
  const spec = { levels: levelsOf(binding).map(({ key }) => ({ nodeLabel: key })) };
  const live = isServed && (await cluster.get(address));
  if (live && isSameJson({ levels: recordAt(live, 'spec').levels }, spec)) return status();
  if (live && (reference || controllerUidOf(live) !== binding.metadata.uid))
    return status(`KAI's Topology ${name} has other levels, and is not this binding's to change`);
  if (reference) return status(`KAI's Topology ${name} does not exist`);
  try {
    // Its levels are immutable.
    if (live) await cluster.delete(address, { uid: live.metadata.uid });
    const { group, version, kind } = KAI_TOPOLOGY;
    const metadata = { name, ownerReferences: ownedBy(binding) };
    await cluster.create(address, { apiVersion: `${group}/${version}`, kind, metadata, spec });
    return status();
  } catch (error) {
    if (!hasStatus(error, 400, 403, 422)) throw error;
    return status(error.message);
  }
}
