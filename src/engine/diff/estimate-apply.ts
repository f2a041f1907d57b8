import { counterpartOf } from '../../kube/field-path.ts';
import { isRecord, recordAt, type Json, type JsonObject } from '../../model/json.ts';

/** Estimates the result of an apply where the server cannot be asked. `former` is the previous manifest. */
export function estimateApply(
  live: Json | undefined,
  former: Json | undefined,
  next: Json | undefined,
): Json | undefined {
  if (next === undefined || next === null) {
    if (former === undefined || former === null) return live;
    const left = isRecord(former) && isRecord(live) ? (estimateApply(live, former, {}) as JsonObject) : {};
    return Object.keys(left).length > 0 ? left : undefined;
  }
  if (Array.isArray(live) && Array.isArray(next)) {
    const before = Array.isArray(former) ? former : [];
    return next.map(
      (item, at) => estimateApply(counterpartOf(item, at, live), counterpartOf(item, at, before), item) ?? null,
    );
  }
  if (!isRecord(live) || !isRecord(next)) return next;
  const fields = Object.keys({ ...live, ...next }).map((key) => [
    key,
    estimateApply(live[key], recordAt(former)[key], next[key]),
  ]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined)) as JsonObject;
}
