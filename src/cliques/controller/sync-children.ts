import { LABELS } from '../model/labels.ts';
import type { Clique, Replica } from '../model/replica.ts';
import { takesUpdates } from '../model/rollout.ts';
import { gangSchedulerOf } from '../model/template.ts';
import type { Children } from './caches.ts';
import {
  autoscalers,
  headlessService,
  POD_GROUP_TYPES,
  podClique,
  podGroups,
  scalingGroup,
} from './child-manifests.ts';
import type { CliqueContext } from './context.ts';
import type { ChildManifest } from './writer.ts';

export function syncService(context: CliqueContext, replica: Replica): Promise<void> {
  return syncChildren(context, replica, context.caches.services, replica.isWanted ? [headlessService(replica)] : []);
}

export function syncScalingGroups(context: CliqueContext, replica: Replica): Promise<void> {
  const declared = replica.groups.map((group) => scalingGroup(replica, group));
  return syncChildren(context, replica, context.caches.groups, declared, ['replicas']);
}

export function syncAutoscalers(context: CliqueContext, replica: Replica): Promise<void> {
  return syncChildren(context, replica, context.caches.autoscalers, autoscalers(replica));
}

export async function syncPodGroups(context: CliqueContext, replica: Replica): Promise<void> {
  const scheduler = gangSchedulerOf(replica.template);
  if (!scheduler) return;
  const children = await context.caches.podGroups(scheduler);
  // KAI moves a PodGroup between queues by itself.
  const createOnly = scheduler === 'kai-scheduler' ? ['queue'] : [];
  if (children) return syncChildren(context, replica, children, podGroups(replica, scheduler), createOnly);
  const { group, version } = POD_GROUP_TYPES[scheduler];
  if (replica.isWanted)
    throw new Error(`the pods name ${scheduler}, but the cluster serves no PodGroup in ${group}/${version}`);
}

export async function syncCliques({ caches, writer }: CliqueContext, replica: Replica): Promise<void> {
  // A gang is recreated only after all of the old one is gone.
  const stoppingGangs = new Set(replica.stopping.map(({ object }) => object.metadata.labels?.[LABELS.gang]));
  const shouldApply = ({ object, gang, template }: Clique): boolean => {
    if (!object) return !stoppingGangs.has(gang);
    if (object.metadata.labels?.[LABELS.hash] === template.hash) return true;
    // RollingRecreate replaces the members of a group, and does not change them.
    return takesUpdates(replica) && !(template.group && replica.template.isRolling);
  };
  await writer.each(replica.cliques.filter(shouldApply), (clique) =>
    writer.sync(caches.cliques.informer, replica.set, podClique(replica, clique), ['replicas', 'minAvailable']),
  );
}

/** Applies the declared children, and deletes the replica's others of that kind once no clique is stopping. */
async function syncChildren(
  { writer }: CliqueContext,
  { set, index, stopping }: Replica,
  children: Children,
  declared: readonly ChildManifest[],
  createOnly?: readonly string[],
): Promise<void> {
  await writer.each(declared, (child) => writer.sync(children.informer, set, child, createOnly));
  if (stopping.length > 0) return;
  const names = new Set(declared.map(({ metadata }) => metadata.name));
  const others = children.ofReplica(set, index).filter(({ metadata }) => !names.has(metadata.name));
  await writer.each(others, (child) => writer.remove(children.informer, child));
}
