// Parses one document of a helmfile, and remembers where each of its parts is written.
import { boolCoreTag, FAILSAFE_SCHEMA, mergeTag, nullCoreTag, type Schema } from 'js-yaml';
import * as v from 'valibot';
import { KUBECTL_SCHEMA } from '../../../kube/yaml-scalars.ts';
import { isRecord, valueAt, type Json, type JsonObject, type Path } from '../../../model/json.ts';
import type { Origin } from '../../../model/object.ts';
import { LoadMessages } from '../../result/result.ts';
import { parseDocuments, type Document } from '../../yaml/documents.ts';
import { describeIssue, pathOfIssue } from '../../yaml/schema-issues.ts';
import { invalid } from './fault.ts';
import { State, type StateFields } from './schema.ts';

/** In a field that holds text, helmfile keeps a scalar as it is written: `version: 1.10` is not 1.1. */
const AS_TEXT = FAILSAFE_SCHEMA.withTags(nullCoreTag, mergeTag);
/** In values, helmfile takes `yes` and `on` for text, where Helm and kubectl do not. */
const AS_VALUES = KUBECTL_SCHEMA.withTags(boolCoreTag);

/** Gives the origin of a line of a text, which may have been rendered from a template. */
export type LineMap = (line: number) => Origin;

/** Finds where a field is written, below some part of a helmfile. */
export type Locator = (...path: Path) => Origin;

/** A symbol, so that it follows its part through every copy and merge, and stays out of JSON. */
export const AT = Symbol('where it is written');
export type Located<Fields> = Fields & { readonly [AT]: Locator };

type Entry<Key extends keyof StateFields> = Located<
  NonNullable<StateFields[Key]> extends (infer Item)[] ? Item : never
>;
type Named<Key extends 'environments' | 'templates'> = Located<NonNullable<StateFields[Key]>[string]>;

export type ReleaseEntry = Entry<'releases'>;
export type NestedEntry = Entry<'helmfiles'>;
export type RepositoryEntry = Entry<'repositories'>;
export type EnvironmentEntry = Named<'environments'>;

type Parts = {
  releases?: ReleaseEntry[];
  helmfiles?: NestedEntry[];
  repositories?: RepositoryEntry[];
  environments?: Record<string, EnvironmentEntry>;
  templates?: Record<string, ReleaseEntry>;
  helmDefaults?: Located<NonNullable<StateFields['helmDefaults']>>;
};
export type Layer = Located<Omit<StateFields, keyof Parts> & Parts>;

export function parseLayers(text: string, originOf: LineMap, messages: LoadMessages): Layer[] {
  const typed = documentsOf(text, AS_VALUES, originOf, messages);
  return documentsOf(text, AS_TEXT, originOf).map(({ value, lineOf }, index) => {
    const at: Locator = (...path) => originOf(lineOf(path));
    const result = v.safeParse(State, withValues(value, typed[index]!.value), { abortEarly: true });
    if (result.success) return withLocators(result.output, at);
    const [issue] = result.issues;
    // An action that is not in quotes reads as a map.
    const isTemplate = isRecord(issue.input) && text.includes('{{');
    const hint = isTemplate ? '; a template needs quotes, or a file whose name ends in .gotmpl' : '';
    throw invalid(at(...pathOfIssue(issue)), describeIssue(issue) + hint);
  });
}

/** Parses a file of an environment's values. */
export function parseStateValues(text: string, originOf: LineMap): JsonObject {
  const [{ value } = { value: {} }] = documentsOf(text, AS_VALUES, originOf);
  if (!isRecord(value)) throw invalid(originOf(1), 'expected a map of values');
  return value;
}

function documentsOf(text: string, schema: Schema, originOf: LineMap, messages?: LoadMessages): Document[] {
  const own = new LoadMessages();
  const documents = parseDocuments(text, '', own, false, schema);
  const [problem] = own.problems;
  if (problem) throw invalid(originOf(problem.line ?? 1), problem.message);
  messages?.assumed.push(...own.assumed.map((note) => ({ ...note, origin: originOf(note.origin!.line) })));
  return documents;
}

/** Takes the values from the typed reading and the rest from the one as text, and drops fields that are null. */
function withValues(written: Json, typed: Json | undefined, parent?: string): Json {
  if (Array.isArray(written)) return written.map((item, index) => withValues(item, valueAt(typed, index), parent));
  if (!isRecord(written)) return written;
  const holdsValues = !/^(set(String|Template)?|(commonL|l)abels|environments|templates)$/.test(parent ?? '');
  return Object.fromEntries(
    Object.entries(written).flatMap(([key, value = null]): [string, Json | undefined][] => {
      if (value === null) return parent === 'environments' ? [[key, {}]] : [];
      const isValues = holdsValues && (key === 'values' || key === 'valuesTemplate');
      return [[key, isValues ? valueAt(typed, key) : withValues(value, valueAt(typed, key), key)]];
    }),
  );
}

function withLocators(state: StateFields, at: Locator): Layer {
  const mark = (part: object, ...path: Path): void =>
    void Object.assign(part, { [AT]: (...rest: Path) => at(...path, ...rest) });
  mark(state);
  if (state.helmDefaults) mark(state.helmDefaults, 'helmDefaults');
  for (const key of ['releases', 'helmfiles', 'repositories'] as const)
    state[key]?.forEach((entry, index) => mark(entry, key, index));
  for (const key of ['environments', 'templates'] as const)
    for (const [name, entry] of Object.entries<object>(state[key] ?? {})) mark(entry, key, name);
  return state as Layer;
}
