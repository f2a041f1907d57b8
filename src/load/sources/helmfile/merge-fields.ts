import { isRecord, valueAt, type JsonObject } from '../../../model/json.ts';

/**
 * Merges as helmfile merges documents, bases and templates. The later field wins unless it is empty or false, and an
 * entry of a map is taken whole.
 */
export function mergedFields<Fields extends object>(below: Fields, above: Fields, lists: 'append' | 'replace'): Fields {
  const entries = Object.entries(above).map(([key, value]: [string, unknown]): [string, unknown] => {
    const former = valueAt(below as JsonObject, key);
    if (Array.isArray(value) && Array.isArray(former))
      return [key, lists === 'append' || value.length === 0 ? [former, value].flat() : value];
    if (!isRecord(value) || !isRecord(former)) return [key, value || (former ?? value)];
    return [key, key === 'helmDefaults' ? mergedFields(former, value, lists) : { ...former, ...value }];
  });
  return { ...below, ...above, ...Object.fromEntries(entries) };
}
