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
