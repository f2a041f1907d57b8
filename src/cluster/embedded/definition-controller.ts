import { CRD } from '../../kube/crd.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { listAt, textAt, textsAt, valueAt } from '../../model/json.ts';
import { typeOf } from '../../model/object.ts';
import { definedBy, type Kinds } from './kinds.ts';
import { CRD_CLEANUP, isWaitingOn, type Lifecycle } from './lifecycle.ts';
import type { Store, StoreChange } from './store.ts';
import type { Watches } from './watches.ts';

/** Establishes CRDs and serves their kinds. A CRD that is deleted takes its objects with it, and waits for them. */
export class DefinitionController {
  private readonly store: Store;
  private readonly lifecycle: Lifecycle;
  private readonly kinds: Kinds;
  private readonly watches: Watches;
  /** The uid of each terminating CRD, by the type that it defines. */
  private readonly terminating = new Map<string, string>();

  constructor(store: Store, lifecycle: Lifecycle, kinds: Kinds, watches: Watches) {
    this.store = store;
    this.lifecycle = lifecycle;
    this.kinds = kinds;
    this.watches = watches;
  }

  notice({ event, type, object }: StoreChange): void {
    if (type !== CRD) return event === 'DELETED' ? this.releaseIfEmpty(type) : undefined;
    const defined = typeOf(definedBy(object));
    if (event === 'DELETED') {
      this.terminating.delete(defined);
      this.kinds.withdraw(object);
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
