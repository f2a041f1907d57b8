import { isRecord, listAt, recordAt, valueAt, type Json, type Path } from '../model/json.ts';
import { counterpartOf } from './field-path.ts';
import { parseQuantity } from './quantity.ts';

/** Under these, an empty string is a value. In other fields Kubernetes takes it for "not set". */
const STRING_MAPS: readonly unknown[] = ['data', 'binaryData', 'labels', 'annotations'];
/** The server adds no defaults to these maps, and a further key changes what they select. */
const SELECTORS: readonly unknown[] = ['selector', 'matchLabels', 'nodeSelector'];

/**
 * The paths of the declared values that a live object does not hold. What the server adds does not count, and neither
 * does its own spelling of a quantity, its order of a list or its omission of an empty value.
 *
 * `isOverwritten` tells which values someone else has replaced as a whole. In those, an added item counts too.
 */
export function valuesNotHeld(
  declared: Json | undefined,
  live: Json | undefined,
  path: Path = [],
  isOverwritten: (path: Path) => boolean = () => false,
): Path[] {
  if (declared === undefined || declared === null || declared === live) return [];
  const below = (step: string | number, value: Json | undefined, other: Json | undefined): Path[] =>
    valuesNotHeld(value, other, [...path, step], isOverwritten);
  if (isRecord(declared)) {
    const hasMore = SELECTORS.includes(path.at(-1)) && Object.keys(recordAt(live)).some((key) => !(key in declared));
    if (hasMore && isOverwritten(path)) return [path];
    return Object.keys(declared).flatMap((key) => below(key, declared[key], valueAt(live, key)));
  }
  // The server may put a default in place of a zero, but a value that someone else has written is a change.
  if (declared === 0 && live !== undefined && isOverwritten(path)) return [path];
  if (!Array.isArray(declared)) return isSameScalar(declared, live, path) ? [] : [path];
  const items = listAt(live);
  if (isOverwritten(path))
    return items.length === declared.length
      ? declared.flatMap((item, index) => below(index, item, items[index]))
      : [path];
  return declared.flatMap((item, index) => {
    const missing = below(index, item, counterpartOf(item, index, items));
    return missing.length > 0 && items.some((other) => below(index, item, other).length === 0) ? [] : missing;
  });
}

function isSameScalar(declared: string | number | bigint | boolean, live: Json | undefined, path: Path): boolean {
  if (live === undefined || live === null) return !declared;
  if (typeof live === 'object') return false;
  const isUnset = declared === '' ? !STRING_MAPS.includes(path.at(-2)) : declared === 0 && path.at(-1) !== 'replicas';
  if (isUnset) return true;
  // The server decodes base64, and writes it again without line breaks.
  const [a, b] = [String(declared).replace(/[\r\n]/g, ''), String(live)];
  return (
    a === b ||
    (!STRING_MAPS.includes(path.at(-2)) && parseQuantity(a) !== undefined && parseQuantity(a) === parseQuantity(b))
  );
}
