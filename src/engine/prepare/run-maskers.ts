import { ApiError } from '../../cluster/port.ts';
import type { Masker } from '../../kube/secrets/mask.ts';
import { maskerOf, notesMaskerOf, sentenceMaskerOf, withoutSecrets } from '../../kube/secrets/maskers.ts';
import { secretValuesOf } from '../../kube/secrets/values.ts';
import { cached } from '../../model/collections.ts';
import type { JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { messageOf } from '../../model/problem.ts';
import type { PreparedRun } from './prepared-run.ts';

export const maskerFor = oncePerRun((prepared) => maskerWith(prepared, []));

export const sentenceMaskerFor = oncePerRun((prepared) => sentenceMaskerOf(secretsOf(prepared), namesOf(prepared)));

export function maskerWith(prepared: PreparedRun, more: readonly JsonObject[]): Masker {
  return maskerOf([...secretsOf(prepared), ...more], namesOf(prepared));
}

/** Masks a run's passwords in a chart's notes, and leaves the commands in them usable. */
export function maskedNotes(prepared: PreparedRun, notes: string): string {
  return notesMaskerOf(secretsOf(prepared).flatMap(secretValuesOf), namesOf(prepared))(notes);
}

/** Returns an error's message with Secret values masked. `about` is the object that was sent. */
export function maskedMessageOf(prepared: PreparedRun, error: unknown, about?: KubeObject): string {
  if (!(error instanceof ApiError)) return sentenceMaskerFor(prepared)(messageOf(error));
  return maskerFor(prepared)(about ? withoutSecrets(error.message, about) : error.message);
}

/** The Secrets of a run: as declared, as they were declared before, as found, and those read to render it. */
function secretsOf(prepared: PreparedRun): JsonObject[] {
  const own = objectsOf(prepared)
    .filter(({ type }) => type === 'Secret')
    .flatMap(({ body, key }) => [body, prepared.found.get(key) ?? {}]);
  // A retry or a teardown renders nothing, so the ledger tells what came from other Secrets.
  const texts = [prepared.revision, prepared.ledger?.revision].flatMap((revision) => revision?.secretTexts ?? []);
  return [...own, ...(prepared.referencedSecrets ?? []), { stringData: Object.fromEntries(texts.entries()) }];
}

function namesOf(prepared: PreparedRun): Set<string> {
  const { name, namespace } = prepared.id;
  return new Set([name, namespace, ...objectsOf(prepared).map((object) => object.name)]);
}

function objectsOf({ revision, ledger }: PreparedRun): KubeObject[] {
  return [...revision.entries, ...(ledger?.revision.entries ?? [])].map(({ object }) => object);
}

function oncePerRun(make: (prepared: PreparedRun) => Masker): (prepared: PreparedRun) => Masker {
  const maskers = new WeakMap<PreparedRun, Masker>();
  return (prepared) => cached(maskers, prepared, () => make(prepared));
}
