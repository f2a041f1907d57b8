import type { KubeObject } from '../model/object.ts';
import type { UnappliedField, UnappliedValue } from '../revision/unapplied-value.ts';
import type { Prepared } from './prepare/prepared.ts';

/** The declared values that a run leaves as they are: those that a chart generated, and those of each object's write. */
export function unappliedValuesOf(
  { revision, generated = [] }: Prepared,
  fieldsOf: (object: KubeObject, index: number) => readonly UnappliedField[] | undefined,
): UnappliedValue[] {
  const written = revision.entries.flatMap(({ object, tombstone }, index) =>
    tombstone ? [] : (fieldsOf(object, index) ?? []).map((field) => ({ object, ...field })),
  );
  return [...generated, ...written];
}
