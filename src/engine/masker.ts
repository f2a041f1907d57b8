import { pushTo } from '../model/collections.ts';
import { isRecord, recordAt, textAt, type JsonObject } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { Prepared } from './prepare/prepared.ts';

export const MASK = '***';
/** Anything shorter would be found all over any text. */
const SHORTEST = 4;
/** Below this, a value counts only as a word of its own. */
const SHORTEST_WITHIN_WORDS = 8;

export type Masker = (text: string) => string;

/** The values of a Secret, decoded. */
export function valuesOf(secret: JsonObject): Map<string, Buffer> {
  const decoded = (field: string, encoding: BufferEncoding): [string, Buffer][] =>
    Object.entries(recordAt(secret, field)).flatMap(([key, value]) =>
      value === undefined || value === null || typeof value === 'object'
        ? []
        : [[key, Buffer.from(String(value), encoding)]],
    );
  return new Map([...decoded('data', 'base64'), ...decoded('stringData', 'utf8')]);
}

/** Hides the Secrets' values wherever they turn up: in a log, in notes, in another object. `names` are no secret. */
export function maskerOf(secrets: readonly JsonObject[], names: ReadonlySet<string> = new Set()): Masker {
  // Under `data`, a value may have been written without its encoding.
  const asWritten = secrets.flatMap((secret) =>
    Object.values(recordAt(secret, 'data')).filter((value) => typeof value === 'string'),
  );
  const forms = new Set([
    ...secrets.flatMap((secret) => [...valuesOf(secret).values()].flatMap(formsOf)),
    ...asWritten,
  ]);
  const byStart = new Map<string, string[]>();
  for (const form of [...forms].sort((a, b) => b.length - a.length)) {
    if (form.length >= SHORTEST && !names.has(form) && !/^(true|false)$/.test(form))
      pushTo(byStart, form.slice(0, SHORTEST), form);
  }
  return (text) => {
    let [masked, copied] = ['', 0];
    for (let at = 0; byStart.size > 0 && at < text.length; at++) {
      const found = byStart.get(text.slice(at, at + SHORTEST))?.find((form) => standsAt(text, form, at));
      if (!found) continue;
      masked += text.slice(copied, at) + MASK;
      copied = at + found.length;
      at = copied - 1;
    }
    return masked + text.slice(copied);
  };
}

/** For a refusal of one object. The server quotes a value of the wrong type in Go's own way, so that part is cut. */
export function withoutSecrets(message: string, { type, body }: KubeObject): string {
  return type === 'Secret' ? maskerOf([body])(message.replace(/, got .*/s, '')) : message;
}

const maskers = new WeakMap<Prepared, Masker>();

/** For the Secrets of a run: as declared, as they were declared before, and as found. */
export function maskerFor(prepared: Prepared): Masker {
  if (!maskers.has(prepared)) maskers.set(prepared, maskerWith(prepared, []));
  return maskers.get(prepared)!;
}

export function maskerWith({ id, revision, ledger, found }: Prepared, more: readonly JsonObject[]): Masker {
  const objects = [...revision.entries, ...(ledger?.revision.entries ?? [])].map(({ object }) => object);
  const secrets = objects
    .filter(({ type }) => type === 'Secret')
    .flatMap(({ body, key }) => [body, found.get(key) ?? {}]);
  return maskerOf([...secrets, ...more], new Set([id.name, id.namespace, ...objects.map(({ name }) => name)]));
}

/** Plain data with every text in it masked. */
export function maskedThroughout<T>(value: T, mask: Masker): T {
  if (typeof value === 'string') return mask(value) as T;
  if (Array.isArray(value)) return value.map((item: unknown) => maskedThroughout(item, mask)) as T;
  if (!isRecord(value) || Object.getPrototypeOf(value) !== Object.prototype) return value;
  const isIdentity = textAt(value, 'kind') !== undefined && textAt(value, 'name') !== undefined;
  if (isIdentity && 'group' in value) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, maskedThroughout(inner, mask)])) as T;
}

/** The end of a log may hold only some lines of a value. */
function formsOf(bytes: Buffer): string[] {
  const text = bytes.toString();
  const lines = text.split('\n').map((line) => line.trim());
  return [
    ...[text.trim(), bytes.toString('base64'), JSON.stringify(text).slice(1, -1), encodeURIComponent(text)],
    ...lines.filter((line) => line.length >= SHORTEST_WITHIN_WORDS),
  ];
}

function standsAt(text: string, form: string, at: number): boolean {
  if (!text.startsWith(form, at)) return false;
  return form.length >= SHORTEST_WITHIN_WORDS || !/[a-z0-9]/i.test(text.charAt(at - 1) + text.charAt(at + form.length));
}
