import { ApiError } from '../cluster/port.ts';
import { readsAsWords } from '../kube/secrets/classify.ts';
import { notesMaskerOf } from '../kube/secrets/mask-notes.ts';
import { maskerOfValues, secretValuesOf, type Masker } from '../kube/secrets/mask.ts';
import { isRecord, textAt, type JsonObject } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { messageOf } from '../model/problem.ts';
import type { Prepared } from './prepare/prepared.ts';

export { MASK, type Masker } from '../kube/secrets/mask.ts';
export { valuesOf } from '../kube/secrets/values.ts';

/** Masks the Secrets' values in text that Tideway did not write: a log, a message, another object. `names` stay. */
export function maskerOf(secrets: readonly JsonObject[], names?: ReadonlySet<string>): Masker {
  return maskerOfValues(secrets.flatMap(secretValuesOf), { names });
}

/**
 * Masks a sentence of Tideway's own, which may quote a field of a manifest. It leaves the values that read as words,
 * such as `ready`, so a message from elsewhere must pass through `maskerOf` before it is put in the sentence.
 */
export function sentenceMaskerOf(secrets: readonly JsonObject[], names?: ReadonlySet<string>): Masker {
  return maskerOfValues(secrets.flatMap(secretValuesOf), { names, spares: readsAsWords });
}

/** For a refusal of one object. The server quotes a value of the wrong type in Go's own way, so that part is cut. */
export function withoutSecrets(message: string, { type, body }: KubeObject): string {
  return type === 'Secret' ? maskerOf([body])(message.replace(/, got .*/s, '')) : message;
}

/** `maskerOf` for the Secrets of a run. */
export const maskerFor = oncePerRun((prepared) => maskerWith(prepared, []));

/** `sentenceMaskerOf` for the Secrets of a run. */
export const sentenceMaskerFor = oncePerRun((prepared) => sentenceMaskerOf(secretsOf(prepared), namesOf(prepared)));

/** `maskerOf` for the Secrets of a run and some more. */
export function maskerWith(prepared: Prepared, more: readonly JsonObject[]): Masker {
  return maskerOf([...secretsOf(prepared), ...more], namesOf(prepared));
}

/** A chart's notes with the passwords of a run masked, and their commands fit to be pasted. */
export function maskedNotes(prepared: Prepared, notes: string): string {
  return notesMaskerOf(secretsOf(prepared).flatMap(secretValuesOf), namesOf(prepared))(notes);
}

/** The message of an error, masked as the server's words or as Tideway's. `about` is the object that was sent. */
export function maskedMessageOf(prepared: Prepared, error: unknown, about?: KubeObject): string {
  if (!(error instanceof ApiError)) return sentenceMaskerFor(prepared)(messageOf(error));
  return maskerFor(prepared)(about ? withoutSecrets(error.message, about) : error.message);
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

/** The Secrets of a run: as declared, as they were declared before, as found, and those read to render it. */
function secretsOf(prepared: Prepared): JsonObject[] {
  const own = objectsOf(prepared)
    .filter(({ type }) => type === 'Secret')
    .flatMap(({ body, key }) => [body, prepared.found.get(key) ?? {}]);
  return [...own, ...(prepared.referencedSecrets ?? [])];
}

function namesOf(prepared: Prepared): Set<string> {
  const { name, namespace } = prepared.id;
  return new Set([name, namespace, ...objectsOf(prepared).map((object) => object.name)]);
}

function objectsOf({ revision, ledger }: Prepared): KubeObject[] {
  return [...revision.entries, ...(ledger?.revision.entries ?? [])].map(({ object }) => object);
}

function oncePerRun(make: (prepared: Prepared) => Masker): (prepared: Prepared) => Masker {
  const maskers = new WeakMap<Prepared, Masker>();
  return (prepared) => {
    if (!maskers.has(prepared)) maskers.set(prepared, make(prepared));
    return maskers.get(prepared)!;
  };
}
