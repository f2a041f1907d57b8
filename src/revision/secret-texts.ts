import { secretTextsIn } from '../kube/secrets/mask.ts';
import { secretValuesOf } from '../kube/secrets/values.ts';
import { leavesOf } from '../kube/secrets/inner-values.ts';
import type { JsonObject } from '../model/json.ts';
import { declaredIn } from './entry.ts';
import type { Desired } from './revision.ts';

/**
 * Notes what a revision has taken from the Secrets that were read to render it, so that it is still masked once they
 * have changed. No more of those Secrets reaches the ledger than the revision holds anyway.
 */
export function withSecretTexts(desired: Desired, read: readonly JsonObject[]): Desired {
  if (read.length === 0) return desired;
  const objects = declaredIn(desired.entries);
  const contents = [
    ...objects.filter(({ type }) => type !== 'Secret').map(({ body }) => body),
    ...(desired.releases ?? []).flatMap(({ values, notes }) => [values?.tree, notes]),
  ];
  const texts = contents.flatMap((content) => leavesOf(content).map(([, text]) => text));
  const names = new Set(objects.flatMap(({ name, home }) => [name, home]));
  // The revision's own Secrets are in the ledger whole.
  const own = objects.filter(({ type }) => type === 'Secret').flatMap(({ body }) => secretValuesOf(body));
  const known = new Set(own.map(({ bytes }) => bytes.toString('latin1')));
  const foreign = read.flatMap(secretValuesOf).filter(({ bytes }) => !known.has(bytes.toString('latin1')));
  return { ...desired, secretTexts: secretTextsIn(texts, foreign, { names }) };
}
