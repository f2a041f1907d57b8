import type { Operation, TidewayPlan } from '../../deployers/contract/deployer.ts';
import { isWritten } from '../../deployers/tideway/hook-annotations.ts';
import { planTideway } from '../../deployers/tideway/order.ts';
import type { PlanInput } from '../../graph/plan.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { place } from '../../kube/placement.ts';
import { affectedObjectOf, isPatch } from '../../model/eno/patch.ts';
import type { Phase } from '../../model/graph.ts';
import { labelsAndAnnotationsOf, type KubeObject } from '../../model/object.ts';
import { DEFAULT_SETTINGS } from '../../model/settings.ts';
import type { StackId } from '../../model/stack.ts';
import { findNeeds, type Needs } from '../../needs/find-needs.ts';
import { BUILT_IN_RULES } from '../../readiness/built-in-kinds.ts';
import { healthCheckEntryFor } from '../../readiness/flux-health-checks.ts';
import { expressionsOf, type ReadinessExpressions } from '../../readiness/policy.ts';
import { isWithdrawn, ownerOf, tombstonesIn, type Entry } from '../../revision/entry.ts';
import { keptObjects } from '../../revision/kept-objects.ts';
import { isOwnedByStack } from '../../revision/ownership.ts';
import { treeOf, type Desired } from '../../revision/revision.ts';
import { readLiveObjects, type LiveObjects } from '../clients/live-objects.ts';
import { fallbackOn, type Requests } from '../clients/requests.ts';

export interface RunGraph extends TidewayPlan {
  /** The objects that are due for deletion but are kept, with the reasons. */
  readonly kept: ReadonlyMap<KubeObject, string>;
}

export interface RunGraphInput {
  readonly id: StackId;
  readonly contents: Desired;
  readonly knowledge: Needs;
  /** Without it, a completed install is assumed. */
  readonly found?: LiveObjects;
  /** The manifests of the earlier revision, if `knowledge` was found with them. */
  readonly former?: PlanInput['former'];
  /** The objects that are kept because of what would be deleted with them. */
  readonly keptByCheck?: ReadonlyMap<KubeObject, string>;
  readonly wait?: boolean;
  readonly skipsHook?: (hook: KubeObject) => boolean;
}

export function needsOfRevision(
  { entries, rules }: Desired,
  shipped: Desired['rules'],
  storageClasses?: readonly KubeObject[],
  former?: PlanInput['former'],
): Needs {
  const leaving = tombstonesIn(entries);
  const objects = entries.map(({ object }) => object);
  const healthChecks = new Map(
    entries.map((entry) => {
      const owner = ownerOf(entry, entries)?.object;
      return [entry.object, owner && healthCheckEntryFor(owner, entry.object)];
    }),
  );
  const read = new Set(entries.flatMap((entry) => ownerOf(entry, entries)?.object ?? []));
  const options = { rules: [...shipped, ...rules], leaving, read, storageClasses, former };
  return { ...findNeeds(objects, options), healthChecks };
}

/** Reads the StorageClasses, which say whether a claim binds at once or waits for its first consumer. */
export async function storageClassesFor(requests: Requests, { entries }: Desired): Promise<KubeObject[]> {
  const claim = entries.find(({ object }) => object.type === 'PersistentVolumeClaim')?.object;
  if (!claim) return [];
  const kind = { group: 'storage.k8s.io', version: 'v1', kind: 'StorageClass' };
  const classes = await requests.list(claim, kind).catch(fallbackOn([403], undefined));
  return (classes ?? []).map((body) => {
    const manifest = { ...kind, ...labelsAndAnnotationsOf(body), name: body.metadata.name, namespace: '', body };
    return place({ ...manifest, origin: claim.origin }, claim, () => false);
  });
}

export function buildRunGraph(graphInput: RunGraphInput, operation: Operation): RunGraph {
  const { id, contents, knowledge, found, former } = graphInput;
  const { entries, order } = contents;
  const isTeardown = operation === 'delete';
  const isDue = (entry: Entry): boolean => isTeardown || entry.tombstone === true;
  const isPresent = found && ((object: KubeObject): boolean => isOurs(found, object, id));
  const kept = keptIn(graphInput, operation);

  const existing = new Set(
    entries
      .filter(({ object, existed, virtual }) => existed && (virtual || (isPresent?.(object) ?? true)))
      .map(({ object }) => object.key),
  );
  const phase: Phase = isTeardown ? 'teardown' : operation === 'install' ? 'install' : 'update';
  const objects = entries.map(({ object }) => object);
  const input = {
    phase,
    objects,
    knowledge,
    former,
    settings: DEFAULT_SETTINGS,
    existing: isTeardown ? undefined : existing,
  };
  const root = treeOf(id, entries, (entry) => isTeardown || !entry.tombstone);
  const removed = !isTeardown && entries.some(isDue) ? treeOf(id, entries, isDue) : undefined;
  const withdrawn = new Set(entries.filter((entry) => isWithdrawn(entry, entries)).map(({ object }) => object));
  const skipsHook = (hook: KubeObject): boolean => withdrawn.has(hook) || !!graphInput.skipsHook?.(hook);
  const releases = new Map(entries.flatMap(({ object, release }) => (release ? [[object, release.operation]] : [])));
  const options = { operation, order, kept, isPresent, skipsHook, releases, wait: graphInput.wait };
  return { ...planTideway({ ...root, removed }, input, options), kept };
}

/** Whether an object exists and is the stack's. One that could not be read is assumed to be. */
export function isOurs(found: LiveObjects, { key }: KubeObject, id: StackId): boolean {
  const live = found.get(key);
  return live ? isOwnedByStack(live, id) : !found.has(key);
}

export function keptIn(graphInput: RunGraphInput, operation: Operation): Map<KubeObject, string> {
  const { id, contents, knowledge, found, keptByCheck } = graphInput;
  const cause = operation === 'delete' ? 'teardown' : 'prune';
  return keptObjects({
    ...{ stack: id, entries: contents.entries, cause, containments: knowledge.containments, keptAlready: keptByCheck },
    liveOf: ({ key }) => found?.get(key)?.metadata,
    isAbsent: ({ object, virtual }) => !virtual && found !== undefined && !isOurs(found, object, id),
  });
}

/** Reads the objects that a revision writes or patches. Of one that is ready once it exists, metadata will do. */
export function readObjectsOf(requests: Requests, { entries }: Desired, knowledge: Needs): Promise<LiveObjects> {
  const isInstant = isInstantUnder(knowledge);
  const objects = entries.filter(({ object, virtual }) => !virtual && isWritten(object));
  return readLiveObjects(
    requests,
    objects.map(({ object }) => affectedObjectOf(object)),
    (object) => !isInstant(object),
  );
}

/** Returns a test for objects that are ready once they exist, so that only their metadata needs reading. */
export function isInstantUnder(knowledge: Needs): (object: KubeObject) => boolean {
  return (object) => {
    const { readyWhen, failedWhen, healthCheck } = expressionsUnder(knowledge, object);
    if (readyWhen.length + failedWhen.length > 0 || healthCheck) return false;
    if (isPatch(object)) return true;
    // A claim that waits for its first consumer will not bind if this run starts no pod for it.
    if (knowledge.idleClaims.has(object)) return true;
    return !(isCustom(object) || object.type === 'Pod' || BUILT_IN_RULES.has(object.type));
  };
}

export function expressionsUnder({ rulesAbout, healthChecks }: Needs, object: KubeObject): ReadinessExpressions {
  return expressionsOf(object, rulesAbout.get(object) ?? [], healthChecks?.get(object));
}
