import { valueAt, type Json } from './json.ts';

/** What tells the items of Kubernetes' lists apart. A mount or a port may have a name too, so theirs come first. */
const ITEM_KEYS = ['mountPath', 'containerPort', 'port', 'name'];

/** The same item in another version of a list: the one with its key, or else the one in its place. */
export function counterpartOf(item: Json, place: number, others: readonly Json[]): Json | undefined {
  const key = ITEM_KEYS.find((field) => ['string', 'number'].includes(typeof valueAt(item, field)));
  if (key === undefined) return others[place];
  const isSame = (other: Json | undefined): boolean => valueAt(other, key) === valueAt(item, key);
  return isSame(others[place]) ? others[place] : others.find(isSame);
}
