// JSON merge patch (RFC 7386).
import { isRecord, recordAt, valueAt, type Json, type JsonObject } from '../model/json.ts';

/** Maps merge, null removes, and anything else replaces. */
export function applyMergePatch(base: Json | undefined, patch: Readonly<JsonObject>): JsonObject {
  const result = new Map(Object.entries(recordAt(base)));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) result.delete(key);
    else if (value !== undefined) result.set(key, isRecord(value) ? applyMergePatch(valueAt(base, key), value) : value);
  }
  return Object.fromEntries(result);
}

/** The patch that turns `before` into `after`. It is empty if they are the same. */
export function mergePatchBetween(before: JsonObject, after: JsonObject): JsonObject {
  const changes = [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((field) => {
    const [old, fresh] = [valueAt(before, field) ?? null, valueAt(after, field) ?? null];
    if (!isRecord(old) || !isRecord(fresh)) return isSameJson(old, fresh) ? [] : [[field, fresh] as const];
    const inner = mergePatchBetween(old, fresh);
    return Object.keys(inner).length > 0 ? [[field, inner] as const] : [];
  });
  return Object.fromEntries<JsonObject[string]>(changes);
}

/** Deep equality, in which a field that is `undefined` counts as absent. */
export function isSameJson(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (Array.isArray(a))
    return Array.isArray(b) && a.length === b.length && a.every((item, i) => isSameJson(item, b[i]));
  if (!isRecord(a) || !isRecord(b)) return false;
  return (
    Object.keys(a).every((key) => isSameJson(a[key], valueAt(b, key))) &&
    Object.keys(b).every((key) => b[key] === undefined || valueAt(a, key) !== undefined)
  );
}
