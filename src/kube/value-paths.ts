// Paths into a chart's values, as Helm's `--set` writes them.
import { isRecord, type Json, type Path } from '../model/json.ts';
import { fieldName } from './field-path.ts';

export interface Leaf {
  readonly path: Path;
  readonly value: Exclude<Json, object> | null;
}

/** Every value that is neither a map nor a list. */
export function leavesWithPaths(value: Json | undefined, path: Path = []): Leaf[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => leavesWithPaths(item, [...path, index]));
  if (isRecord(value)) return Object.entries(value).flatMap(([key, field]) => leavesWithPaths(field, [...path, key]));
  return value === undefined ? [] : [{ path, value }];
}

/** A copy with each of those values changed. */
export function mapLeaves<T extends Json>(root: T, change: (leaf: Leaf) => Json): T {
  const map = (value: Json, path: Path): Json => {
    if (Array.isArray(value)) return value.map((item, index) => map(item, [...path, index]));
    if (!isRecord(value)) return change({ path, value });
    const fields = Object.entries(value).filter(([, field]) => field !== undefined);
    return Object.fromEntries(fields.map(([key, field]) => [key, map(field!, [...path, key])]));
  };
  return map(root, []) as T;
}

/** `['a', 'b.c', 0]` is `a.b\.c[0]`. */
export function formatPath(path: Path): string {
  return fieldName(path.map((step) => (typeof step === 'number' ? step : step.replace(/[\\.,=[]/g, '\\$&'))));
}

/** The last key of a path, past any index. */
export function lastKeyOf(path: Path): string {
  return path.findLast((step) => typeof step === 'string') ?? '';
}
