import { textAt, type Json } from '../model/json.ts';

export const CLAIM = 'PersistentVolumeClaim';
export const STORAGE_CLASS = 'StorageClass.storage.k8s.io';

/** Whether a StorageClass binds a claim only once a pod that mounts it is scheduled. */
export function waitsForFirstConsumer(storageClass: Json | undefined): boolean {
  return textAt(storageClass, 'volumeBindingMode') === 'WaitForFirstConsumer';
}
