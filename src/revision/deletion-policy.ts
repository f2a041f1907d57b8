// Decides whether a run may delete an object. `plan` prints the decision, and a run asks again just before it acts.
import { DATA_TYPES } from '../deployers/tideway/annotations.ts';
import { isHook } from '../deployers/tideway/hook-annotations.ts';
import { KEEP_TRUE, keepAnnotationOf } from '../deployers/tideway/keep-annotations.ts';
import { CRD } from '../kube/crd.ts';
import type { LiveMetadata } from '../kube/live-object.ts';
import { entriesOwning, ownsField } from '../kube/managed-fields.ts';
import { keyOf, type Identity, type KubeObject } from '../model/object.ts';
import { runsAsHook } from '../model/workload.ts';
import type { Entry } from './entry.ts';
import { keepSettingOf } from './source-policies.ts';

export type DeletionCause =
  | 'prune'
  | 'teardown'
  /** An immutable field changes, or a failed Job runs again. */
  | 'recreate'
  /** A hook's delete policy, or its next run. */
  | 'hook'
  /** Eno's deleting Patch. */
  | 'patch'
  /** A Released volume's reclaim policy changes from Retain. */
  | 'reclaim'
  /** The StatefulSet stays, and only its cascade goes. */
  | 'scale-down';

/** An object that Kubernetes deletes together with another. */
export interface Dependent extends Identity {
  readonly type: string;
  readonly metadata: LiveMetadata;
  /** It is in the Namespace or of the CRD being deleted, and neither the stack nor one of its objects created it. */
  readonly isForeign: boolean;
}

/** A kind or an API group whose objects could not be listed. */
export interface Unlisted {
  readonly what: string;
  /** `aggregated` means an aggregated API that is down, which the garbage collector cannot list either. */
  readonly why: 'forbidden' | 'unavailable' | 'aggregated' | 'not-served';
  /** The deletion is known to cascade to it, as that of a Namespace does to every kind. */
  readonly isReached: boolean;
}

/** Everything deleted with an object: what it owns or contains, a StatefulSet's claims, and a claim's volume. */
export interface Cascade {
  readonly objects: readonly Dependent[];
  readonly unlisted: readonly Unlisted[];
}

interface Deletion {
  readonly cause: DeletionCause;
  readonly entry: Entry;
  readonly owner?: Entry;
  /** Without `live` and `cascade`, the decision uses only the manifests. */
  readonly live?: LiveMetadata;
  readonly cascade?: Cascade;
  /** This run created the object, so it holds no data from before. */
  readonly isNew?: boolean;
}

export interface DeletionPermissions {
  /** The kinds among claims, volumes, Namespaces and CRDs that may be deleted. A teardown may delete them all. */
  readonly allowDelete?: readonly string[];
  /** A Namespace or a CRD may go with someone else's objects in it. */
  readonly force?: boolean;
  /** No user is there to grant a permission, so an object that lacks one is kept and the run goes on. */
  readonly unattended?: boolean;
  /** The objects of the failed revision that the run undoes, by key. Their keep annotations may not be live yet. */
  readonly undone?: ReadonlyMap<string, KubeObject>;
}

interface DeletionPolicy extends DeletionPermissions {
  /** The objects that the run declares or keeps, by key and by UID. */
  readonly staying?: ReadonlyMap<string, KubeObject>;
}

export type KeepReason =
  | { readonly code: 'annotation'; readonly annotation: string }
  | { readonly code: 'held'; readonly why: string }
  | { readonly code: 'shared' }
  | { readonly code: 'source-setting'; readonly owner: Identity; readonly setting: string }
  | { readonly code: 'still-declared'; readonly as: Identity }
  | { readonly code: 'takes-kept'; readonly object: Identity; readonly annotation?: string };

export type Refusal =
  | { readonly code: 'needs-allow-delete'; readonly objects: readonly Identity[] }
  | { readonly code: 'needs-force'; readonly objects: readonly Identity[] }
  | { readonly code: 'unknown'; readonly unlisted: readonly Unlisted[] };

export type DeletionDecision =
  | { readonly verdict: 'delete' }
  /** The object stays. A prune or a teardown goes on, but a run that must replace the object fails. */
  | { readonly verdict: 'keep'; readonly reason: KeepReason | Refusal }
  | { readonly verdict: 'refuse'; readonly reason: Refusal };

/** Controllers copy their parent's annotations and labels onto these. */
const INHERITING_KINDS = ['ReplicaSet', 'Pod', 'ControllerRevision', 'EndpointSlice', 'Job'];

export function decideDeletion(deletion: Deletion, policy: DeletionPolicy = {}): DeletionDecision {
  const own = reasonToKeep(deletion, policy);
  if (own) return { verdict: 'keep', reason: own };
  const refuse = (reason: Refusal): DeletionDecision => ({ verdict: policy.unattended ? 'keep' : 'refuse', reason });
  const { objects = [], unlisted = [] } = deletion.cascade ?? {};
  const kept = keptDependentOf(deletion, policy);
  if (kept && isContainer(deletion.entry.object)) return { verdict: 'keep', reason: kept };
  const foreign = policy.force || deletion.cause === 'patch' ? [] : objects.filter(({ isForeign }) => isForeign);
  const withData = lackingPermission(deletion, policy).filter((object) => !foreign.includes(object as Dependent));
  if (withData.length > 0) return refuse({ code: 'needs-allow-delete', objects: withData });
  if (kept) return { verdict: 'keep', reason: kept };
  if (foreign.length > 0) return refuse({ code: 'needs-force', objects: foreign });
  // Few accounts may list every kind, and many clusters have a dead APIService. Those block only cascades into them.
  const unknown = unlisted.filter(({ isReached, why }) => isReached || (why === 'unavailable' && !policy.force));
  return unknown.length > 0 ? refuse({ code: 'unknown', unlisted: unknown }) : { verdict: 'delete' };
}

/** Whether a refusal rests only on listings that failed, and may succeed later. */
export function mayBecomeKnown(decision: DeletionDecision): boolean {
  if (decision.verdict !== 'refuse' || decision.reason.code !== 'unknown') return false;
  return decision.reason.unlisted.every(({ why }) => why === 'unavailable' || why === 'aggregated');
}

/** Whether the object is a Namespace or a CRD, whose deletion deletes everything in it. */
export function isContainer({ type }: { readonly type: string }): boolean {
  return type === 'Namespace' || type === CRD;
}

function reasonToKeep({ cause, entry, owner, live }: Deletion, policy: DeletionPolicy): KeepReason | undefined {
  const { staying, undone } = policy;
  const { object, held, ensured } = entry;
  if (cause === 'scale-down') return undefined;
  const isForGood = cause === 'prune' || cause === 'teardown';
  if (cause === 'prune' && held) return { code: 'held', why: held };
  if (ensured) return { code: 'shared' };
  // Helm and Argo CD replace hooks and Jobs whatever their own keep annotations say.
  const isDisposable = !isForGood && (isHook(object) || runsAsHook(object)) && !DATA_TYPES.includes(object.type);
  const annotation = [live ?? {}, object, undone?.get(object.key) ?? {}]
    .map((metadata) => keepAnnotationOf(metadata, isForGood ? cause : undefined))
    .find((found) => found !== undefined && (!isDisposable || found === KEEP_TRUE));
  if (annotation) return { code: 'annotation', annotation };
  if (!isForGood) return undefined;
  const setting = owner && keepSettingOf(owner.object, object, owner.tombstone ? 'teardown' : cause, live);
  if (setting) return { code: 'source-setting', owner: owner.object, setting };
  const twin = live && staying?.get(live.uid);
  return twin && twin.key !== object.key ? { code: 'still-declared', as: twin } : undefined;
}

function keptDependentOf({ cause, cascade }: Deletion, { staying }: DeletionPolicy): KeepReason | undefined {
  for (const object of cascade?.objects ?? []) {
    const annotation = keepAnnotationOf(ownMetadataOf(object), cause === 'teardown' ? cause : 'prune');
    if (annotation || staying?.has(object.metadata.uid) || staying?.has(keyOf(object)))
      return { code: 'takes-kept', object, annotation };
  }
  return undefined;
}

/** Leaves out what a controller copied, so that an old ReplicaSet does not keep a Deployment that was once kept. */
function ownMetadataOf({ kind, metadata }: Dependent): Pick<LiveMetadata, 'annotations' | 'labels'> {
  if (!INHERITING_KINDS.includes(kind)) return metadata;
  const [creator] = entriesOwning(metadata, 'metadata', 'ownerReferences');
  const own = (field: 'annotations' | 'labels'): Record<string, string> =>
    Object.fromEntries(
      Object.entries(metadata[field] ?? {}).filter(([key]) => !ownsField(creator, 'metadata', field, key)),
    );
  return { annotations: own('annotations'), labels: own('labels') };
}

/** Returns the objects that hold data and whose kind is not in `allowDelete`. */
function lackingPermission(deletion: Deletion, { allowDelete = [] }: DeletionPolicy): Identity[] {
  const { cause, entry, live, cascade, isNew } = deletion;
  if (cause === 'teardown' || !cascade) return [];
  const isOlder = ({ metadata }: Dependent): boolean => metadata.creationTimestamp! < live!.creationTimestamp!;
  const dependents = cascade.objects.filter((each) => !isDisposableVolume(each) && (!isNew || isOlder(each)));
  return [...(isNew || cause === 'scale-down' ? [] : [entry.object]), ...dependents].filter(
    ({ type, kind }) => DATA_TYPES.includes(type) && !allowDelete.includes(kind),
  );
}

/** A pod's ephemeral claim goes with every restart, and a volume without an owner goes only because its claim may. */
function isDisposableVolume({ type, name, metadata: { ownerReferences = [] } }: Dependent): boolean {
  if (type === 'PersistentVolume') return ownerReferences.length === 0;
  const isEphemeral = ownerReferences.some((owner) => owner.kind === 'Pod' && name.startsWith(`${owner.name}-`));
  return type === 'PersistentVolumeClaim' && isEphemeral;
}
