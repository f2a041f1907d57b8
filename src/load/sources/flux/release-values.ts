import { isDeepStrictEqual } from 'node:util';
import { formatPath } from '../../../kube/value-paths.ts';
import {
  listAt,
  recordAt,
  textAt,
  toJsonText,
  toYamlText,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../model/json.ts';
import { nameOf, type Manifest } from '../../../model/object.ts';
import { trimmed } from '../../go-template/text-functions.ts';
import { parseValues } from '../../render/helm/given-values.ts';
import { assign, parseAssignments, parsePath, type Assignment } from '../../render/helm/set-values.ts';
import { renderFailed, sourceMissing, type LoadMessages } from '../../result/result.ts';
import { overlaid } from '../../yaml/transform-values.ts';
import type { ParentStack } from '../source.ts';
import { describeReference, referencedData } from './source-ref.ts';

/** What one entry of `valuesFrom` gives: a values file, or what its `targetPath` sets. */
type Layer = { readonly values: JsonObject } | { readonly assignments: readonly Assignment[]; readonly name: string };

/** An entry of `valuesFrom`, and the text that it refers to. `name` is for messages. */
interface ValuesSource {
  readonly reference: Json;
  readonly text: string;
  readonly name: string;
}

export interface CombinedValues {
  readonly text: string;
  /** The `--set` pairs that keep the integers of a `targetPath` integers. */
  readonly set: readonly string[];
}

export async function releaseValuesOf(
  owner: Manifest,
  parent: ParentStack,
  messages: LoadMessages,
): Promise<CombinedValues & { readonly secretValues: readonly string[] }> {
  const secretValues: string[] = [];
  const isLive = parent.context.options.live !== undefined;
  const sources: ValuesSource[] = [];
  for (const reference of listAt(owner.body, 'spec', 'valuesFrom')) {
    const key = textAt(reference, 'valuesKey') || 'values.yaml';
    const text = textAt(await referencedData(reference, owner, parent), key);
    const what = describeReference(reference);
    if (text !== undefined && textAt(reference, 'kind') === 'Secret') secretValues.push(text);
    if (text !== undefined) sources.push({ reference, text, name: `the key ${key} of ${what}` });
    else if (valueAt(reference, 'optional') === true) continue;
    else if (isLive) throw sourceMissing(`${what} has no key ${key}; add it, or correct valuesKey`);
    else {
      const message = `${what} is encrypted or not in the input, so ${nameOf(owner)} was rendered without its values.`;
      messages.assumed.push({ code: 'unknown-values', message, origin: owner.origin });
    }
  }
  return { ...combineValues(sources, recordAt(owner.body, 'spec', 'values'), isLive), secretValues };
}

/** With `isLive`, it refuses what Flux would fail on or ignore. */
export function combineValues(sources: readonly ValuesSource[], inline: JsonObject, isLive: boolean): CombinedValues {
  const layers = sources.map((source) => layerOf(source, isLive));
  const values = merge(layers, inline, true);
  const assignments = layers.flatMap((layer) => ('assignments' in layer ? layer.assignments : []));
  if (isLive && assignments.length > 0) refuseAmbiguity(assignments, values, merge(layers, inline, false));
  const set = assignments.flatMap(({ path, value }) => {
    const parts = Array.isArray(value)
      ? value.map((item, index) => ({ path: [...path, index], value: item }))
      : [{ path, value }];
    return parts
      .filter((part) => typeof part.value === 'bigint' && valueAt(values, ...part.path) === part.value)
      .map((part) => `${formatPath(part.path)}=${toJsonText(part.value)}`);
  });
  return { text: toYamlText(values), set };
}

function layerOf({ reference, text, name }: ValuesSource, isLive: boolean): Layer {
  const target = textAt(reference, 'targetPath');
  if (!target) return { values: parseValues(text, name) };
  const path = parsePath(target);
  if (!path) throw renderFailed(`its targetPath ${target} is not a path that Helm can set`);
  const literal = [{ path, value: text }];
  if (valueAt(reference, 'literal') === true) return { assignments: literal, name };
  const isQuoted = /^["']/.test(text) && text.at(-1) === text[0];
  const assignments = parseAssignments(`${target}=${isQuoted ? trimmed(text, `"'`) : text}`, isQuoted);
  if (assignments || !isLive) return { assignments: assignments ?? literal, name };
  throw renderFailed(`Flux reads ${name} as Helm's --set does, and fails; give that entry literal: true`);
}

/**
 * Merges as helm-controller does: the layers in order, and the inline values before each `targetPath` and at the end.
 * So a `targetPath` beats an inline value only where the two trees happen to share the map that holds it, although
 * Flux's manual says that it always does. `targetPathWins` gives the manual's result.
 */
function merge(layers: readonly Layer[], written: JsonObject, targetPathWins: boolean): JsonObject {
  const inline = structuredClone(written);
  let result: JsonObject = {};
  for (const layer of structuredClone(layers)) {
    result = overlaid(result, 'values' in layer ? layer.values : inline);
    if ('values' in layer) continue;
    for (const assignment of layer.assignments) {
      if (!assign(result, assignment))
        throw renderFailed(`the targetPath for ${layer.name} leads through a value of another type`);
      if (targetPathWins && valueAt(inline, ...assignment.path) !== undefined) assign(inline, assignment);
    }
  }
  return overlaid(result, inline);
}

function refuseAmbiguity(assignments: readonly Assignment[], documented: JsonObject, actual: JsonObject): void {
  const lost = assignments.find(
    ({ path }) => !isDeepStrictEqual(valueAt(documented, ...path), valueAt(actual, ...path)),
  );
  if (!lost) return;
  throw renderFailed(
    `both spec.values and a targetPath set ${formatPath(lost.path)}, and Flux would ignore the targetPath; remove one of them`,
  );
}
