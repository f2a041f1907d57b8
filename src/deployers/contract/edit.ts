import { withField } from '../../kube/field-path.ts';
import { groupBy } from '../../model/collections.ts';
import type { Json, JsonObject, Path } from '../../model/json.ts';
import { annotationList, withAnnotations, type KubeObject } from '../../model/object.ts';
import { listed, namesOf } from '../../model/phrases.ts';
import type { Stack } from '../../model/stack.ts';

/** A change that the user could make to one object. It is tried on a copy before it is suggested. */
export interface Edit {
  readonly object: KubeObject;
  /** Of two edits to one field of an object, the later wins. */
  readonly field: string;
  /** In the imperative, with `%` for the objects that it is made to. Absent if another edit says it. */
  readonly says?: string;
  /** The `field: value` that `says` sets, so that several settings of one object can share a clause. */
  readonly sets?: string;
  /** A sentence on what the edit gives up besides order, with `%` as in `says`. */
  readonly cost?: string;
  /** Set if it is safe only after a step on the cluster, which `cost` gives. `--fix` then leaves it to the user. */
  readonly needsPreparation?: boolean;
  readonly change?: (object: KubeObject) => KubeObject;
  /** Changes the stack that holds the object. It receives the object as already edited. */
  readonly restack?: (stack: Stack, object: KubeObject) => Stack;
}

/** The wording of an edit that sets a field, given as `field: value`. */
export function describeSetting(sets: string): { says: string; sets: string } {
  return { says: `set ${sets} on %`, sets };
}

export function annotate(object: KubeObject, key: string, value: string | number): Edit {
  const written = /^([-+]?\d+|true|false)$/.test(`${value}`) ? `"${value}"` : value;
  const change = (copy: KubeObject): KubeObject => withAnnotations(copy, { ...copy.annotations, [key]: `${value}` });
  return { object, field: key, ...describeSetting(`${key}: ${written}`), change };
}

/** Adds an entry to a comma-separated annotation. */
export function addToAnnotation(object: KubeObject, key: string, entry: string): Edit {
  const entries = annotationList(object, key);
  const edit = annotate(object, key, [...entries.filter((other) => other !== entry), entry].join(','));
  return entries.length > 0 ? { ...edit, says: `add ${entry} to ${key} on %`, sets: undefined } : edit;
}

/** Removes the annotation, and any `others`, which the wording leaves out. */
export function removeAnnotation(object: KubeObject, key: string, ...others: string[]): Edit {
  const change = (copy: KubeObject): KubeObject => {
    const kept = Object.entries(copy.annotations).filter(([name]) => name !== key && !others.includes(name));
    return withAnnotations(copy, Object.fromEntries(kept));
  };
  return { object, field: key, says: `remove ${key} from %`, change };
}

export function setting(path: Path, value: Json): (object: KubeObject) => KubeObject {
  return (object) => ({ ...object, body: withField(object.body, path, value) as JsonObject });
}

/** A copy of the tree with the edits made. What they do not touch is shared. */
export function withEdits(root: Stack, edits: readonly Edit[]): Stack {
  const byObject = groupBy(edits, ({ object }) => object);
  const copies = new Map(
    [...byObject].map(([object, own]) => [object, own.reduce((copy, { change }) => change?.(copy) ?? copy, object)]),
  );
  const copyOf = (object: KubeObject): KubeObject => copies.get(object) ?? object;
  const rewrite = (stack: Stack): Stack => {
    const { objects, owner, children } = stack;
    const copy: Stack = {
      ...stack,
      objects: objects.map(copyOf),
      owner: owner && copyOf(owner),
      children: children.map(rewrite),
    };
    return objects
      .flatMap((object) => byObject.get(object) ?? [])
      .reduce((changed, { object, restack }) => restack?.(changed, copyOf(object)) ?? changed, copy);
  };
  return rewrite(root);
}

/** Drops each edit that a later edit to the same field replaces. */
export function effectiveEdits(edits: readonly Edit[]): Edit[] {
  return [...new Map(edits.map((edit) => [`${edit.object.key} ${edit.field}`, edit])).values()];
}

const MOST_OBJECTS_NAMED = 12;

/** Describes the edits, with one clause for each set of objects that gets the same ones. */
export function describeEdits(edits: readonly Edit[]): string {
  const described = effectiveEdits(edits).filter(({ says }) => says);
  const clauses = [...groupBy(described, ({ says }) => says!)].map(([says, same]) => {
    const objects = same.map(({ object }) => object);
    return { says, sets: same[0]?.sets, names: namesOf(objects, MOST_OBJECTS_NAMED) };
  });
  return [...groupBy(clauses, ({ names }) => names)]
    .flatMap(([names, same]) => {
      const settings = same.flatMap(({ sets }) => sets ?? []);
      const merged =
        settings.length === same.length ? [describeSetting(listed(settings)).says] : same.map(({ says }) => says);
      return merged.map((says) => says.replace(/(?<!\d)%/, () => names));
    })
    .join('; ');
}

/** Says what the edits give up besides order, in one sentence for each cost. */
export function describeCosts(edits: readonly Edit[]): string[] {
  const costly = effectiveEdits(edits).filter(({ cost }) => cost);
  return [...groupBy(costly, ({ cost }) => cost!)].map(([cost, same]) => {
    const names = namesOf(same.map(({ object }) => object));
    return cost.replace('%', () => (same.length > 1 ? `each of ${names}` : names));
  });
}
