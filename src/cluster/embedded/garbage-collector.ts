import type { LiveObject } from '../../kube/live-object.ts';
import { groupKindOf } from '../../model/object.ts';
import type { Kinds } from './kinds.ts';
import { FOREGROUND, isWaitingOn, ORPHAN, type Lifecycle } from './lifecycle.ts';
import type { Store, StoreChange } from './store.ts';

type Reference = NonNullable<LiveObject['metadata']['ownerReferences']>[number];

/** Deletes objects whose owners are gone, and carries out foreground and orphaning deletions. */
export class GarbageCollector {
  private readonly store: Store;
  private readonly lifecycle: Lifecycle;
  private readonly kinds: Kinds;

  constructor(store: Store, lifecycle: Lifecycle, kinds: Kinds) {
    this.store = store;
    this.lifecycle = lifecycle;
    this.kinds = kinds;
  }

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
