// Stored objects are never changed in place, so versions share whatever did not change.
import { isRecord, type Json, type JsonObject } from '../../model/json.ts';

/** A deep copy without null or undefined fields, which the API server treats as absent. */
export function copyOf<T extends Json | undefined>(value: T): T {
  if (Array.isArray(value)) return value.map(copyOf) as T;
  if (!isRecord(value)) return value;
  const copy: JsonObject = {};
  for (const key of Object.keys(value)) {
    if (value[key] !== undefined && value[key] !== null && key !== '__proto__') copy[key] = copyOf(value[key]);
  }
  return copy as T;
}

export function isSame(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (Array.isArray(a)) return Array.isArray(b) && a.length === b.length && a.every((item, i) => isSame(item, b[i]));
  if (!isRecord(a) || !isRecord(b)) return false;
  return (
    Object.keys(a).every((key) => isSame(a[key], b[key])) &&
    Object.keys(b).every((key) => b[key] === undefined || a[key] !== undefined)
  );
}

/** RFC 7386. */
export function mergePatch(target: Json | undefined, patch: JsonObject): JsonObject {
  const result = isRecord(target) ? { ...target } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === undefined || key === '__proto__') continue;
    if (value === null) delete result[key];
    else result[key] = isRecord(value) ? mergePatch(result[key], value) : copyOf(value);
  }
  return result;
}

/** Kubernetes' timestamps have whole seconds. */
export function timestampOf(milliseconds: number): string {
  return `${new Date(milliseconds).toISOString().slice(0, 19)}Z`;
}
