// How server-side apply takes an object apart. The real server reads this from schemas; here it follows from shape.
import { isSameJson } from '../../kube/merge-patch.ts';
import { isRecord, textAt, type Json, type JsonObject } from '../../model/json.ts';
import { childPath, fieldPath, type FieldPath } from './field-sets.ts';

const FINALIZERS = fieldPath('metadata', 'finalizers');
const OWNERS = fieldPath('metadata', 'ownerReferences');
const BUILT_IN_ATOMS = new Set([
  fieldPath('spec', 'selector'),
  fieldPath('spec', 'nodeSelector'),
  fieldPath('spec', 'template', 'spec', 'nodeSelector'),
  fieldPath('roleRef'),
  fieldPath('subjects'),
]);

type Parts = Map<string, Json>;

export interface Difference {
  /** Added or given another value. */
  readonly changed: Set<FieldPath>;
  readonly removed: Set<FieldPath>;
}

export class Structure {
  constructor(private readonly builtIn: boolean) {}

  /** Returns the fields that a manager owns after applying a value. A map is owned only through its entries. */
  claims(value: Json, path: FieldPath = '', claimed = new Set<FieldPath>()): Set<FieldPath> {
    const parts = this.partsOf(value, path);
    if (path !== '' && !parts?.size) claimed.add(path);
    for (const [step, part] of parts ?? []) {
      if (Array.isArray(value)) claimed.add(childPath(path, step));
      this.claims(part, childPath(path, step), claimed);
    }
    return claimed;
  }

  merge(live: Json | undefined, applied: Json, path: FieldPath = ''): Json {
    const [old, parts] = [this.partsOf(live, path), this.partsOf(applied, path)];
    if (!old || !parts || Array.isArray(live) !== Array.isArray(applied)) return applied;
    const merged: Parts = new Map();
    for (const step of mergedOrder(old, parts)) {
      const part = parts.get(step);
      merged.set(step, part === undefined ? old.get(step)! : this.merge(old.get(step), part, childPath(path, step)));
    }
    return assemble(applied, merged);
  }

  without(value: Json, dropped: ReadonlySet<FieldPath>, path: FieldPath = ''): Json {
    const parts = this.partsOf(value, path);
    if (!parts || dropped.size === 0) return value;
    for (const [step, part] of parts) {
      if (dropped.has(childPath(path, step))) parts.delete(step);
      else parts.set(step, this.without(part, dropped, childPath(path, step)));
    }
    return assemble(value, parts);
  }

  compare(before: Json, after: Json): Difference {
    const difference: Difference = { changed: new Set(), removed: new Set() };
    const visit = (a: Json | undefined, b: Json | undefined, path: FieldPath): void => {
      if (isSameJson(a, b)) return;
      const [old, parts] = [this.partsOf(a, path), this.partsOf(b, path)];
      if (b === undefined) difference.removed.add(path);
      else if (!old || !parts) difference.changed.add(path);
      for (const [step, part] of parts ?? []) visit(old?.get(step), part, childPath(path, step));
      for (const [step, part] of old ?? []) if (!parts?.has(step)) visit(part, undefined, childPath(path, step));
    };
    visit(before, after, '');
    return difference;
  }

  /** The separately owned parts of a value, or `undefined` if it is owned whole. */
  private partsOf(value: Json | undefined, path: FieldPath): Parts | undefined {
    if (typeof value !== 'object' || value === null || (this.builtIn && BUILT_IN_ATOMS.has(path))) return undefined;
    const parts: Parts = new Map();
    if (isRecord(value)) {
      if (path.startsWith(OWNERS)) return undefined;
      for (const [key, part] of Object.entries(value)) if (part !== undefined) parts.set(`f:${key}`, part);
      return parts;
    }
    for (const item of value) {
      const step = stepTo(item, path);
      if (step === undefined || parts.has(step)) return undefined;
      parts.set(step, item);
    }
    return parts.size > 0 || path === FINALIZERS || path === OWNERS ? parts : undefined;
  }
}

function stepTo(item: Json, list: FieldPath): string | undefined {
  if (list === FINALIZERS) return `v:${JSON.stringify(item)}`;
  const field = list === OWNERS ? 'uid' : 'name';
  const key = textAt(item, field);
  return key === undefined ? undefined : `k:${JSON.stringify({ [field]: key })}`;
}

/** Applied parts in the order applied, and everyone else's where they were. */
function mergedOrder(old: Parts, applied: Parts): string[] {
  const order: string[] = [];
  const steps = [...applied.keys()];
  let next = 0;
  for (const step of old.keys()) {
    if (!applied.has(step)) order.push(step);
    else {
      do order.push(steps[next]!);
      while (!old.has(steps[next++]!));
    }
  }
  return order.concat(steps.slice(next));
}

function assemble(like: Json, parts: Parts): Json {
  if (Array.isArray(like)) return [...parts.values()];
  const record: JsonObject = {};
  for (const [step, part] of parts) record[step.slice(2)] = part;
  return record;
}
