import { isRecord, valueAt, type Json, type JsonObject, type Path } from '../../model/json.ts';

/** A copy with every text changed, keys included. A key's path is that of its value. */
export function mapTexts(
  value: Json,
  change: (text: string, path: Path, isKey: boolean) => Json,
  path: Path = [],
): Json {
  if (typeof value === 'string') return change(value, path, false);
  if (Array.isArray(value)) return value.map((item, index) => mapTexts(item, change, [...path, index]));
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => [
      change(key, [...path, key], true) as string,
      mapTexts(field ?? null, change, [...path, key]),
    ]),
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

/** Sets a field in place. A plain assignment to `__proto__` would change the prototype. */
export function defineField<T>(target: T, key: string | number, value: Json | undefined): T {
  return Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}
