import { textAt, type JsonObject } from '../model/json.ts';
import type { LiveObject } from './live-object.ts';

/** A volume that a manifest declares is retained unless it says otherwise. */
export function isRetained(volume: JsonObject): boolean {
  return (textAt(volume, 'spec', 'persistentVolumeReclaimPolicy') ?? 'Retain') === 'Retain';
}

/** Kubernetes erases a Released volume as soon as its reclaim policy is no longer Retain. */
export function reclaimsVolume(live: LiveObject, after: JsonObject): boolean {
  return textAt(live, 'status', 'phase') === 'Released' && isRetained(live) && !isRetained(after);
}
