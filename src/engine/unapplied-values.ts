import type { KubeObject } from '../model/object.ts';
import { isUnread } from '../revision/entries-of-stack.ts';
import type { UnappliedField, UnappliedValue } from '../revision/unapplied-value.ts';
import type { Prepared } from './prepare/prepared.ts';

/** The declared values that a run leaves as they are: those that a chart generated, and those of each object's write. */
export function unappliedValuesOf(
  { revision, generated = [] }: Prepared,
  fieldsOf: (object: KubeObject, index: number) => readonly UnappliedField[] | undefined,
): UnappliedValue[] {
  const written = revision.entries.flatMap((entry, index) => {
    const { object, tombstone } = entry;
    const fields = isUnread(entry) ? [{ path: [], reason: 'unread' } as const] : fieldsOf(object, index);
    return tombstone ? [] : (fields ?? []).map((field) => ({ object, ...field }));
  });
  return [...generated, ...written];
}
