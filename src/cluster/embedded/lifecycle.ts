import { CRD } from '../../kube/crd.ts';
import { typeOfLive, type LiveObject } from '../../kube/live-object.ts';
import { applyMergePatch, isSameJson } from '../../kube/merge-patch.ts';
import { formatTimestamp } from '../../kube/timestamp.ts';
import type { Clock } from '../../model/clock.ts';
import { listAt, type JsonObject } from '../../model/json.ts';
import type { DeleteOptions } from '../port.ts';
import { recordUpdate } from './field-ownership.ts';
import { Structure } from './field-structure.ts';
import type { Store } from './store.ts';

export const FOREGROUND = 'foregroundDeletion';
export const ORPHAN = 'orphan';
export const CRD_CLEANUP = 'customresourcecleanup.apiextensions.k8s.io';

/** Stores accepted changes, and removes a terminating object once it has no finalizers. */
export class Lifecycle {
  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
  ) {}

  save(live: LiveObject | undefined, next: LiveObject): LiveObject {
    if (live && isSameJson(withoutManagerTimes(live), withoutManagerTimes(next))) return live;
    if (!live?.metadata.deletionTimestamp || isHeld(next)) return this.store.put(next);
    // The write that removes the last finalizer is never stored, so the final watch event still shows the finalizer.
    this.store.remove(live);
    return next;
  }

  /** A merge patch by one of the cluster's own controllers. */
  amend(live: LiveObject, patch: JsonObject): void {
    const writer = {
      manager: 'kube-controller-manager',
      operation: 'Update',
      subresource: patch.status ? 'status' : undefined,
      apiVersion: live.apiVersion,
      time: formatTimestamp(this.clock.now()),
    };
    this.save(live, recordUpdate(new Structure(false), live, applyMergePatch(live, patch), writer) as LiveObject);
  }

  release(live: LiveObject, finalizer: string): void {
    const finalizers = live.metadata.finalizers?.filter((other) => other !== finalizer) ?? [];
    this.amend(live, { metadata: { finalizers: finalizers.length > 0 ? finalizers : null } });
  }

  /** Returns the object if finalizers keep it from being removed at once. */
  delete(live: LiveObject, propagation?: DeleteOptions['propagation']): LiveObject | undefined {
    const type = typeOfLive(live);
    const { deletionTimestamp, generation } = live.metadata;
    const finalizers = new Set(live.metadata.finalizers);
    if (propagation) {
      for (const [policy, finalizer] of Object.entries({ Foreground: FOREGROUND, Orphan: ORPHAN })) {
        if (propagation === policy) finalizers.add(finalizer);
        else finalizers.delete(finalizer);
      }
    }
    if (type === CRD && !deletionTimestamp) finalizers.add(CRD_CLEANUP);
    const next = applyMergePatch(live, {
      metadata: {
        finalizers: finalizers.size > 0 ? [...finalizers] : null,
        deletionTimestamp: deletionTimestamp ?? formatTimestamp(this.clock.now()),
        deletionGracePeriodSeconds: 0,
        generation: generation && !deletionTimestamp ? generation + 1 : generation,
      },
      status: type === 'Namespace' ? { phase: 'Terminating' } : undefined,
    }) as LiveObject;
    if (isHeld(next)) return this.save(live, next);
    this.store.remove(live);
    return undefined;
  }
}

export function isWaitingOn(object: LiveObject | undefined, finalizer: string): boolean {
  return object?.metadata.deletionTimestamp !== undefined && object.metadata.finalizers?.includes(finalizer) === true;
}

function isHeld(object: LiveObject): boolean {
  if (object.metadata.finalizers?.length) return true;
  return typeOfLive(object) === 'Namespace' && listAt(object, 'spec', 'finalizers').length > 0;
}

/** Leaves out the managers' timestamps, because a write that changes only those is not stored. */
function withoutManagerTimes(object: LiveObject): JsonObject {
  const managedFields = object.metadata.managedFields?.map((entry) => ({ ...entry, time: undefined }));
  return { ...object, apiVersion: undefined, metadata: { ...object.metadata, managedFields } };
}
