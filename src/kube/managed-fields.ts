// Reads and edits `metadata.managedFields`. No other client code knows the `fieldsV1` format.
import { compareText } from '../model/collections.ts';
import {
  fromJsonText,
  isRecord,
  listAt,
  recordAt,
  textAt,
  valueAt,
  type Json,
  type JsonObject,
  type Path,
} from '../model/json.ts';
import type { FieldStep } from './eno-path.ts';
import type { FieldSelector } from './field-selector.ts';
import type { LiveMetadata } from './live-object.ts';

/** The field manager under which Tideway writes. */
export const MANAGER = 'tideway';
export const PATCH_MANAGER = 'tideway-patch';

type ManagedFields = NonNullable<LiveMetadata['managedFields']>;
type ManagedFieldsEntry = ManagedFields[number];
/** A field's name, a step of a parsed path, or a member of a set such as `finalizers`. */
type OwnedStep = string | FieldStep | { readonly member: string };

function isOurApply({ manager, operation }: ManagedFieldsEntry): boolean {
  return manager === MANAGER && operation === 'Apply';
}

/** Whether the entry owns the field at a path, or anything below it. */
export function ownsField(entry: ManagedFieldsEntry | undefined, ...path: readonly OwnedStep[]): boolean {
  return fieldsAt(entry, path) !== undefined;
}

/** Whether the entry owns the value at a path itself, and not only fields below it. */
export function ownsValue(entry: ManagedFieldsEntry, path: readonly OwnedStep[]): boolean {
  const fields = fieldsAt(entry, path);
  return fields !== undefined && ('.' in fields || isEmpty(fields));
}

/** Whether the entry owns anything but metadata and status. */
export function ownsContent({ fieldsV1 = {} }: ManagedFieldsEntry): boolean {
  return Object.keys(fieldsV1).some((key) => key !== 'f:metadata' && key !== 'f:status');
}

/** The entries that own the field at a path, or anything below it. */
export function entriesOwning(
  { managedFields = [] }: Pick<LiveMetadata, 'managedFields'>,
  ...path: readonly OwnedStep[]
): ManagedFields {
  return managedFields.filter((entry) => ownsField(entry, ...path));
}

export interface ValueOwners {
  /** Our apply owns the value, or a part of it. */
  readonly isOurs: boolean;
  /** The other entries that own the whole of the value, by itself or inside an atomic list or map. */
  readonly others: ManagedFields;
}

/** Who owns the value at a path of a manifest. List items are found by the keys that they have in the manifest. */
export function ownersAt({ managedFields = [] }: LiveMetadata, manifest: JsonObject, path: Path): ValueOwners {
  const ownedAt = (fields: JsonObject, value: Json | undefined, [step, ...rest]: Path): JsonObject | undefined => {
    if (step === undefined || isEmpty(fields)) return fields;
    const item = valueAt(value, step);
    const isItem = (key: string): boolean => key.startsWith('k:') && hasKey(key.slice(2))(item);
    const key = typeof step === 'string' ? `f:${step}` : Object.keys(fields).find(isItem);
    return key !== undefined && key in fields ? ownedAt(recordAt(fields, key), item, rest) : undefined;
  };
  const owned = managedFields.flatMap((entry) => {
    const fields = entry.fieldsV1 && !isEmpty(entry.fieldsV1) && ownedAt(entry.fieldsV1, manifest, path);
    return fields ? { entry, isWhole: isEmpty(fields) } : [];
  });
  return {
    isOurs: owned.some(({ entry }) => isOurApply(entry)),
    others: owned.flatMap(({ entry, isWhole }) => (isWhole && !isOurApply(entry) ? entry : [])),
  };
}

/** List items are found by key only, never by position. */
function fieldsAt(entry: ManagedFieldsEntry | undefined, path: readonly OwnedStep[]): JsonObject | undefined {
  return path.reduce((node, step) => {
    const key = keyFor(step, node ?? {});
    const child = key === undefined ? undefined : valueAt(node, key);
    return isRecord(child) ? child : undefined;
  }, entry?.fieldsV1);
}

function keyFor(step: OwnedStep, node: JsonObject): string | undefined {
  if (typeof step === 'string') return `f:${step}`;
  if ('field' in step) return `f:${step.field}`;
  if ('member' in step) return `v:${JSON.stringify(step.member)}`;
  if (!('key' in step)) return undefined;
  return Object.keys(node).find(
    (key) => key.startsWith('k:') && textAt(fromJsonText(key.slice(2)), step.key) === step.value,
  );
}

export function ownedPaths({ fieldsV1: fields = {} }: Pick<ManagedFieldsEntry, 'fieldsV1'>): FieldSelector[][] {
  return Object.keys(fields).flatMap((key) => {
    if (!/^[fk]:/.test(key)) return [];
    const children = recordAt(fields, key);
    const steps: FieldSelector[] = key.startsWith('f:')
      ? [key.slice(2)]
      : [{ every: true }, { test: hasKey(key.slice(2)) }];
    return isEmpty(children) ? [steps] : ownedPaths({ fieldsV1: children }).map((path) => [...steps, ...path]);
  });
}

/** A manifest may leave a part of the key, such as a port's protocol, to its default. */
function hasKey(key: string): (item: Json | undefined) => boolean {
  const parts = Object.entries(recordAt(fromJsonText(key)));
  return (item) => parts.every(([name, value]) => (valueAt(item, name) ?? value) === value);
}

/** The part of an object that the entries own between them. With no entries, it is the whole object. */
export function ownedPart(object: JsonObject, entries: ManagedFields): JsonObject {
  const fields = entries.reduce<JsonObject | undefined>((all, { fieldsV1 = {} }) => union(all, fieldsV1), undefined);
  return recordAt(extracted(object, fields ?? {}));
}

function extracted(value: Json | undefined, fields: JsonObject): Json | undefined {
  const keys = Object.keys(fields);
  if (keys.length === 0) return value;
  if (isRecord(value)) {
    const owned = Object.keys(value).filter((name) => `f:${name}` in fields);
    return Object.fromEntries(owned.map((name) => [name, extracted(value[name], recordAt(fields, `f:${name}`))]));
  }
  const selectors = keys.filter((key) => /^[kv]:/.test(key)).map((key) => ({ key, by: fromJsonText(key.slice(2)) }));
  return listAt(value).flatMap((item) => {
    const found = selectors.find(({ by }) =>
      isRecord(by) ? Object.entries(by).every(([name, wanted]) => valueAt(item, name) === wanted) : by === item,
    );
    return found ? [extracted(item, recordAt(fields, found.key))!] : [];
  });
}

export interface Migration {
  readonly managers: ReadonlySet<string>;
  /** Dotted paths, such as `spec` or `metadata.labels`. Only fields at or under one of them move. By default all do. */
  readonly prefixes?: readonly string[];
}

/** The entries of `managedFields` after a migration, or `undefined` if it moves nothing. */
export function migrated(entries: ManagedFields, { managers, prefixes }: Migration): ManagedFields | undefined {
  let ours = entries.find(isOurApply);
  const before = ours;
  const others = entries.flatMap((entry) => {
    if (entry === before) return [];
    // Field sets of different API versions cannot be merged.
    const isOfOurVersion = !ours || textAt(ours, 'apiVersion') === textAt(entry, 'apiVersion');
    if (!managers.has(entry.manager) || entry.subresource || !isOfOurVersion) return [entry];
    const { fieldsV1 = {} } = entry;
    const { inside, outside } = prefixes ? split(fieldsV1, prefixes) : { inside: fieldsV1, outside: {} };
    if (isEmpty(inside)) return [entry];
    ours = { ...(ours ?? entry), manager: MANAGER, operation: 'Apply', fieldsV1: union(ours?.fieldsV1, inside) };
    return isEmpty(outside) ? [] : [{ ...entry, fieldsV1: outside }];
  });
  return ours === before ? undefined : [ours!, ...others];
}

/** In a set of fields, `{}` is a member with no children, and the key `.` makes a member of one that has some. */
function union(a: JsonObject | undefined, b: JsonObject): JsonObject {
  if (!a) return b;
  if (isEmpty(a) !== isEmpty(b)) return { '.': {}, ...a, ...b };
  const merged = Object.keys(b).map((key) => [key, union(isRecord(a[key]) ? a[key] : undefined, recordAt(b, key))]);
  return { ...a, ...(Object.fromEntries(merged) as JsonObject) };
}

/** A key may itself hold dots, so a prefix is matched as text. */
function split(fields: JsonObject, prefixes: readonly string[]): Record<'inside' | 'outside', JsonObject> {
  const parts = { inside: {} as JsonObject, outside: {} as JsonObject };
  for (const key of Object.keys(fields)) {
    const [name, children] = [key.replace(/^f:/, ''), recordAt(fields, key)];
    const deeper = prefixes.filter((prefix) => prefix.startsWith(`${name}.`)).map((p) => p.slice(name.length + 1));
    if (prefixes.includes(name)) parts.inside[key] = children;
    else if (deeper.length === 0 || isEmpty(children)) parts.outside[key] = children;
    else {
      const inner = split(children, deeper);
      for (const side of ['inside', 'outside'] as const) if (!isEmpty(inner[side])) parts[side][key] = inner[side];
    }
  }
  return parts;
}

/** When we last applied an object, and which fields are still ours, as text. Ledgers store a digest of it. */
export function ourApplyRecord(entries: ManagedFields, manifest: JsonObject, isBuiltIn: boolean): string {
  const ours = entries.find(isOurApply);
  const others = entries.filter((entry) => entry !== ours).map(({ fieldsV1 }) => fieldsV1 ?? {});
  // A status is never applied, and the object's own labels and annotations are never sent empty.
  const { status, metadata, ...content } = manifest;
  const fields = ours?.fieldsV1 && withEmptyMaps(ours.fieldsV1, content, others, isBuiltIn);
  return `${ours?.time}|${JSON.stringify(fields)}`;
}

/** Built-in kinds do not store these maps while they are empty, so an absent one is the same as `{}`. */
const OMITTED_WHEN_EMPTY = ['data', 'binaryData', 'labels', 'annotations', 'limits', 'requests'];

/**
 * Returns a manager's `fieldsV1` with the empty maps of its manifest put back. The server does not store `data: {}`,
 * so it hands `data` to whoever adds the first key, although the manifest still holds. A map that someone has removed
 * or replaced as a whole, such as `emptyDir: {}`, is not put back. `others` are the `fieldsV1` of the other managers.
 */
function withEmptyMaps(
  fields: JsonObject | undefined,
  declared: Json,
  others: readonly Json[],
  isBuiltIn: boolean,
): JsonObject | undefined {
  // A value that is owned as a whole has no parts to put back.
  if (fields && isEmpty(fields)) return fields;
  let result = fields;
  for (const [key, value] of partsOf(declared, fields)) {
    const own = fields?.[key] as JsonObject | undefined;
    const below = others.map((each) => recordAt(each, key));
    const isOmitted = isBuiltIn && OMITTED_WHEN_EMPTY.includes(key.slice('f:'.length));
    const stillHolds = isOmitted || below.some((each) => !isEmpty(each));
    const next = isEmpty(value) ? (own ?? (stillHolds ? {} : undefined)) : withEmptyMaps(own, value, below, isBuiltIn);
    if (next !== own) result = withSortedKey(result ?? {}, key, next!);
  }
  return result;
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
    const item = items.find(hasKey(key.slice('k:'.length)));
    return item ? [[key, item]] : [];
  });
}

/** A new key takes the place that the server would give it. */
function withSortedKey(fields: JsonObject, key: string, value: JsonObject): JsonObject {
  const next = { ...fields, [key]: value };
  return key in fields ? next : Object.fromEntries(Object.entries(next).sort(([a], [b]) => compareText(a, b)));
}
