import { objectKey } from '../../cluster/informer.ts';
import type { Controller, PolicyRule, Runtime } from '../../controller-runtime/runtime.ts';
import { shardLabelsOf, withShardLabel } from '../../controller-runtime/shard.ts';
import { controllerUidOf, type LiveObject } from '../../kube/live-object.ts';
import { isSameJson } from '../../kube/merge-patch.ts';
import { cached } from '../../model/collections.ts';
import { recordAt, textAt, toJsonText } from '../../model/json.ts';
import { OUR_API, PART_OF, type CliqueApi } from '../model/labels.ts';
import { cliquePodOf } from '../model/pod.ts';
import { updatingIndex } from '../model/rollout.ts';
import { podsPerReplica, templateOf } from '../model/template.ts';
import { Caches, POD_GROUP_TYPES, replicaIndexOf } from './caches.ts';
import type { CliqueContext, CliqueSettings, TaskFailure } from './context.ts';
import { cliqueCrds } from './crds.ts';
import { GROVE } from './import-grove.ts';
import { warnOfIgnoredEdits } from './ignored-edits.ts';
import { PodNames } from './pod-names.ts';
import { reconcileReplica, reconcileSet } from './reconcile.ts';
import { ShardChildren } from './shard-children.ts';
import { startBindings, topologyRules } from './sync-bindings.ts';
import { DEVICE_RULES, replicasOfClaim } from './sync-devices.ts';
import { startPacking } from './sync-packing.ts';
import { openStarts } from './sync-pods.ts';
import { stopOrderPolicy } from './stop-order-policy.ts';
import { Topologies } from './topologies.ts';
import { CliqueWriter } from './writer.ts';

const MANAGE = ['get', 'list', 'watch', 'create', 'patch', 'delete'];

export function cliqueRules(api: CliqueApi): PolicyRule[] {
  return [
    { apiGroups: [api.group], resources: ['podcliquesets'], verbs: ['list', 'watch', 'patch'] },
    { apiGroups: [api.group], resources: ['podcliques', 'podcliquescalinggroups'], verbs: MANAGE },
    {
      apiGroups: [api.group],
      resources: ['podcliquesets/status', 'podcliques/status', 'podcliquescalinggroups/status'],
      verbs: ['patch'],
    },
    // OwnerReferencesPermissionEnforcement requires this in order to set blockOwnerDeletion.
    {
      apiGroups: [api.group],
      resources: ['podcliquesets/finalizers', 'podcliques/finalizers', 'podcliquescalinggroups/finalizers'],
      verbs: ['update'],
    },
    { apiGroups: [''], resources: ['pods', 'services'], verbs: MANAGE },
    { apiGroups: [''], resources: ['resourcequotas'], verbs: ['list', 'watch'] },
    { apiGroups: ['autoscaling'], resources: ['horizontalpodautoscalers'], verbs: MANAGE },
    { apiGroups: Object.values(POD_GROUP_TYPES).map(({ group }) => group), resources: ['podgroups'], verbs: MANAGE },
    ...DEVICE_RULES,
  ];
}

export const CLIQUES: Controller<CliqueSettings> = {
  definitions: cliqueCrds(OUR_API),
  policies: stopOrderPolicy(OUR_API),
  rules: cliqueRules(OUR_API),
  clusterRules: topologyRules(OUR_API),
  converters: [GROVE],
  start: startCliques,
};

const WORKERS = 16;

/**
 * Runs three queues, besides those of topology. Start gates have their own queue and connections, so that opening one never waits behind pod
 * creations. Replicas are reconciled separately, and sets only for validation and status.
 */
export async function startCliques(runtime: Runtime, settings: CliqueSettings, api = OUR_API): Promise<void> {
  const [caches, topologies] = await Promise.all([Caches.fill(runtime, api), Topologies.fill(runtime, api)]);
  const prefix = api === OUR_API ? 'clique' : 'grove';
  const podNames = new PodNames(caches);
  const cluster = withShardLabel(runtime.cluster, runtime.shard);
  const [writer, startWriter] = [new CliqueWriter(cluster), new CliqueWriter(cluster)];
  const children = new ShardChildren(runtime, caches, writer, `${prefix}-shard-labels`);
  const context: CliqueContext = {
    ...settings,
    runtime: { ...runtime, cluster },
    caches,
    topologies,
    podNames,
    writer,
    children,
  };
  /** The last failures, by set UID and replica index. */
  const failures = new Map<string, Map<number, TaskFailure[]>>();

  const withSet =
    (reconcile: (set: LiveObject, index: number, key: string) => Promise<void>) =>
    async (key: string): Promise<void> => {
      const [namespace = '', name = '', index] = key.split('/');
      await children.synced(namespace, name);
      const set = caches.sets.get(namespace, name);
      if (set) await reconcile(set, Number(index), key);
    };
  const sets = runtime.queue(
    `${prefix}-sets`,
    WORKERS,
    withSet((set) => reconcileSet(context, set, (index) => failures.get(set.metadata.uid)?.get(index) ?? [])),
  );
  const starts = runtime.queue(
    `${prefix}-starts`,
    WORKERS,
    withSet((set, index) => openStarts({ ...context, writer: startWriter }, caches.replica(set, index))),
  );
  const replicas = runtime.queue(
    `${prefix}-replicas`,
    WORKERS,
    withSet((set, index, key): Promise<void> => {
      const hasCome = (time: number): boolean => {
        const left = time - runtime.clock.now();
        if (left > 0) replicas.addAfter(key, left);
        return left <= 0;
      };
      const report = (found: TaskFailure[]): void => {
        const ofSet = failures.get(set.metadata.uid);
        if (toJsonText(ofSet?.get(index) ?? []) === toJsonText(found)) return;
        ofSet?.set(index, found);
        sets.addAfter(objectKey(set), statusDelay(set));
      };
      return reconcileReplica({ ...context, hasCome }, set, index, report);
    }),
  );

  caches.sets.onChange((before, after) => {
    if (before && before.metadata.uid !== after?.metadata.uid) failures.delete(before.metadata.uid);
    if (!after) return;
    cached(failures, after.metadata.uid, () => new Map<number, TaskFailure[]>());
    warnOfIgnoredEdits(context, before?.metadata.uid === after.metadata.uid ? before : undefined, after);
    const hasChanged = !before || replicaInputs(before) !== replicaInputs(after);
    for (const index of hasChanged ? caches.indices(after) : []) {
      replicas.add(`${objectKey(after)}/${index}`);
      // A set that has just come into this shard may have pods whose quorum was reached meanwhile.
      if (!before) starts.add(`${objectKey(after)}/${index}`);
    }
    sets.addAfter(objectKey(after), hasChanged ? 0 : statusDelay(after));
  });

  const enqueueOwner = (child: LiveObject, mayOpenGate: boolean): void => {
    const set = caches.sets.get(child.metadata.namespace!, child.metadata.labels?.[PART_OF] ?? '');
    if (!set) return;
    const indices = child.kind === 'ResourceClaim' ? replicasOfClaim(caches, set, child) : [replicaIndexOf(child)];
    for (const index of indices.filter(Number.isInteger)) {
      const key = `${objectKey(set)}/${index}`;
      if (mayOpenGate) starts.add(key);
      replicas.addAfter(key, Math.min(podsIn(set) / 5, 500));
    }
    sets.addAfter(objectKey(set), statusDelay(set));
  };
  caches.onChildChange((before, after) => {
    // The scheduler writes a claim's status once for each of its pods.
    if (after?.kind === 'ResourceClaim' && before && claimInputs(before) === claimInputs(after)) return;
    const isClique = (after ?? before)!.kind === 'PodClique';
    enqueueOwner((after ?? before)!, isClique && !before);
  });
  // A change of quota retries rejected pods at once, without waiting for the backoff.
  caches.quotas.onChange((before, after) => {
    if (!before || isSameJson(recordAt(before, 'status', 'hard'), recordAt(after, 'status', 'hard'))) return;
    for (const set of caches.sets.all()) {
      if (set.metadata.namespace !== before.metadata.namespace) continue;
      for (const index of failures.get(set.metadata.uid)?.keys() ?? []) replicas.add(`${objectKey(set)}/${index}`);
    }
  });
  caches.pods.onChange((before, after) => {
    const [was, is] = [before && cliquePodOf(before), after && cliquePodOf(after)];
    const mayStart = is !== undefined && ((is.isReady && !was?.isReady) || (is.awaitsStart && !was?.awaitsStart));
    enqueueOwner((after ?? before)!, mayStart);
  });

  startBindings(runtime, `${prefix}-bindings`, topologies.bindings);
  startPacking(context, `${prefix}-packing`, (set) => sets.addAfter(objectKey(set), statusDelay(set)));
  topologies.bindings.onChange((before, after) => {
    if (before && after && isSameJson(before.spec, after.spec)) return;
    for (const set of caches.sets.all()) {
      if (topologies.of(set)?.name !== (after ?? before)!.metadata.name) continue;
      sets.add(objectKey(set));
      for (const index of caches.indices(set)) replicas.add(`${objectKey(set)}/${index}`);
    }
  });
  await warnOfOwnerless(runtime, caches);
}

/** Warns of the PodCliques and scaling groups that users have written. The shard's selector picks among those. */
async function warnOfOwnerless(runtime: Runtime, { cliques, groups }: Caches): Promise<void> {
  const { shard, events } = runtime;
  for (const children of [cliques, groups]) {
    const informer = shardLabelsOf(shard) ? await runtime.watch(children.type, shard.labels) : children;
    informer.onChange((before, after) => {
      if (after && !before && controllerUidOf(after) === undefined)
        events.record(after, 'Warning', 'NoOwner', 'it belongs to no PodCliqueSet, so nothing is done for it');
    });
  }
}

/** Serializes the fields of a set that replicas depend on. Other changes do not requeue them. */
function replicaInputs(set: LiveObject): string {
  const { uid, generation, deletionTimestamp, finalizers, labels, annotations } = set.metadata;
  const status = [textAt(set, 'status', 'currentGenerationHash'), updatingIndex(set)];
  return toJsonText([uid, generation, deletionTimestamp, finalizers, labels, annotations, status]);
}

function claimInputs({ metadata: { uid, deletionTimestamp, ownerReferences } }: LiveObject): string {
  return toJsonText([uid, deletionTimestamp, ownerReferences]);
}

/** A reconcile takes time in proportion to the pods, so a larger set is debounced for longer. */
function statusDelay(set: LiveObject): number {
  return Math.min(50 + podsIn(set) / 2, 2500);
}

function podsIn(set: LiveObject): number {
  return Math.max(1, templateOf(set).replicas) * podsPerReplica(templateOf(set));
}
