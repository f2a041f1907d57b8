import { textAt, type Json, type JsonObject } from '../model/json.ts';
import type { LiveObject } from './live-object.ts';

export const CLAIM = 'PersistentVolumeClaim';
export const STORAGE_CLASS = 'StorageClass.storage.k8s.io';

/** Whether a StorageClass binds a claim only once a pod that mounts it is scheduled. */
export function waitsForFirstConsumer(storageClass: Json | undefined): boolean {
  return textAt(storageClass, 'volumeBindingMode') === 'WaitForFirstConsumer';
}

/** A volume that a manifest declares is retained unless it says otherwise. */
export function isRetained(volume: JsonObject): boolean {
  return (textAt(volume, 'spec', 'persistentVolumeReclaimPolicy') ?? 'Retain') === 'Retain';
}

/** Kubernetes erases a Released volume as soon as its reclaim policy is no longer Retain. */
export function reclaimsVolume(live: LiveObject, after: JsonObject): boolean {
  return textAt(live, 'status', 'phase') === 'Released' && isRetained(live) && !isRetained(after);
}
