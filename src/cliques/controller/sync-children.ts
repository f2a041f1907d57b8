// Builds the objects that a replica should have, other than pods, and brings the cluster in line with them.
import type { Informer } from '../../cluster/informer.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { groupBy } from '../../model/collections.ts';
import type { JsonObject } from '../../model/json.ts';
import { withChannel } from '../model/compute-domains.ts';
import { GROVE_API } from '../model/labels.ts';
import { gangScope } from '../model/pack-scopes.ts';
import { podGroupMembers } from '../model/pod-group-topology.ts';
import { domainName, type Clique, type Replica } from '../model/replica.ts';
import { takesUpdates } from '../model/rollout.ts';
import { gangSchedulerOf, queuesOf, type Autoscaling } from '../model/template.ts';
import { POD_GROUP_TYPES } from './caches.ts';
import { childMetadata, ownedBy, replicaLabels, withoutOwnKeys } from './child-metadata.ts';
import type { CliqueContext } from './context.ts';
import type { ChildManifest, CliqueWriter } from './writer.ts';

export function syncService(context: CliqueContext, replica: Replica): Promise<void> {
  const { isWanted, name, template } = replica;
  const metadata = childMetadata(replica, name, 'pcs-headless-service');
  const spec = {
    clusterIP: 'None',
    selector: replicaLabels(replica),
    publishNotReadyAddresses: template.publishNotReadyAddresses,
  };
  const declared = isWanted ? [{ apiVersion: 'v1', kind: 'Service', metadata, spec }] : [];
  return syncChildren(context, replica, context.caches.services, declared);
}

export function syncScalingGroups(context: CliqueContext, replica: Replica): Promise<void> {
  const declared = replica.groups.map(({ name, template: { replicas, minAvailable, cliqueNames, annotations } }) => ({
    apiVersion: context.caches.api.apiVersion,
    kind: 'PodCliqueScalingGroup',
    metadata: childMetadata(replica, name, 'pcs-podcliquescalinggroup', { annotations }),
    spec: { replicas, minAvailable, cliqueNames: [...cliqueNames] },
  }));
  return syncChildren(context, replica, context.caches.groups, declared, ['replicas']);
}

export function syncAutoscalers(context: CliqueContext, replica: Replica): Promise<void> {
  const targets = [
    ...replica.cliques.map(({ name, template }) => ({ kind: 'PodClique', name, template })),
    ...replica.groups.map(({ name, template }) => ({ kind: 'PodCliqueScalingGroup', name, template })),
  ];
  const declared = targets.flatMap(({ kind, name, template: { autoscaling } }) => {
    if (!autoscaling) return [];
    return {
      apiVersion: 'autoscaling/v2',
      kind: 'HorizontalPodAutoscaler',
      metadata: childMetadata(replica, name, 'pcs-hpa'),
      spec: { scaleTargetRef: { apiVersion: context.caches.api.apiVersion, kind, name }, ...limitsOf(autoscaling) },
    };
  });
  return syncChildren(context, replica, context.caches.autoscalers, declared);
}

/** Keeps the PodGroups that Volcano and KAI need in order to schedule a gang as a whole. */
export async function syncPodGroups(context: CliqueContext, replica: Replica): Promise<void> {
  const scheduler = gangSchedulerOf(replica.template);
  if (!scheduler) return;
  const kind = await context.caches.watchIfServed(POD_GROUP_TYPES[scheduler]);
  const { group, version } = POD_GROUP_TYPES[scheduler];
  if (!kind) {
    if (!replica.isWanted) return;
    throw new Error(`the pods name ${scheduler}, but the cluster serves no PodGroup in ${group}/${version}`);
  }
  const { labels, annotations } = replica.set.metadata;
  const inherited = { labels: withoutOwnKeys(labels), annotations: withoutOwnKeys(annotations) };
  const topology = context.topologies.of(replica.set);
  const [queue = 'default'] = queuesOf(replica.set);
  const declared = [...groupBy(replica.cliques, (clique) => clique.gang)].map(([gang, cliques]) => ({
    apiVersion: `${group}/${version}`,
    kind: 'PodGroup',
    metadata: childMetadata(replica, gang, 'podgang', inherited),
    spec: {
      queue,
      priorityClassName: replica.template.priorityClassName,
      ...podGroupMembers(scheduler, gangScope(replica, cliques, topology), topology),
    },
  }));
  // KAI moves a PodGroup between queues by itself.
  const createOnly = scheduler === 'kai-scheduler' ? ['queue'] : [];
  const { podGangs } = context.caches;
  if (!podGangs) return syncChildren(context, replica, kind, declared, createOnly);
  // Under Grove's API, a PodGroup belongs to its PodGang and is collected with it.
  const gangs = context.caches.childrenOf(replica.set, podGangs, replica.index);
  const owners = new Map(gangs.map((gang) => [gang.metadata.name, gang]));
  await context.writer.each(declared, (child) =>
    syncUnder(context.writer, kind, owners.get(child.metadata.name), child, createOnly),
  );
}

export async function syncCliques({ caches, writer }: CliqueContext, replica: Replica): Promise<void> {
  // A gang is recreated only after all of the old one is gone.
  const stoppingGangs = new Set(replica.stopping.map(({ object }) => object.metadata.labels?.[caches.api.labels.gang]));
  const shouldApply = ({ object, hash, gang, template }: Clique): boolean => {
    if (!object) return !stoppingGangs.has(gang);
    if (hash === template.hash) return true;
    // RollingRecreate replaces the members of a group, and does not change them.
    return takesUpdates(replica) && !(template.group && replica.template.isRolling);
  };
  await writer.each(replica.cliques.filter(shouldApply), (clique) => {
    const { group } = clique.template;
    const isOwnedByGroup = group && caches.api === GROVE_API;
    const owner = isOwnedByGroup ? replica.groups.find(({ template }) => template === group)?.object : replica.set;
    return syncUnder(writer, caches.cliques, owner, podClique(replica, clique), ['replicas', 'minAvailable']);
  });
}

/** Applies a child under its owner, unless that is missing or being deleted. */
async function syncUnder(
  writer: CliqueWriter,
  kind: Informer,
  owner: LiveObject | undefined,
  child: ChildManifest,
  createOnly?: readonly string[],
): Promise<void> {
  if (!owner || owner.metadata.deletionTimestamp) return;
  await writer.sync(
    kind,
    owner,
    { ...child, metadata: { ...child.metadata, ownerReferences: ownedBy(owner) } },
    createOnly,
  );
}

/** Applies the declared children, and deletes the replica's others of that kind once no clique is stopping. */
export async function syncChildren(
  { caches, writer }: CliqueContext,
  { set, index, stopping }: Replica,
  kind: Informer,
  declared: readonly ChildManifest[],
  createOnly?: readonly string[],
): Promise<void> {
  await writer.each(declared, (child) => writer.sync(kind, set, child, createOnly));
  if (stopping.length > 0) return;
  const names = new Set(declared.map(({ metadata }) => metadata.name));
  const others = caches.childrenOf(set, kind, index).filter(({ metadata }) => !names.has(metadata.name));
  await writer.each(others, (child) => writer.remove(kind, child));
}

function podClique(replica: Replica, clique: Clique): ChildManifest {
  const { api, roleName, podSpec, replicas, minAvailable, autoscaling, group, hash, annotations } = clique.template;
  const labels = {
    ...clique.template.labels,
    [api.labels.gang]: clique.gang,
    [api.labels.hash]: hash,
    ...(group && {
      [api.labels.group]: `${replica.name}-${group.name}`,
      [api.labels.groupIndex]: String(clique.groupIndex),
    }),
    ...(clique.isScaled && { [api.labels.baseGang]: replica.name }),
  };
  return {
    apiVersion: api.apiVersion,
    kind: 'PodClique',
    metadata: childMetadata(replica, clique.name, group ? 'pcsg-podclique' : 'pcs-podclique', { labels, annotations }),
    spec: {
      roleName,
      podSpec: withChannel(podSpec, domainName(replica, clique)),
      replicas,
      minAvailable,
      startsAfter: clique.parents.length > 0 ? [...clique.parents] : undefined,
      autoScalingConfig: autoscaling && limitsOf(autoscaling),
    },
  };
}

function limitsOf({ minReplicas, maxReplicas, metrics }: Autoscaling): JsonObject {
  return { minReplicas, maxReplicas, metrics: metrics.length > 0 ? [...metrics] : undefined };
}
