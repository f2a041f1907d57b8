import { ApiError, type ResourceType } from '../../cluster/port.ts';
import { isTransient } from '../../cluster/retry.ts';
import { writeStatus } from '../../controller-runtime/object-writes.ts';
import { conditionOf } from '../../kube/conditions.ts';
import { fieldName } from '../../kube/field-path.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { isSameJson } from '../../kube/merge-patch.ts';
import { cached } from '../../model/collections.ts';
import { recordAt, textAt, type JsonObject, type Path } from '../../model/json.ts';
import { messageOf } from '../../model/problem.ts';
import { observeReplica, type Replica } from '../model/replica.ts';
import { inlineTemplatesOf } from '../model/sharing.ts';
import { hashOf, templateOf } from '../model/template.ts';
import { cliqueSetFaults, INVALID } from '../model/validate.ts';
import { claimManifest, CLAIMS } from './claim-templates.ts';
import type { CliqueContext, ReplicaContext, TaskFailure } from './context.ts';
import { syncPodGangs } from './pod-gangs.ts';
import { cliquePodManifest } from './pod-manifest.ts';
import { childStatuses, POD_CREATION_FAILED, setStatus } from './status.ts';
import { stepRollingUpdate, stopInOrder, terminateGangs } from './stop-cliques.ts';
import { syncAutoscalers, syncCliques, syncPodGroups, syncScalingGroups, syncService } from './sync-children.ts';
import {
  createClaims,
  DEVICE_FAILED,
  releaseDevices,
  removeClaimsOf,
  syncComputeDomains,
  watchDevices,
} from './sync-devices.ts';
import { labelOverduePods } from './sync-packing.ts';
import { createFirstPods, createMissingPods, liftGangGates, removeExcessPods } from './sync-pods.ts';
import { adoptGroveHashes, releaseGroveFinalizers } from './takeover.ts';
import { isConflict, throwFirst } from './writer.ts';

/** Limits child status writes in one reconcile, so that the set's own stays fresh. Each write requeues the set. */
const MOST_STATUSES = 200;
const MANY_REPLICAS = 50;

/** Validates a set's spec, manages its finalizer, and writes its status and its children's. */
export async function reconcileSet(
  context: CliqueContext,
  set: LiveObject,
  failuresOf: (index: number) => readonly TaskFailure[],
): Promise<void> {
  const { caches, writer, runtime } = context;
  const { finalizer } = caches.api;
  const { finalizers = [], deletionTimestamp } = set.metadata;
  const setFinalizers = (names: string[]): Promise<void> =>
    writer.patch(caches.sets, set, { metadata: { finalizers: names } });
  if (deletionTimestamp) {
    const isOver = isOrphaning(set) || caches.presentIndices(set).length === 0;
    if (isOver && !isOrphaning(set)) await removeClaimsOf(context, [set]);
    if (isOver && finalizers.includes(finalizer)) await setFinalizers(finalizers.filter((name) => name !== finalizer));
    return;
  }
  if (!finalizers.includes(finalizer)) return setFinalizers([...finalizers, finalizer]);
  if (await adoptGroveHashes(context, set)) return;

  await watchDevices(caches, set);
  const specError = await specErrorOf(context, set);
  const now = runtime.clock.now();
  const replicas = caches
    .presentIndices(set)
    .map((index) => caches.replica(set, index))
    .filter((replica) => replica.isWanted);
  const topology = context.topologies.statusOf(set, replicas);
  const failures = caches.indices(set).flatMap(failuresOf);
  const refusal = specError ? { reason: INVALID, message: specError } : context.topologies.refusalOf(set);
  const status = setStatus({ set, replicas, refusal, failures, topology }, now);
  if (refusal) runtime.events.record(set, 'Warning', refusal.reason, refusal.message);
  for (const { code, description } of failures.slice(0, 1)) runtime.events.record(set, 'Warning', code, description);

  const changed = replicas
    .flatMap((replica) => childStatuses(replica, failuresOf(replica.index), now))
    .filter(([child, next]) => !isSameJson(recordAt(child, 'status'), next));
  try {
    await writer.each(changed.slice(0, MOST_STATUSES), ([child, next]) =>
      writeStatus(runtime, child.kind === 'PodClique' ? caches.cliques : caches.groups, child, next),
    );
  } finally {
    await writeStatus(runtime, caches.sets, set, status);
  }
}

/**
 * Returns why the spec is invalid, if it is. Pods and claims are dry-run, so that an update never replaces a good pod with a
 * rejected one.
 */
async function specErrorOf(context: CliqueContext, set: LiveObject): Promise<string | undefined> {
  if (isAccepted(set)) return undefined;
  if (faultsOf(set).length > 0) return faultsOf(set).join('; ');
  // An annotation can mend a set without changing its generation, so an earlier refusal is not taken on trust.
  const refusal = refusals.get(set) ?? (await dryRunChildren(context, set));
  if (!refusal) return undefined;
  refusals.set(set, refusal);
  const ready = conditionOf(set, 'Ready');
  return ready?.reason === INVALID && ready.observedGeneration === set.metadata.generation ? ready.detail : refusal;
}

const refusals = new WeakMap<LiveObject, string>();

async function dryRunChildren(
  { runtime, caches, waitImage }: CliqueContext,
  set: LiveObject,
): Promise<string | undefined> {
  const scaledOut = { ...set, spec: { ...(set.spec as object), replicas: 1 } };
  const replica = observeReplica(scaledOut, 0, { cliques: [], groups: [], podsOf: () => [] });
  const suffix = hashOf(set.metadata.uid, 7);
  const dryRun = async (
    type: ResourceType,
    name: string,
    body: JsonObject,
    path: Path,
  ): Promise<string | undefined> => {
    try {
      await runtime.cluster.apply({ type, namespace: set.metadata.namespace!, name }, body, { dryRun: true });
      return undefined;
    } catch (error) {
      if (!(error instanceof ApiError) || error.status === 0 || error.status === 429) throw error;
      // A quota, a webhook or a missing ServiceAccount may be temporary, and is reported when the pod is created.
      if (error.status !== 422 && (error.status !== 500 || isTransient(error))) return undefined;
      return `${fieldName(path)}: ${error.message}`;
    }
  };
  const pods = replica.template.cliques.map((template) => {
    const clique = replica.cliques.find((one) => one.template === template)!;
    const name = `${clique.name}-${suffix}`;
    const body = cliquePodManifest(replica, clique, { name, index: 0, isGated: false, waitImage });
    return dryRun(caches.pods.type, name, body, [...template.path, 'spec', 'podSpec']);
  });
  const claims = inlineTemplatesOf(set).map(({ path, templateSpec }) => {
    const name = `${set.metadata.name}-${suffix}`;
    return dryRun(CLAIMS, name, claimManifest(set, { name, labels: {} }, templateSpec), [...path, 'templateSpec']);
  });
  return (await Promise.all([...pods, ...claims])).find(Boolean);
}

interface Task {
  readonly code: string;
  readonly run: (context: ReplicaContext, replica: Replica) => Promise<void>;
  /** The task needs no valid template, so it still runs while an edit to the spec is rejected. */
  readonly runsIfInvalid?: boolean;
  /** The task annotates cliques as stopping. If it fails halfway, none is stopped in this reconcile. */
  readonly requestsStop?: boolean;
}

/** For each new pod that a Service selects, Kubernetes scans all pods of the namespace. So in a large set it comes last. */
async function syncServiceBeforePods(context: ReplicaContext, replica: Replica): Promise<void> {
  if (replica.template.replicas < MANY_REPLICAS) await syncService(context, replica);
}

const TASKS: readonly Task[] = [
  { code: 'TakeoverFailed', run: releaseGroveFinalizers, runsIfInvalid: true },
  { code: 'GangTerminationFailed', run: terminateGangs, requestsStop: true },
  { code: 'DeviceReleaseFailed', run: releaseDevices, runsIfInvalid: true },
  { code: 'ServiceFailed', run: syncServiceBeforePods },
  { code: 'ScalingGroupFailed', run: syncScalingGroups },
  { code: 'PodGangFailed', run: syncPodGangs, runsIfInvalid: true },
  { code: 'PodGroupFailed', run: syncPodGroups },
  { code: 'PodCliqueFailed', run: syncCliques },
  { code: 'AutoscalerFailed', run: syncAutoscalers },
  { code: 'PodDeletionFailed', run: removeExcessPods, runsIfInvalid: true },
  { code: DEVICE_FAILED, run: syncComputeDomains },
  { code: DEVICE_FAILED, run: createClaims, runsIfInvalid: true },
  { code: 'UpdateFailed', run: stepRollingUpdate, requestsStop: true },
  { code: 'PodLabelFailed', run: labelOverduePods, runsIfInvalid: true },
  { code: 'StopFailed', run: stopInOrder, runsIfInvalid: true },
  { code: POD_CREATION_FAILED, run: createFirstPods, runsIfInvalid: true },
  { code: 'SchedulingGateFailed', run: liftGangGates, runsIfInvalid: true },
  { code: POD_CREATION_FAILED, run: createMissingPods, runsIfInvalid: true },
  { code: 'ServiceFailed', run: syncService },
];

/** Reconciles one replica. A failed task does not block the others; an error is thrown after all are reported. */
export async function reconcileReplica(
  context: ReplicaContext,
  set: LiveObject,
  index: number,
  report: (failures: TaskFailure[]) => void,
): Promise<void> {
  const { caches, runtime } = context;
  const failures: TaskFailure[] = [];
  const errors: unknown[] = [];
  let isStopIncomplete = false;
  for (const { code, run, runsIfInvalid, requestsStop } of TASKS) {
    const latest = caches.sets.get(set.metadata.namespace!, set.metadata.name);
    if (latest?.metadata.uid !== set.metadata.uid || isOrphaning(latest)) return;
    const replica = caches.replica(latest, index);
    if ((replica.isWanted && !runsIfInvalid && !isAccepted(latest)) || (run === stopInOrder && isStopIncomplete))
      continue;
    // A pod must not be taken down while its replacement would lack a claim.
    if (run === stepRollingUpdate && failures.some((failure) => failure.code === DEVICE_FAILED)) continue;
    try {
      await run(context, replica);
    } catch (error) {
      runtime.signal.throwIfAborted();
      errors.push(error);
      isStopIncomplete ||= requestsStop === true;
      if (!isConflict(error) && !failures.some((failure) => failure.code === code))
        failures.push({ code, description: messageOf(error) });
    }
  }
  report(failures);
  throwFirst(errors);
}

/** Whether the set is being deleted with `--cascade=orphan`, which leaves its children in place. */
function isOrphaning({ metadata }: LiveObject): boolean {
  return metadata.deletionTimestamp !== undefined && (metadata.finalizers?.includes('orphan') ?? false);
}

const faults = new WeakMap<LiveObject, string[]>();

function faultsOf(set: LiveObject): string[] {
  return cached(faults, set, () => cliqueSetFaults(set).map(({ path, message }) => `${fieldName(path)}: ${message}`));
}

/** Whether the current spec may be acted on. The status records a template's hash only after it is validated. */
function isAccepted(set: LiveObject): boolean {
  return textAt(set, 'status', 'currentGenerationHash') === templateOf(set).hash && faultsOf(set).length === 0;
}
