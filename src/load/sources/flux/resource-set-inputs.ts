// The input sets of a ResourceSet, as internal/inputs of controlplaneio-fluxcd/flux-operator combines them.
import { deflateSync } from 'node:zlib';
import { matchesLabelSelector } from '../../../kube/label-selector.ts';
import { compareText, distinct } from '../../../model/collections.ts';
import { listAt, recordAt, textAt, valueAt, type Json, type JsonObject } from '../../../model/json.ts';
import { nameOf, type Manifest } from '../../../model/object.ts';
import type { Omissions } from '../../result/omissions.ts';
import { renderFailed, UnreadSource } from '../../result/result.ts';
import type { ParentStack } from '../source.ts';

const PROVIDER = 'ResourceSetInputProvider';
const MOST_PERMUTATIONS = 10_000;
const REMEDY = 'check a copy that lists its inputs under spec.inputs';

interface ProvidedInputs {
  readonly name: string;
  readonly sets: readonly JsonObject[];
}

/** A provider whose inputs are not known is added to `omissions`, unless every input set depends on it. */
export function inputSetsOf(owner: Manifest, parent: ParentStack, omissions: Omissions): JsonObject[] {
  const spec = valueAt(owner.body, 'spec');
  const namespace = owner.namespace || parent.namespace;
  const permutes = textAt(spec, 'inputStrategy', 'name') === 'Permute';
  const omit = (why: string): [] => {
    const error = new UnreadSource('unsupported-generator', `${why}; ${REMEDY}`);
    if (permutes) throw error;
    omissions.causes.push(error);
    return [];
  };
  const providers = listAt(spec, 'inputsFrom').flatMap((reference) => {
    const found = providersOf(reference, namespace, parent);
    const which = textAt(reference, 'name') ?? 'that it selects';
    return found.length > 0 ? found : omit(`the ${PROVIDER} ${which} is not in the input`);
  });
  const provided = ({ group, version, kind, name }: Manifest, sets: readonly Json[]): ProvidedInputs => {
    const provider = { apiVersion: `${group}/${version}`, kind, name, namespace };
    return { name, sets: sets.map((set) => ({ ...recordAt(set), provider })) };
  };
  const exported = distinct(providers)
    .sort((a, b) => compareText(a.name, b.name))
    .flatMap((provider) => {
      const type = textAt(provider.body, 'spec', 'type');
      if (type !== 'Static') return omit(`its ${nameOf(provider)} of type ${type} needs a running service`);
      // The operator takes this id from the provider's UID, which only the cluster knows.
      return provided(provider, [{ ...recordAt(provider.body, 'spec', 'defaultValues'), id: idOf(provider.name) }]);
    });
  const all = [provided(owner, listAt(spec, 'inputs')), ...exported];
  if (!permutes) return all.flatMap(({ sets }) => sets);
  const keepsEmpty = valueAt(spec, 'inputStrategy', 'includeEmptyProviders') === true;
  return permutations(all.filter(({ sets }) => keepsEmpty || sets.length > 0));
}

function providersOf(reference: Json, namespace: string, parent: ParentStack): Manifest[] {
  const name = textAt(reference, 'name');
  if (name) return [parent.references.find({ kind: PROVIDER, namespace, name }, parent) ?? []].flat();
  return parent.references
    .all({ kind: PROVIDER, namespace }, parent)
    .filter(({ labels }) => matchesLabelSelector(valueAt(reference, 'selector'), labels));
}

/** Each permutation has one input set of each provider, under that provider's name. */
function permutations(providers: readonly ProvidedInputs[]): JsonObject[] {
  if (providers.length === 0) return [];
  if (providers.reduce((count, { sets }) => count * sets.length, 1) > MOST_PERMUTATIONS) {
    throw renderFailed(`its inputs have more than ${MOST_PERMUTATIONS} permutations`);
  }
  let results = [{ inputs: {} as JsonObject, choices: [] as string[] }];
  for (const { name, sets } of providers) {
    const key = (name.match(/[a-z0-9]+/g) ?? []).join('_');
    results = results.flatMap(({ inputs, choices }) =>
      sets.map((set, index) => ({ inputs: { ...inputs, [key]: set }, choices: [...choices, `${key}=${index}`] })),
    );
  }
  return results.map(({ inputs, choices }) => ({ ...inputs, id: idOf(choices.join('/')) }));
}

/** The Adler-32 checksum, with which a zlib stream ends. */
function idOf(text: string): string {
  return String(deflateSync(text).subarray(-4).readUInt32BE());
}
