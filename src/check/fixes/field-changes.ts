import type { Edit } from '../../deployers/contract/edit.ts';
import { distinct, groupBy } from '../../model/collections.ts';
import { isRecord, recordAt, type Json, type Path } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';

/** One field of a manifest that a fix sets, or with no `value` removes. */
export interface FieldChange {
  readonly path: Path;
  readonly former?: Json;
  readonly value?: string | boolean;
}

export interface ObjectChange {
  readonly object: KubeObject;
  /** Empty if the edit is not one of fields: it moves the object, or adds another. */
  readonly fields: readonly FieldChange[];
  readonly needsPreparation?: boolean;
}

/** A fix as it would be written in the user's files. */
export interface Patch {
  /** The lines of a unified diff. */
  readonly diff: readonly string[];
  /** Why `--fix` cannot make it. Empty if it can. */
  readonly obstacles: readonly string[];
}

/** Compares each edited object with its original, so that what is written is what was checked. */
export function changesOf(edits: readonly Edit[]): ObjectChange[] {
  return [...groupBy(edits, ({ object }) => object.key).values()].flatMap((own) => {
    const { object } = own[0]!;
    if (own.some(({ restack }) => restack)) return { object, fields: [] };
    const edited = own.reduce((copy, { change }) => change?.(copy) ?? copy, object);
    if (edited.template !== object.template) return { object, fields: [] };
    const fields = differences(object.body, edited.body, []);
    const needsPreparation = own.some((edit) => edit.needsPreparation);
    return fields.length > 0 ? { object, fields, needsPreparation } : [];
  });
}

/** Edits share what they leave alone, so values are compared by identity. */
function differences(former: Json | undefined, now: Json | undefined, path: Path): FieldChange[] {
  if (former === now) return [];
  if (now === undefined) return [{ path, former }];
  if (Array.isArray(former) && Array.isArray(now)) {
    if (former.length === now.length) return now.flatMap((item, at) => differences(former[at], item, [...path, at]));
    if (former.length < now.length)
      return now
        .slice(former.length)
        .map((value, at) => ({ path: [...path, former.length + at], value: value as string }));
    // Later items go first, which leaves the places of the others as they are.
    return former.flatMap((item, at) => (now.includes(item) ? [] : { path: [...path, at], former: item })).reverse();
  }
  if (!isRecord(now)) return [{ path, former, value: now as string | boolean }];
  const fields = recordAt(former);
  return distinct([...Object.keys(now), ...Object.keys(fields)]).flatMap((key) =>
    differences(fields[key], now[key], [...path, key]),
  );
}
