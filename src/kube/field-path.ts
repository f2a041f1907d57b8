// Reads and edits an object by a path of keys and positions.
import { isRecord, valueAt, type Json, type JsonObject, type Path } from '../model/json.ts';

/** A path as users write it: `spec.template.cliques[0].name`. */
export function fieldName(path: Path): string {
  return path.map((step, index) => (typeof step === 'number' ? `[${step}]` : index > 0 ? `.${step}` : step)).join('');
}

export function isWithin(path: Path, prefix: Path): boolean {
  return prefix.every((step, index) => path[index] === step);
}

/** Returns a copy without the field at a path. Values off the path are shared. */
export function withoutField<T extends Json | undefined>(value: T, [step, ...rest]: Path): T {
  if (Array.isArray(value)) return value.map((item, index) => (index === step ? withoutField(item, rest) : item)) as T;
  if (!isRecord(value) || step === undefined || !(step in value)) return value;
  const { [step]: inner, ...others }: JsonObject = value;
  return (rest.length === 0 ? others : { ...others, [step]: withoutField(inner, rest) }) as T;
}

/** Returns a copy with a value at a path. It creates missing maps, and replaces a scalar that is in the way. */
export function withField(parent: Json | undefined, [step, ...rest]: Path, value: Json): Json {
  if (step === undefined) return value;
  if (Array.isArray(parent)) return parent.map((item, index) => (index === step ? withField(item, rest, value) : item));
  const fields = isRecord(parent) ? parent : {};
  return { ...fields, [step]: withField(fields[step], rest, value) };
}

/** These fields identify a list item. A mount or a port may also have a name, so its own key comes first. */
const ITEM_KEYS = ['mountPath', 'containerPort', 'port', 'name'];

/** Finds the same item in another version of a list: by its key, or else by its position. */
export function counterpartOf(item: Json, place: number, others: readonly Json[]): Json | undefined {
  const key = ITEM_KEYS.find((field) => ['string', 'number'].includes(typeof valueAt(item, field)));
  if (key === undefined) return others[place];
  const isSame = (other: Json | undefined): boolean => valueAt(other, key) === valueAt(item, key);
  return isSame(others[place]) ? others[place] : others.find(isSame);
}

/** The most characters of a path that a user writes. */
export const LONGEST_PATH = 1000;
