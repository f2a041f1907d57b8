import { compareText } from '../model/collections.ts';
import { isRecord, recordAt, valueAt, type Json, type JsonObject } from '../model/json.ts';

/** Built-in kinds do not store these maps while they are empty, so an absent one is the same as `{}`. */
const OMITTED_WHEN_EMPTY = ['data', 'binaryData', 'labels', 'annotations', 'limits', 'requests'];

/**
 * Returns a manager's `fieldsV1` with the empty maps of its manifest put back. The server does not store `data: {}`,
 * so it hands `data` to whoever adds the first key, although the manifest still holds. A map that someone has removed
 * or replaced as a whole, such as `emptyDir: {}`, is not put back. `others` are the `fieldsV1` of the other managers.
 */
export function withEmptyMaps(
  owned: JsonObject,
  manifest: JsonObject,
  others: readonly Json[],
  isBuiltIn: boolean,
): JsonObject {
  const restore = (fields: JsonObject | undefined, declared: Json, theirs: readonly Json[]): JsonObject | undefined => {
    // A value that is owned as a whole has no parts to put back.
    if (fields && isEmpty(fields)) return fields;
    let result = fields;
    for (const [key, value] of partsOf(declared, fields)) {
      const own = fields?.[key] as JsonObject | undefined;
      const below = theirs.map((each) => recordAt(each, key));
      const isOmitted = isBuiltIn && OMITTED_WHEN_EMPTY.includes(key.slice('f:'.length));
      const stillHolds = isOmitted || below.some((each) => !isEmpty(each));
      const next = isEmpty(value) ? (own ?? (stillHolds ? {} : undefined)) : restore(own, value, below);
      if (next !== own) result = withField(result ?? {}, key, next!);
    }
    return result;
  };
  // A status is never applied, and the object's own labels and annotations are never sent empty.
  const { status: _status, metadata: _metadata, ...content } = manifest;
  return restore(owned, content, others)!;
}

function isEmpty(value: Json): boolean {
  return value === null || (isRecord(value) && Object.keys(value).length === 0);
}

/** The fields of a map, or the owned items of a list, each under its key in `fieldsV1`. */
function partsOf(declared: Json, fields: JsonObject | undefined): [string, Json][] {
  if (!Array.isArray(declared)) {
    const entries = Object.entries(recordAt(declared)).filter(([, value]) => typeof value === 'object');
    return entries.map(([name, value]) => [`f:${name}`, value as Json]);
  }
  const items = declared as readonly Json[];
  return Object.keys(fields ?? {}).flatMap((key): [string, Json][] => {
    if (!key.startsWith('k:')) return [];
    // The key also has the fields that the server has defaulted, such as a port's protocol.
    const identity = Object.entries(JSON.parse(key.slice('k:'.length)) as JsonObject);
    const item = items.find((each) => identity.every(([name, value]) => (valueAt(each, name) ?? value) === value));
    return item ? [[key, item]] : [];
  });
}

/** A new key takes the place that the server would give it. */
function withField(fields: JsonObject, key: string, value: JsonObject): JsonObject {
  const next = { ...fields, [key]: value };
  return key in fields ? next : Object.fromEntries(Object.entries(next).sort(([a], [b]) => compareText(a, b)));
}
