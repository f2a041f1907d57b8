// Reads one helmfile as helmfile layers it: document after document, each on top of its bases.
import { dirname } from 'node:path';
import { isRecord, valueAt, type Json, type JsonObject } from '../../../model/json.ts';
import type { Origin } from '../../../model/object.ts';
import { attempt } from '../../../model/problem.ts';
import { awaitReads, LoadMessages } from '../../result/result.ts';
import { overlaid } from '../../yaml/transform-values.ts';
import { invalid, unsupported } from './fault.ts';
import { mergedFields } from './merge-fields.ts';
import { noteOtherFields } from './other-fields.ts';
import { AT, parseLayers, parseStateValues, type EnvironmentEntry, type Layer, type Locator } from './parse-state.ts';
import { Environment as EnvironmentSchema, State as StateSchema, type ValuesEntry } from './schema.ts';
import type { StateFiles, Text } from './state-files.ts';

export const DEFAULT_ENVIRONMENT = 'default';

export interface Environment {
  readonly name: string;
  /** From the top-level `values`. */
  readonly defaults: JsonObject;
  readonly values: JsonObject;
  /** From the entry of `helmfiles` that includes the file. They win over the others. */
  readonly overrides: JsonObject;
  readonly kubeContext?: string;
}

export interface State {
  readonly path: string;
  readonly fields: Layer;
  readonly environment: Environment;
}

export function emptyEnvironment(name: string): Environment {
  return { name, defaults: {}, values: {}, overrides: {} };
}

/** What every template of a helmfile is given. */
export function templateDataOf({ name, defaults, values, overrides, kubeContext = '' }: Environment): JsonObject {
  const own = mergedValues(values, overrides);
  const Values = mergedValues(defaults, own);
  const Environment = { Name: name, Values: own, Defaults: defaults, KubeContext: kubeContext };
  return { Environment, Values, StateValues: Values, Namespace: '' };
}

export async function readState(
  path: string,
  given: Environment,
  files: StateFiles,
  includer?: { folder: string; isLegacy: boolean },
): Promise<State> {
  const whole = files.read(path);
  const isLegacy = !path.endsWith('.gotmpl') && rendersPlainFile(whole, files, includer?.isLegacy);
  // The paths in a base start from the file that includes it.
  const folder = includer?.folder ?? dirname(path);
  let [fields, environment] = [{ [AT]: () => whole.originOf(1) } as Layer, given];
  for (const part of partsOf(whole)) {
    const { text, originOf } =
      path.endsWith('.gotmpl') || isLegacy ? await files.render(part, folder, templateDataOf(environment)) : part;
    const layers = parseLayers(text, originOf, files.messages);
    if (layers.length === 0) continue;
    for (const layer of layers) noteOtherFields(layer, StateSchema, 'The helmfile', files);
    const own = layers.reduce((below, above) => mergedFields(below, above, 'append'));
    if (includer && own.bases?.length) throw invalid(own[AT]('bases'), 'a base cannot have bases of its own');
    const paths = (own.bases ?? []).flatMap((written, index) => files.find(folder, written, own[AT]('bases', index)));
    const bases = await awaitReads(paths.map((base) => readState(base, environment, files, { folder, isLegacy })));
    const layer = [...bases.map((base) => base.fields), own].reduce(onBase);
    environment = await withValuesOf(layer, environment, folder, files);
    fields = mergedFields(fields, layer, 'replace');
  }
  return { path, fields, environment };
}

/** Before version 1, helmfile rendered every file. A check does so for one that makes no sense otherwise. */
function rendersPlainFile({ text, originOf }: Text, { context, messages }: StateFiles, isOfLegacy = false): boolean {
  if (process.env.HELMFILE_RENDER_YAML === 'true' || isOfLegacy) return true;
  if (!context.options.lenient || !text.includes('{{')) return false;
  if (attempt(() => parseLayers(text, originOf, new LoadMessages()))) return false;
  const origin = originOf(1);
  const message = `${origin.file} was read as a template, as under helmfile 0 or with HELMFILE_RENDER_YAML=true.`;
  messages.assumed.push({ code: 'legacy-helmfile', message, origin });
  return true;
}

/** helmfile renders each part with the values that those before it have given. */
function partsOf({ text, originOf }: Text): Text[] {
  let next = 0;
  return text.split('\n---\n').map((part) => {
    const offset = next;
    next += part.split('\n').length + 1;
    return { text: part, originOf: (line) => originOf(line + offset) };
  });
}

/** Unlike documents, bases add to each other's environments. */
function onBase(below: Layer, above: Layer): Layer {
  const environments = Object.entries(above.environments ?? {}).map(([name, own]): [string, EnvironmentEntry] => {
    const former = below.environments?.[name];
    const both = { ...former, ...own };
    const lists = [former?.values ?? [], own.values ?? []];
    return [name, { ...both, values: (both.mergeStrategy === 'fallback' ? lists.reverse() : lists).flat() }];
  });
  return mergedFields(below, { ...above, environments: Object.fromEntries(environments) }, 'append');
}

async function withValuesOf(
  layer: Layer,
  before: Environment,
  folder: string,
  files: StateFiles,
): Promise<Environment> {
  const own = Object.hasOwn(layer.environments ?? {}, before.name) ? layer.environments![before.name] : undefined;
  if (own) noteOtherFields(own, EnvironmentSchema, `The environment ${before.name}`, files);
  const values = own ? await readValues(own, folder, before, files) : {};
  const defaults = await readValues({ values: layer.values, [AT]: layer[AT] }, folder, before, files);
  return {
    ...before,
    defaults: overlaid(before.defaults, defaults),
    values: mergedValues(before.values, values),
    kubeContext: before.kubeContext || own?.kubeContext,
  };
}

interface ValuesList {
  readonly values?: readonly ValuesEntry[];
  readonly missingFileHandler?: string;
  readonly mergeStrategy?: string;
  readonly [AT]: Locator;
}

/** Reads the values of an environment, of a file or of an entry of `helmfiles`. */
export async function readValues(
  list: ValuesList,
  folder: string,
  environment: Environment,
  files: StateFiles,
): Promise<JsonObject> {
  const isFallback = list.mergeStrategy === 'fallback';
  let all: JsonObject = {};
  const add = (values: JsonObject): JsonObject =>
    (all = isFallback ? mergedValues(values, all) : overlaid(all, values));
  const read = async (path: string, origin: Origin): Promise<JsonObject> => {
    if (path.endsWith('.hcl')) throw unsupported(origin, 'Tideway does not read values in HCL');
    const defaults = isFallback ? overlaid(all, environment.defaults) : environment.defaults;
    const data = templateDataOf({ ...environment, defaults });
    const written = files.read(path);
    const { text, originOf } = path.endsWith('.gotmpl') ? await files.render(written, dirname(path), data) : written;
    return parseStateValues(text, originOf);
  };
  for (const [index, entry] of (list.values ?? []).entries()) {
    if (typeof entry !== 'string') {
      add(entry);
      continue;
    }
    const origin = list[AT]('values', index);
    for (const path of files.find(folder, entry, origin, list.missingFileHandler)) add(await read(path, origin));
  }
  return all;
}

/** Between layers, null replaces nothing, and a list with a null in it is merged item by item. */
function mergedValues(below: JsonObject, above: JsonObject): JsonObject {
  const merge = (low: Json | undefined, high: Json | undefined): Json => {
    if (isRecord(low) && isRecord(high)) return mergedValues(low, high);
    if (!Array.isArray(low) || !Array.isArray(high) || !high.includes(null)) return high ?? low ?? null;
    return Array.from({ length: Math.max(low.length, high.length) }, (_, index) => merge(low[index], high[index]));
  };
  const entries = Object.entries(above).map(([key, value]) => [key, merge(valueAt(below, key), value)] as const);
  return { ...below, ...Object.fromEntries(entries) };
}
