import { valueAt, type Json, type JsonObject } from '../../model/json.ts';

/** The fields that say something, or nothing if none does. */
export function withoutEmpty(fields: JsonObject): JsonObject | undefined {
  const kept = Object.entries(fields).filter(([, value]) =>
    typeof value === 'object' ? Object.keys(value ?? {}).length > 0 : value,
  );
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** A version such as `1.2` is read as a number unless it is quoted. */
export function versionAt(value: Json | undefined, ...path: string[]): string | undefined {
  const found = valueAt(value, ...path);
  return typeof found === 'number' || (typeof found === 'string' && found) ? String(found) : undefined;
}

/** Splits `oci://HOST/PATH/NAME`. */
export function chartAt(url: string): { repository: string; name: string } {
  const [, repository = '', name = ''] = /^(.*)\/([^/]+)\/*$/.exec(url) ?? [];
  return { repository, name };
}
