import { isRecord, valueAt, type Json, type JsonObject } from '../../model/json.ts';

/** A copy with every text changed, keys included. */
export function mapTexts(value: Json, change: (text: string) => string): Json {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change));
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [change(key), mapTexts(field ?? null, change)]),
  );
}

/** Merges maps deeply, as a merge patch does, except that null is a value like any other. */
export function overlaid(base: Readonly<JsonObject>, top: Readonly<JsonObject>): JsonObject {
  const entries = Object.entries(top).map(([key, value]): [string, Json | undefined] => {
    const below = valueAt(base, key);
    return [key, isRecord(value) && isRecord(below) ? overlaid(below, value) : value];
  });
  return Object.fromEntries([...Object.entries(base), ...entries]);
}
