// Masks the values, manifests and notes of a stored revision.
import { isCredentialKey } from '../kube/secrets/classify.ts';
import { leavesOf } from '../kube/secrets/inner-values.ts';
import { MASKED_VALUE, maskerOfValues, type Masker } from '../kube/secrets/mask.ts';
import { notesMaskerOf } from '../kube/secrets/maskers.ts';
import { asSecretValue, secretValuesOf, type SecretValue } from '../kube/secrets/values.ts';
import { formatPath, lastKeyOf, mapLeaves, type Leaf } from '../kube/value-paths.ts';
import type { UserValues } from '../model/chart-release.ts';
import { textAt, valueAt, type JsonObject } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { StackId } from '../model/stack.ts';
import type { Revision } from '../revision/revision.ts';
import { maskedSecret } from './diff.ts';

/** A shorter value is secret only if it is the whole of a Secret's value. */
const SHORTEST_PART = 4;

export class RevisionMasker {
  readonly #revision: Revision;
  readonly #names: ReadonlySet<string>;
  /** The values of the revision's Secrets, and what it took from others. */
  readonly #secrets: readonly SecretValue[];
  readonly #mask: Masker;

  constructor({ name, namespace }: StackId, revision: Revision) {
    const objects = revision.entries.map(({ object }) => object);
    this.#revision = revision;
    this.#names = new Set([name, namespace, ...objects.map((object) => object.name)]);
    this.#secrets = [
      ...objects.filter(({ type }) => type === 'Secret').flatMap(({ body }) => secretValuesOf(body)),
      ...(revision.secretTexts ?? []).map((text) => asSecretValue(['', text])),
    ];
    this.#mask = maskerOfValues(this.#secrets, { names: this.#names });
  }

  /** Each value is shown whole or not at all, so that a mask is recognised if it is given back. */
  values({ tree, secrets }: UserValues): { readonly shown: JsonObject; readonly masked: number } {
    const recorded = new Set(secrets.map(formatPath));
    const texts = this.#secrets.map(({ bytes }) => bytes.toString().trim());
    const isSecret = ({ path, value }: Leaf): boolean => {
      const text = String(value).trim();
      if (value === null || typeof value === 'boolean' || text === '') return false;
      const key = (path.at(-1) === 'value' && textAt(tree, ...path.slice(0, -1), 'name')) || lastKeyOf(path);
      if (recorded.has(formatPath(path)) || (key !== 'key' && isCredentialKey(key))) return true;
      const isPart = text.length >= SHORTEST_PART && !this.#names.has(text);
      return texts.some((secret) => (isPart ? secret.includes(text) : secret === text)) || this.#mask(text) !== text;
    };
    let masked = 0;
    const shown = mapLeaves(tree, (leaf) => (isSecret(leaf) && ++masked ? MASKED_VALUE : leaf.value));
    return { shown, masked };
  }

  manifest({ type, body }: KubeObject): JsonObject {
    if (type === 'Secret') return maskedSecret(body, undefined, '', this.#mask);
    return mapLeaves(body, ({ value }) => (typeof value === 'string' ? this.#mask(value) : value));
  }

  /** A password that reaches its Secret only as a hash may still be in the notes. */
  notes(notes: string): string {
    const given = (this.#revision.releases ?? []).flatMap(({ values }) =>
      (values?.secrets ?? []).flatMap((path) => leavesOf(valueAt(values!.tree, ...path), lastKeyOf(path))),
    );
    return notesMaskerOf([...this.#secrets, ...given.map(asSecretValue)], this.#names)(notes);
  }
}
