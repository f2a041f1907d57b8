import { splitChartUrl } from '../../load/remote/remote.ts';
import type { JsonObject } from '../../model/json.ts';

/** The fields that say something, or nothing if none does. */
export function withoutEmpty(fields: JsonObject): JsonObject | undefined {
  const kept = Object.entries(fields).filter(([, value]) =>
    typeof value === 'object' ? Object.keys(value ?? {}).length > 0 : value,
  );
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** The fields of a Composition's `chart` for an `oci://` URL. */
export function chartAt(url: string): { repository: string; name: string } {
  const { url: repository, name } = splitChartUrl(url);
  return { repository, name };
}
