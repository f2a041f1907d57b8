export function pushTo<K, V>(map: Map<K, V[]>, key: K, value: V): void {
  const values = map.get(key);
  if (values) values.push(value);
  else map.set(key, [value]);
}

export function groupBy<K, V>(values: Iterable<V>, keyOf: (value: V) => K): Map<K, V[]> {
  const groups = new Map<K, V[]>();
  for (const value of values) pushTo(groups, keyOf(value), value);
  return groups;
}

export function cached<K, V>(
  map: Pick<Map<K, V>, 'has' | 'get'> & { set(key: K, value: V): unknown },
  key: K,
  compute: () => V,
): V {
  const known = map.get(key);
  if (known !== undefined || map.has(key)) return known as V;
  const value = compute();
  map.set(key, value);
  return value;
}

export function distinct<V>(values: Iterable<V>): V[] {
  return [...new Set(values)];
}

/** Keeps the first value of each key. */
export function distinctBy<V>(values: Iterable<V>, keyOf: (value: V) => unknown): V[] {
  return [...groupBy(values, keyOf).values()].map(([first]) => first!);
}

/** Orders by code unit, as Go does; `localeCompare` would differ from machine to machine. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** The numbers from 0 to `size` - 1. */
export function range(size: number): number[] {
  return Array.from({ length: size }, (_, index) => index);
}

/** The `starts`, and all that `next` leads to from them in any number of steps. */
export function reachableFrom<V>(starts: Iterable<V>, next: (value: V) => Iterable<V>): Set<V> {
  const reached = new Set(starts);
  // A Set's iterator also visits what is added meanwhile.
  for (const value of reached) for (const other of next(value)) reached.add(other);
  return reached;
}
