import { CRD, kindDefinedBy } from '../../kube/crd.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { listAt, textAt, textsAt, valueAt } from '../../model/json.ts';
import { groupKindOf, typeOf } from '../../model/object.ts';
import type { Kinds } from './kinds.ts';
import { CRD_CLEANUP, FOREGROUND, isWaitingOn, ORPHAN, type Lifecycle } from './lifecycle.ts';
import type { Store, StoreChange } from './store.ts';
import type { Watches } from './watches.ts';

type Reference = NonNullable<LiveObject['metadata']['ownerReferences']>[number];

/** Deletes objects whose owners are gone, and carries out foreground and orphaning deletions. */
export class GarbageCollector {
  constructor(
    private readonly store: Store,
    private readonly lifecycle: Lifecycle,
    private readonly kinds: Kinds,
  ) {}

  notice({ event, object, previous }: StoreChange): void {
    const { uid } = object.metadata;
    const began = (finalizer: string): boolean => isWaitingOn(object, finalizer) && !isWaitingOn(previous, finalizer);
    if (began(ORPHAN)) this.orphanDependents(uid);
    if (event === 'DELETED' || began(FOREGROUND)) {
      for (const dependent of [...this.store.dependents.of(uid).keys()]) this.collect(dependent);
    }
    this.collect(uid);
    this.finishForeground(uid);
    for (const owner of previous?.metadata.ownerReferences ?? []) this.finishForeground(owner.uid);
  }

  private collect(uid: string): void {
    const object = this.store.byUid.get(uid);
    const references = object?.metadata.ownerReferences;
    if (!object || !references || object.metadata.deletionTimestamp) return;
    const solid = references.filter((reference) => this.isSolid(reference, object));
    if (solid.length === references.length) return;
    if (solid.length > 0) return this.setOwners(object, solid);
    const isAwaited = references.some((reference) => isWaitingOn(this.store.byUid.get(reference.uid), FOREGROUND));
    this.lifecycle.delete(object, isAwaited && this.store.dependents.of(uid).size > 0 ? 'Foreground' : undefined);
  }

  private isSolid(reference: Reference, dependent: LiveObject): boolean {
    const owner = this.store.byUid.get(reference.uid);
    // The real collector cannot look up an owner of an unknown kind, and so never finds it missing.
    if (!owner) return !this.kinds.find(groupKindOf(reference));
    const [home, namespace] = [owner.metadata.namespace, dependent.metadata.namespace];
    if (home && namespace && home !== namespace) return false;
    return !isWaitingOn(owner, FOREGROUND);
  }

  private finishForeground(uid: string): void {
    const owner = this.store.byUid.get(uid);
    if (!owner || !isWaitingOn(owner, FOREGROUND) || this.store.blockers.of(uid).size > 0) return;
    this.lifecycle.release(owner, FOREGROUND);
  }

  private orphanDependents(uid: string): void {
    for (const dependent of [...this.store.dependents.of(uid).values()]) {
      this.setOwners(dependent, dependent.metadata.ownerReferences?.filter((owner) => owner.uid !== uid) ?? []);
    }
    const owner = this.store.byUid.get(uid);
    if (owner) this.lifecycle.release(owner, ORPHAN);
  }

  private setOwners(object: LiveObject, owners: Reference[]): void {
    this.lifecycle.amend(object, { metadata: { ownerReferences: owners.length > 0 ? owners : null } });
  }
}

/** Deletes the contents of a terminating Namespace, and removes the Namespace once it is empty. */
export function finalizeNamespaces(
  { event, type, object, previous }: StoreChange,
  store: Store,
  lifecycle: Lifecycle,
): void {
  const began = type === 'Namespace' && object.metadata.deletionTimestamp && !previous?.metadata.deletionTimestamp;
  const name = began ? object.metadata.name : event === 'DELETED' ? object.metadata.namespace : undefined;
  if (name === undefined) return;
  if (began) for (const content of [...store.byNamespace.of(name).values()]) lifecycle.delete(content, 'Background');
  const namespace = store.get('Namespace', '', name);
  if (namespace?.metadata.deletionTimestamp && store.byNamespace.of(name).size === 0) {
    lifecycle.save(namespace, { ...namespace, spec: {} });
  }
}

/** Establishes CRDs and serves their kinds. A CRD that is deleted takes its objects with it, and waits for them. */
export class DefinitionController {
  /** The uid of each terminating CRD, by the type that it defines. */
  private readonly terminating = new Map<string, string>();

  constructor(
    private readonly store: Store,
    private readonly lifecycle: Lifecycle,
    private readonly kinds: Kinds,
    private readonly watches: Watches,
  ) {}

  notice({ event, type, object }: StoreChange): void {
    if (type !== CRD) return event === 'DELETED' ? this.releaseIfEmpty(type) : undefined;
    const defined = typeOf(kindDefinedBy(object));
    if (event === 'DELETED') {
      this.terminating.delete(defined);
      this.kinds.withdraw(defined);
      return this.watches.drop(defined);
    }
    const crd = this.store.byUid.get(object.metadata.uid);
    if (!crd) return;
    this.kinds.serve(crd);
    if (event === 'ADDED') this.establish(crd);
    else if (isWaitingOn(crd, CRD_CLEANUP) && !this.terminating.has(defined)) {
      this.terminating.set(defined, crd.metadata.uid);
      for (const instance of [...this.store.byType.of(defined).values()]) this.lifecycle.delete(instance);
      this.releaseIfEmpty(defined);
    } else this.recordStorageVersion(crd);
  }

  private establish(crd: LiveObject): void {
    const held = { status: 'True', lastTransitionTime: crd.metadata.creationTimestamp };
    const status = {
      acceptedNames: valueAt(crd, 'spec', 'names'),
      storedVersions: storageVersionsOf(crd),
      conditions: [
        { type: 'NamesAccepted', ...held, reason: 'NoConflicts', message: 'no conflicts found' },
        {
          type: 'Established',
          ...held,
          reason: 'InitialNamesAccepted',
          message: 'the initial names have been accepted',
        },
      ],
    };
    this.lifecycle.amend(crd, { status });
  }

  private recordStorageVersion(crd: LiveObject): void {
    const storedVersions = [...new Set([...textsAt(crd, 'status', 'storedVersions'), ...storageVersionsOf(crd)])];
    this.lifecycle.amend(crd, { status: { storedVersions } });
  }

  private releaseIfEmpty(type: string): void {
    const crd = this.store.byUid.get(this.terminating.get(type) ?? '');
    if (crd && this.store.byType.of(type).size === 0) this.lifecycle.release(crd, CRD_CLEANUP);
  }
}

function storageVersionsOf(crd: LiveObject): string[] {
  return listAt(crd, 'spec', 'versions')
    .filter((version) => valueAt(version, 'storage') === true)
    .map((version) => textAt(version, 'name') ?? '');
}
