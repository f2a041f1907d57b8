import { hasStatus, type Address } from '../../cluster/port.ts';
import { retryOnConflict } from '../../cluster/retry.ts';
import type { LiveMetadata, LiveObject } from '../../kube/live-object.ts';
import { isRecord, recordAt, type JsonObject } from '../../model/json.ts';
import { MANAGER } from '../marks.ts';
import type { Requests, Sending } from '../requests.ts';

type Entries = NonNullable<LiveMetadata['managedFields']>;

export interface Migration {
  readonly managers: ReadonlySet<string>;
  /** Dotted paths, such as `spec` or `metadata.labels`. Only fields at or under one of them move. By default all do. */
  readonly prefixes?: readonly string[];
}

/**
 * Makes other managers' fields ours, so that the next apply removes those that it no longer declares. No value changes.
 * Gives the object as it then is, and sends nothing if there is nothing to move.
 */
export async function migrateManagers(
  requests: Requests,
  address: Address,
  known: LiveObject,
  migration: Migration,
  sending?: Sending,
): Promise<LiveObject> {
  const attempt = async (isRetry: boolean): Promise<LiveObject> => {
    const live = isRetry ? await requests.send(({ cluster }) => cluster.get(address), sending) : known;
    // The write that follows names the UID, and so finds out that the object has gone.
    if (live?.metadata.uid !== known.metadata.uid) return known;
    const managedFields = migrated(live.metadata.managedFields ?? [], migration);
    if (!managedFields) return live;
    const patch = { metadata: { resourceVersion: live.metadata.resourceVersion, managedFields } };
    return requests.send(({ cluster }) => cluster.patch(address, patch), sending);
  };
  return retryOnConflict(requests.site.clock, attempt, (error) => hasStatus(error, 404, 409));
}

/** The entries of `managedFields` after a migration, or `undefined` if it moves nothing. */
export function migrated(entries: Entries, { managers, prefixes }: Migration): Entries | undefined {
  let ours = entries.find(({ manager, operation }) => manager === MANAGER && operation === 'Apply');
  const before = ours;
  const others = entries.flatMap((entry) => {
    if (entry === before) return [];
    // A set of fields means something only in the version in which it was recorded.
    const isOfOurVersion = !ours || versionOf(ours) === versionOf(entry);
    if (!managers.has(entry.manager) || entry.subresource || !isOfOurVersion) return [entry];
    const { inside, outside } = prefixes ? split(entry.fieldsV1 ?? {}, prefixes) : whole(entry.fieldsV1 ?? {});
    if (isEmpty(inside)) return [entry];
    ours = { ...(ours ?? entry), manager: MANAGER, operation: 'Apply', fieldsV1: union(ours?.fieldsV1, inside) };
    return isEmpty(outside) ? [] : [{ ...entry, fieldsV1: outside }];
  });
  return ours === before ? undefined : [ours!, ...others];
}

/** In a set of fields, `{}` is a member with no children, and the key `.` makes a member of one that has some. */
export function union(a: JsonObject | undefined, b: JsonObject): JsonObject {
  if (!a) return b;
  if (isEmpty(a) !== isEmpty(b)) return { '.': {}, ...a, ...b };
  const merged = Object.keys(b).map((key) => [key, union(isRecord(a[key]) ? a[key] : undefined, recordAt(b, key))]);
  return { ...a, ...(Object.fromEntries(merged) as JsonObject) };
}

interface Parts {
  readonly inside: JsonObject;
  readonly outside: JsonObject;
}

function whole(fields: JsonObject): Parts {
  return { inside: fields, outside: {} };
}

/** A key may itself hold dots, so a prefix is matched as text. */
function split(fields: JsonObject, prefixes: readonly string[]): Parts {
  const parts: Parts = { inside: {}, outside: {} };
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

function versionOf(entry: object): unknown {
  return (entry as JsonObject).apiVersion;
}

function isEmpty(fields: JsonObject): boolean {
  return Object.keys(fields).length === 0;
}
