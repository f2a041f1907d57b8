import { listAt, recordAt, textAt, toJsonText, valueAt, type Json, type Path } from '../../../model/json.ts';
import { nameOf, originOf, type Manifest } from '../../../model/object.ts';
import { problemAt } from '../../../model/problem.ts';
import { renderFailed, type LoadMessages } from '../../result/result.ts';
import { parseValue } from '../../yaml/documents.ts';
import { withBody } from '../../yaml/manifests.ts';
import { mapTexts } from '../../yaml/transform-values.ts';
import type { ParentStack } from '../source.ts';
import { substitute, SubstitutionError, type Variables } from './envsubst.ts';
import { describeReference, referencedData } from './source-ref.ts';

const SUBSTITUTE = 'kustomize.toolkit.fluxcd.io/substitute';

/** The texts for which go-yaml, which Flux writes its objects with, chooses double quotes, and single quotes. */
const DOUBLE_QUOTED = /[^\n\x20-\x7e\xa0-\ud7ff\ue000-\ufefe\uff00-\ufffd]| \n/;
const SINGLE_QUOTED = /^([ #,[\]{}&*!|>'"%@`]|[-?] |---|\.\.\.)|:( |$)| #| $/;

/** Applies a Kustomization's `postBuild`. An object that Flux would fail on is dropped, and reported in `messages`. */
export async function postBuild(
  manifests: readonly Manifest[],
  owner: Manifest,
  parent: ParentStack,
  messages: LoadMessages,
): Promise<readonly Manifest[]> {
  const settings = valueAt(owner.body, 'spec', 'postBuild');
  if (!settings) return manifests;
  const variables = await variablesOf(owner, parent, messages);
  const hasVariables = variables.values.size > 0 || variables.arePartial;
  if (!hasVariables && textAt(settings, 'substituteStrategy') !== 'Always') return manifests;
  return manifests.flatMap((manifest) => {
    if ([manifest.annotations[SUBSTITUTE], manifest.labels[SUBSTITUTE]].includes('disabled')) return manifest;
    const before = messages.problems.length;
    const body = substituteIn(manifest.body, variables, (path, cause) => {
      const at = originOf({ object: manifest, path });
      messages.problems.push(problemAt(at, `the postBuild of ${nameOf(owner)} fails on ${nameOf(manifest)}: ${cause}`));
    });
    return messages.problems.length > before ? [] : withBody(manifest, body, messages);
  });
}

async function variablesOf(owner: Manifest, parent: ParentStack, messages: LoadMessages): Promise<Variables> {
  const settings = valueAt(owner.body, 'spec', 'postBuild');
  const isStrict = parent.context.options.live !== undefined;
  const entries: [string, Json | undefined][] = [];
  let arePartial = false;
  for (const reference of listAt(settings, 'substituteFrom')) {
    const data = await referencedData(reference, owner, parent);
    entries.push(...Object.entries(data ?? {}));
    if (data) continue;
    arePartial = true;
    const message = `${describeReference(reference)} is encrypted or not in the input, so ${nameOf(owner)} keeps its variables as they are written.`;
    messages.assumed.push({ code: 'unknown-values', message, origin: owner.origin });
  }
  entries.push(...Object.entries(recordAt(settings, 'substitute')));
  const invalid = isStrict && entries.find(([name]) => !/^[A-Za-z_]\w*$/.test(name));
  if (invalid) {
    throw renderFailed(`Flux refuses the variable name ${invalid[0]}; use letters, digits and underscores`);
  }
  const textOf = (value: Json | undefined): string =>
    typeof value === 'string' ? value.replaceAll('\n', '') : toJsonText(value ?? '');
  return { values: new Map(entries.map(([name, value]) => [name, textOf(value)])), arePartial, isStrict };
}

/** Substitutes in every key and text of an object, and calls `fail` for each one that Flux would fail on. */
export function substituteIn(body: Json, variables: Variables, fail: (path: Path, cause: string) => void): Json {
  return mapTexts(body, (text, path, isKey) => {
    try {
      const value = substituteInScalar(text, variables);
      // Keys, names, labels and annotations can only be text.
      return typeof value !== 'string' && (isKey || isTextOfMetadata(path)) ? substitute(text, variables) : value;
    } catch (error) {
      if (!(error instanceof SubstitutionError)) throw error;
      fail(path, error.message);
      return text;
    }
  });
}

function isTextOfMetadata(path: Path): boolean {
  const [grandparent, parent, key] = [path.at(-3), path.at(-2), path.at(-1)];
  if (parent === 'metadata') return key === 'name' || key === 'namespace';
  return grandparent === 'metadata' && (parent === 'labels' || parent === 'annotations');
}

/**
 * Flux writes an object as YAML, substitutes in that, and parses the result. So `${count}` can become a number,
 * while `*.${domain}`, which is written in quotes, stays text.
 */
function substituteInScalar(text: string, variables: Variables): Json {
  if (!/\$[${]/.test(text)) return text;
  const written = asYaml(text);
  if (written === undefined) return chomped(substitute(text, variables), text);
  const result = substitute(written, variables);
  if (result === written) return text;
  const value = valueAt(parseValue(`value: ${result}`), 'value');
  if (value !== undefined) return value;
  if (!variables.isStrict) return substitute(text, variables);
  throw new SubstitutionError("a variable's value makes the YAML invalid; put that value in quotes");
}

/** The text as a YAML scalar, or `undefined` for a literal block, in which no character has a meaning. */
function asYaml(text: string): string | undefined {
  const hasLines = text.includes('\n');
  if (DOUBLE_QUOTED.test(text) || (hasLines && text.endsWith(' '))) return JSON.stringify(text);
  if (hasLines) return undefined;
  return SINGLE_QUOTED.test(text) ? `'${text.replaceAll("'", "''")}'` : text;
}

/** A literal block that ended in one line break, or in none, still does so when its last lines have become empty. */
function chomped(result: string, text: string): string {
  if (text.endsWith('\n\n')) return result;
  let end = result.length;
  while (result[end - 1] === '\n') end--;
  return result.slice(0, end) + (end > 0 && text.endsWith('\n') ? '\n' : '');
}
