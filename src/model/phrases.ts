import { groupBy } from './collections.ts';
import type { Identity } from './object.ts';

/** `a, b and c` */
export function listed(items: readonly string[], conjunction = 'and'): string {
  return items.length < 2 ? items.join('') : `${items.slice(0, -1).join(', ')} ${conjunction} ${items.at(-1)}`;
}

/** `a, b, c and 2 more`. A single item past `most` is named, since that is no longer than to count it. */
export function listedUpTo(items: readonly string[], most: number): string {
  return listed(items.length > most + 1 ? [...items.slice(0, most), `${items.length - most} more`] : items);
}

export function pluralOfKind(kind: string): string {
  return /[^aeiou]y$/.test(kind)
    ? `${kind.slice(0, -1)}ies`
    : /(ss|[^e]s|x|ch)$/.test(kind)
      ? `${kind}es`
      : kind.replace(/s?$/, 's');
}

/** `Applications mongo and sls, and Job migrate`. Past `most` objects, the rest are counted. */
export function namesOf(objects: readonly Identity[], most = 6, withKinds = true): string {
  const shown = objects.length > most + 1 ? objects.slice(0, most) : objects;
  const isAmbiguous = new Set(shown.map(({ kind, name }) => `${kind} ${name}`)).size < shown.length;
  const kinds = [...groupBy(shown, ({ kind }) => kind)].map(([kind, members]) => {
    const names = members.map(({ namespace, name }) => (isAmbiguous && namespace ? `${namespace}/${name}` : name));
    return withKinds ? `${names.length > 1 ? pluralOfKind(kind) : kind} ${listed(names)}` : listed(names);
  });
  const rest = objects.length - shown.length;
  const parts = rest > 0 ? [...kinds, `${rest} more`] : kinds;
  return parts.length > 1 && kinds.length < shown.length
    ? `${parts.slice(0, -1).join(', ')}, and ${parts.at(-1)}`
    : listed(parts);
}

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  // toLocaleString would first load the locale data, which takes longer than a small check.
  return `${String(count).replace(/\B(?=(\d{3})+$)/g, ',')} ${count === 1 ? noun : plural}`;
}

/** The first `most` characters, with an ellipsis if there were more. */
export function shortened(text: string, most: number): string {
  return text.length > most ? `${text.slice(0, most)}…` : text;
}
