// The Helm values that a Composition gives inline and by `valuesFrom`.
import { bytesIn } from '../../engine/ledger/secret-store.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { leavesOf } from '../../kube/secrets/inner-values.ts';
import { parseValues } from '../../load/render/helm/given-values.ts';
import { combineValues, type CombinedValues } from '../../load/sources/flux/release-values.ts';
import { textAt, type JsonObject } from '../../model/json.ts';
import { attempt } from '../../model/problem.ts';
import { releaseOptionsOf, type Composition } from '../api/types.ts';
import { valuesInputKey } from '../context/inputs.ts';

type Inputs = ReadonlyMap<string, LiveObject>;

/** Merges `valuesFrom` and `values` as a HelmRelease's are merged. */
export function givenValuesOf(composition: Composition, inputs: Inputs): CombinedValues | undefined {
  const { valuesFrom = [], values } = releaseOptionsOf(composition);
  const sources = valuesFrom.flatMap((reference, index) => {
    const { kind, name, valuesKey, optional } = reference;
    const text = textIn(inputs.get(valuesInputKey(index)), kind, valuesKey);
    if (text === undefined && !optional) throw new Error(`${kind} ${name} has no key ${valuesKey}`);
    return text === undefined ? [] : { reference, text, name: `the key ${valuesKey} of ${kind} ${name}` };
  });
  return values || sources.length > 0 ? combineValues(sources, values ?? {}, true) : undefined;
}

/** The texts that `valuesFrom` takes from Secrets. */
export function textsFromSecrets(composition: Composition, inputs: Inputs): string[] {
  return (releaseOptionsOf(composition).valuesFrom ?? []).flatMap(
    ({ kind, valuesKey }, index) =>
      (kind === 'Secret' && textIn(inputs.get(valuesInputKey(index)), kind, valuesKey)) || [],
  );
}

/** A Secret to mask such a text by. Every value in a values file counts, whatever its key. */
export function asSecret(text: string): JsonObject {
  const values = [text, ...leavesOf(attempt(() => parseValues(text, ''))).map(([, value]) => value)];
  return { kind: 'Secret', stringData: Object.fromEntries(values.entries()) };
}

function textIn(object: LiveObject | undefined, kind: string, key: string): string | undefined {
  return kind === 'Secret' ? bytesIn(object, key)?.toString() : textAt(object, 'data', key);
}
