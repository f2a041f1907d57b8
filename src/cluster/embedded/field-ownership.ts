// Who owns which field: server-side apply, and the record that every other write leaves in managedFields.
import { compareText, groupBy } from '../../model/collections.ts';
import { isRecord, listAt, recordAt, textAt, type JsonObject } from '../../model/json.ts';
import { ApiError } from '../port.ts';
import {
  describePath,
  fieldPath,
  fromFieldsV1,
  isListItem,
  toFieldsV1,
  withAncestors,
  type FieldPath,
} from './field-sets.ts';
import type { Difference, Structure } from './field-structure.ts';

export interface FieldWriter {
  readonly manager: string;
  readonly operation: string;
  readonly subresource: string | undefined;
  readonly apiVersion: string;
  readonly time: string | undefined;
}

interface Owner extends FieldWriter {
  readonly fields: ReadonlySet<FieldPath>;
}

const UNOWNED_METADATA = `name namespace uid resourceVersion generation creationTimestamp deletionTimestamp
  deletionGracePeriodSeconds managedFields`.split(/\s+/);
const UNOWNED_FIELDS = new Set([
  ...['apiVersion', 'kind', 'metadata'].map((field) => fieldPath(field)),
  ...UNOWNED_METADATA.map((field) => fieldPath('metadata', field)),
]);

export function applyFields(
  structure: Structure,
  live: JsonObject,
  body: JsonObject,
  writer: FieldWriter,
  force: boolean,
): JsonObject {
  const owners = ownersOf(live);
  const others = owners.filter((owner) => !isWriter(owner, writer));
  const before = owners.find((owner) => isWriter(owner, writer))?.fields ?? new Set();
  const fields = new Set([...structure.claims(body)].filter((path) => !UNOWNED_FIELDS.has(path)));
  const dropped = abandoned(before, [fields, ...others.map((other) => other.fields)]);
  const result = structure.without(structure.merge(live, body), dropped) as JsonObject;
  const difference = structure.compare(live, result);
  if (!force) refuseConflicts(others, difference.changed);
  return withOwners(result, [...others.map((other) => withoutChangedFields(other, difference)), { ...writer, fields }]);
}

/** A write other than an apply takes whatever it changes. It may also rewrite managedFields, or clear it with `[{}]`. */
export function recordUpdate(
  structure: Structure,
  live: JsonObject,
  result: JsonObject,
  writer: FieldWriter,
): JsonObject {
  const difference = structure.compare(live, result);
  const source = listAt(result, 'metadata', 'managedFields').length > 0 ? result : live;
  const owners = ownersOf(source).map((owner) => withoutChangedFields(owner, difference));
  const taken = [...difference.changed].filter((path) => !UNOWNED_FIELDS.has(path));
  if (taken.length === 0) return withOwners(result, owners);
  const fields = new Set([...(owners.find((owner) => isWriter(owner, writer))?.fields ?? []), ...taken]);
  return withOwners(result, [...owners.filter((owner) => !isWriter(owner, writer)), { ...writer, fields }]);
}

/**
 * Returns the fields that an apply removes. A map goes with its last owned entry, and a list item when nobody owns the
 * item.
 */
function abandoned(before: ReadonlySet<FieldPath>, claims: ReadonlySet<FieldPath>[]): Set<FieldPath> {
  if (before.size === 0) return new Set();
  const owned = new Set(claims.flatMap((fields) => [...fields]));
  const needed = withAncestors(owned);
  const isAbandoned = (path: FieldPath): boolean => !(isListItem(path) && before.has(path) ? owned : needed).has(path);
  return new Set([...withAncestors(before)].filter((path) => !UNOWNED_FIELDS.has(path) && isAbandoned(path)));
}

function refuseConflicts(others: Owner[], changed: ReadonlySet<FieldPath>): void {
  const conflicts = others
    .toSorted((a, b) => compareText(a.manager, b.manager))
    .flatMap((other) =>
      [...other.fields]
        .filter((path) => changed.has(path))
        .map((path) => ({ owner: describeOwner(other), field: describePath(path) })),
    );
  const [first] = conflicts;
  if (!first) return;
  const lists = [...groupBy(conflicts, ({ owner }) => owner)].map(
    ([owner, fields]) => `conflicts with ${owner}:${fields.map(({ field }) => `\n- ${field}`).join('')}`,
  );
  const summary =
    conflicts.length === 1
      ? `1 conflict: conflict with ${first.owner}: ${first.field}`
      : `${conflicts.length} conflicts: ${lists.join('\n')}`;
  const causes = conflicts.map(({ owner, field }) => ({
    reason: 'FieldManagerConflict',
    message: `conflict with ${owner}`,
    field,
  }));
  throw new ApiError(409, 'Conflict', `Apply failed with ${summary}`, { causes });
}

function describeOwner({ manager, operation, subresource, apiVersion }: Owner): string {
  const through = subresource ? ` with subresource "${subresource}"` : '';
  return `"${manager}"${through}${operation === 'Update' ? ` using ${apiVersion}` : ''}`;
}

function isWriter(owner: Owner, { manager, operation, subresource }: FieldWriter): boolean {
  return owner.manager === manager && owner.operation === operation && owner.subresource === subresource;
}

function withoutChangedFields(owner: Owner, { changed, removed }: Difference): Owner {
  return { ...owner, fields: new Set([...owner.fields].filter((path) => !changed.has(path) && !removed.has(path))) };
}

function ownersOf(object: JsonObject): Owner[] {
  return listAt(object, 'metadata', 'managedFields')
    .filter(isRecord)
    .map((entry) => ({
      manager: textAt(entry, 'manager') ?? '',
      operation: textAt(entry, 'operation') ?? '',
      subresource: textAt(entry, 'subresource'),
      apiVersion: textAt(entry, 'apiVersion') ?? '',
      time: textAt(entry, 'time'),
      fields: fromFieldsV1(recordAt(entry, 'fieldsV1')),
    }));
}

function withOwners(object: JsonObject, owners: Owner[]): JsonObject {
  // The real server sorts by time as well. Leaving it out keeps the order still when only a time would change.
  const rank = ({ operation, manager, subresource = '' }: Owner): string => `${operation} ${manager} ${subresource}`;
  const entries = owners
    .filter(({ fields }) => fields.size > 0)
    .sort((a, b) => compareText(rank(a), rank(b)))
    .map(({ fields, ...writer }) => ({ ...writer, fieldsType: 'FieldsV1', fieldsV1: toFieldsV1(fields) }));
  const managedFields = entries.length > 0 ? entries : undefined;
  return { ...object, metadata: { ...recordAt(object, 'metadata'), managedFields } };
}
