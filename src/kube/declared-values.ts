import { isRecord, listAt, valueAt, type Json, type Path } from '../model/json.ts';
import { counterpartOf } from './field-path.ts';
import { parseQuantity } from './quantity.ts';

/** Under these, an empty string is a value. In other fields Kubernetes takes it for "not set". */
const STRING_MAPS: readonly unknown[] = ['data', 'binaryData', 'labels', 'annotations'];

/**
 * The paths of the declared values that a live object does not hold. What the server adds does not count, and neither
 * does its own spelling of a quantity, its order of a list or its omission of an empty value.
 */
export function valuesNotHeld(declared: Json | undefined, live: Json | undefined, path: Path = []): Path[] {
  if (declared === undefined || declared === null || declared === live) return [];
  if (isRecord(declared)) {
    return Object.keys(declared).flatMap((key) => valuesNotHeld(declared[key], valueAt(live, key), [...path, key]));
  }
  if (!Array.isArray(declared)) return isSameScalar(declared, live, path) ? [] : [path];
  const items = listAt(live);
  return declared.flatMap((item, index) => {
    const missing = valuesNotHeld(item, counterpartOf(item, index, items), [...path, index]);
    return missing.length > 0 && items.some((other) => valuesNotHeld(item, other).length === 0) ? [] : missing;
  });
}

function isSameScalar(declared: string | number | bigint | boolean, live: Json | undefined, path: Path): boolean {
  if (live === undefined || live === null) return !declared;
  if (typeof live === 'object') return false;
  const isUnset = declared === '' ? !STRING_MAPS.includes(path.at(-2)) : declared === 0 && path.at(-1) !== 'replicas';
  if (isUnset) return true;
  // The server decodes base64, and writes it again without line breaks.
  const [a, b] = [String(declared).replace(/[\r\n]/g, ''), String(live)];
  return a === b || (parseQuantity(a) !== undefined && parseQuantity(a) === parseQuantity(b));
}
