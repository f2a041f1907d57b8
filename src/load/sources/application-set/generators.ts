import { posix } from 'node:path';
import { matchesLabelSelector } from '../../../kube/label-selector.ts';
import {
  isRecord,
  listAt,
  recordAt,
  textAt,
  textsAt,
  toJsonText,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../model/json.ts';
import { nameOf, type Manifest } from '../../../model/object.ts';
import { joinConfined, leadsOut } from '../../files/confine.ts';
import { filesUnder, kindOfPath, relativePath } from '../../files/files.ts';
import { matchesAcrossFolders, matchesEachStep, matchesPath } from '../../files/globs.ts';
import { renderGoTemplate } from '../../go-template/evaluate.ts';
import { normalize } from '../../go-template/text-functions.ts';
import { printed } from '../../go-template/values.ts';
import { renderFailed, UnreadSource, type LoadMessages } from '../../result/result.ts';
import { parseValue, readValue } from '../../yaml/documents.ts';
import { mapTexts, overlaid } from '../../yaml/transform-values.ts';
import { LOCAL_CLUSTER } from '../argocd/application.ts';
import { locate } from '../locate-repository.ts';
import type { ParentStack, Repository } from '../source.ts';

export type Parameters = Readonly<JsonObject>;

/** An ApplicationSet's template syntax: Go templates over nested parameters, or `{{key}}` over flat ones. */
interface TemplateSyntax {
  readonly isGo: boolean;
  shape(data: Parameters): Parameters;
  render(text: string, parameters: Parameters): string;
}

export function syntaxOf(spec: Json | undefined): TemplateSyntax {
  if (valueAt(spec, 'goTemplate') !== true) return PLAIN;
  const strict = textsAt(spec, 'goTemplateOptions').includes('missingkey=error');
  return {
    isGo: true,
    shape: (data) => data,
    render: (text, parameters) => renderGoTemplate(text, parameters, strict),
  };
}

const PLAIN: TemplateSyntax = {
  isGo: false,
  shape: flatten,
  render: (text, parameters) =>
    text.replace(/\{\{([^{}]*)\}\}/g, (tag, name: string) => textAt(parameters, name.trim()) ?? tag),
};

function flatten(data: Parameters): Record<string, string> {
  return Object.fromEntries(Object.entries(data).flatMap(([key, value]) => flattened(key, value)));
}

function flattened(key: string, value: Json | undefined): [string, string][] {
  if (!isRecord(value) && !Array.isArray(value)) return [[key, printed(value)]];
  return Object.entries(value).flatMap(([name, field]) => flattened(`${key}.${name}`, field));
}

/** State shared by one ApplicationSet's generators, which record here what they read. */
export interface GeneratorRun {
  readonly owner: Manifest;
  readonly parent: ParentStack;
  readonly syntax: TemplateSyntax;
  readonly files: string[];
  readonly repositories: Repository[];
  readonly messages: LoadMessages;
}

const MOST_APPLICATIONS = 10_000;
const DEEPEST_GENERATOR = 2;

const GENERATORS = new Map(
  Object.entries({ list: fromList, git: fromGit, clusters: fromClusters, matrix: fromMatrix, merge: fromMerge }),
);

export function kindOfGenerator(generator: Json): string {
  return Object.keys(recordAt(generator)).find((key) => key !== 'selector') ?? 'empty';
}

export async function generate(generator: Json, run: GeneratorRun, depth = 0): Promise<Parameters[]> {
  if (depth > DEEPEST_GENERATOR) throw renderFailed('its generators are nested deeper than Argo CD allows');
  const kind = kindOfGenerator(generator);
  const options = recordAt(generator, kind);
  const produce = GENERATORS.get(kind);
  if (!produce) {
    const way = 'check a copy that has a list generator in its place';
    throw new UnreadSource('unsupported-generator', `its ${kind} generator needs a running service; ${way}`);
  }
  const sets = (await produce(options, run, depth + 1)).map((set) =>
    withValues(set, recordAt(options, 'values'), run.syntax),
  );
  const selector = valueAt(generator, 'selector');
  return selector ? sets.filter((set) => matchesLabelSelector(selector, flatten(set))) : sets;
}

function withValues(set: Parameters, values: Parameters, syntax: TemplateSyntax): Parameters {
  if (Object.keys(values).length === 0) return set;
  return { ...set, ...syntax.shape({ values: mapTexts(values, (text) => syntax.render(text, set)) }) };
}

function fromList(options: Json, { syntax }: GeneratorRun): Parameters[] {
  const written = parseValue(textAt(options, 'elementsYaml') ?? '');
  if (written !== null && !Array.isArray(written)) throw renderFailed('its elementsYaml is not a list');
  return [...listAt(options, 'elements'), ...(written ?? [])].filter(isRecord).map((element) => syntax.shape(element));
}

async function fromMatrix(options: Json, run: GeneratorRun, depth: number): Promise<Parameters[]> {
  const { syntax } = run;
  const generators = listAt(options, 'generators');
  if (generators.length !== 2) throw renderFailed('a matrix takes exactly two generators');
  const kind = kindOfGenerator(generators[1]!);
  // `values` are rendered later, when their own generator's parameters are there too.
  const { values, ...rest } = recordAt(generators[1], kind);
  const product: Parameters[] = [];
  for (const outer of await generate(generators[0]!, run, depth)) {
    const second = mapTexts({ ...recordAt(generators[1]), [kind]: rest }, (text) => syntax.render(text, outer));
    for (const inner of await generate(second, run, depth)) {
      const conflict = !syntax.isGo && Object.keys(inner).find((key) => key in outer && outer[key] !== inner[key]);
      if (conflict) throw renderFailed(`both generators of its matrix set ${conflict}`);
      product.push(overlaid(withValues(overlaid(inner, outer), recordAt(values), syntax), outer));
    }
    if (product.length > MOST_APPLICATIONS)
      throw renderFailed(`it generates more than ${MOST_APPLICATIONS} Applications`);
  }
  return product;
}

async function fromMerge(options: Json, run: GeneratorRun, depth: number): Promise<Parameters[]> {
  const [keys, generators] = [textsAt(options, 'mergeKeys'), listAt(options, 'generators')];
  if (keys.length === 0 || generators.length < 2)
    throw renderFailed('a merge takes mergeKeys, and two generators or more');
  const keyOf = (set: Parameters): string =>
    toJsonText(keys.map((key) => valueAt(set, key) ?? valueAt(set, ...key.split('.')) ?? null));
  const layers: Map<string, Parameters>[] = [];
  for (const generator of generators) {
    const sets = await generate(generator, run, depth);
    layers.push(new Map(sets.map((set) => [keyOf(set), set])));
    if (layers.at(-1)!.size < sets.length)
      throw renderFailed(`a generator of its merge gives the same ${keys.join(' and ')} twice`);
  }
  return [...layers[0]!.keys()].map((key) => layers.map((layer) => layer.get(key) ?? {}).reduce(overlaid));
}

const SECRET_TYPE = { 'argocd.argoproj.io/secret-type': 'cluster' };

function fromClusters(options: Json, { owner, parent, syntax, messages }: GeneratorRun): Parameters[] {
  const { clusters = [] } = parent.context.config;
  const selector = valueAt(options, 'selector');
  const selectsAll = Object.values(recordAt(selector)).every((part) => Object.keys(part ?? {}).length === 0);
  const way = 'list them under `clusters` in tideway.yaml';
  if (clusters.length === 0 && !selectsAll)
    throw new UnreadSource('unknown-clusters', `it selects among the clusters that Argo CD knows; ${way}`);
  if (clusters.length === 0) {
    const message = `${nameOf(owner)} is taken to generate for the local cluster alone; if there are others, ${way}.`;
    messages.assumed.push({ code: 'unknown-clusters', message, origin: owner.origin });
  }
  const chosen = clusters
    .map((cluster) => ({ ...cluster, labels: { ...SECRET_TYPE, ...cluster.labels } }))
    .filter(({ labels }) => matchesLabelSelector(selector, labels));
  // The local cluster has no Secret unless it was given one, and so no labels to select it by.
  const local =
    selectsAll && !clusters.some(({ server }) => server === LOCAL_CLUSTER.server)
      ? [{ ...LOCAL_CLUSTER, labels: {}, annotations: {} }]
      : [];
  const sets = [...chosen, ...local].map(({ name, server, labels, annotations = {} }) =>
    syntax.shape({ name, nameNormalized: normalize(name), server, project: '', metadata: { labels, annotations } }),
  );
  return valueAt(options, 'flatList') === true ? [{ clusters: sets }] : sets;
}

async function fromGit(options: Json, run: GeneratorRun): Promise<Parameters[]> {
  const { owner, parent, syntax } = run;
  const wantsFolders = listAt(options, 'directories').length > 0;
  const entries = listAt(options, wantsFolders ? 'directories' : 'files');
  const globs = (excluded: boolean): string[] =>
    entries
      .filter((entry) => (valueAt(entry, 'exclude') === true) === excluded)
      .map((entry) => textAt(entry, 'path') ?? '');
  const [includes, excludes] = [globs(false), globs(true)];
  const address = { url: textAt(options, 'repoURL') ?? '', revision: textAt(options, 'revision') ?? '' };
  const repository = await locate({ ...address, path: fixedPartOf(includes[0] ?? '').split('/')[0]! }, owner, parent);
  run.repositories.push(repository);

  // Files are matched as by `git ls-files`, where `*` crosses slashes.
  const matches = (path: string) => (glob: string) =>
    wantsFolders ? matchesEachStep(glob, path) : matchesPath(glob, path) || matchesAcrossFolders(glob, path);
  const paths = new Set(includes.flatMap((glob) => pathsUnder(repository.path, fixedPartOf(glob), wantsFolders)));
  const chosen = [...paths].filter((path) => includes.some(matches(path)) && !excludes.some(matches(path))).sort();
  const prefix = textAt(options, 'pathParamPrefix');
  const described = (folder: string, file?: string): Parameters => {
    const parameters = pathParameters(folder, file, syntax.isGo);
    return prefix ? syntax.shape({ [prefix]: parameters }) : parameters;
  };
  if (wantsFolders) return chosen.map((folder) => described(folder));
  return chosen.flatMap((name) => {
    const path = joinConfined(repository.path, name);
    parent.context.boundary.checkSettings(path);
    run.files.push(path);
    const value = readValue(path);
    const sets = Array.isArray(value) ? value : [value === null ? {} : value];
    if (!sets.every(isRecord)) throw renderFailed(`${parent.context.show(path)} is not a YAML map, or a list of maps`);
    return sets.map((set) => ({ ...syntax.shape(set), ...described(posix.dirname(name), posix.basename(name)) }));
  });
}

function fixedPartOf(glob: string): string {
  return posix.dirname(glob.replace(/[*?[{].*/s, 'x'));
}

function pathsUnder(repository: string, start: string, wantsFolders: boolean): string[] {
  const folders: string[] = [];
  const top = joinConfined(repository, start);
  const enter = (folder: string): boolean => !leadsOut(repository, folder) && folders.push(folder) > 0;
  const skip = (name: string): boolean => (wantsFolders ? name.startsWith('.') : name === '.git');
  const files = kindOfPath(top) ? filesUnder(top, { enter, skip }) : [];
  return (wantsFolders ? folders : files).map((path) => relativePath(repository, path));
}

function pathParameters(path: string, filename: string | undefined, isGo: boolean): JsonObject {
  const [basename, segments] = [posix.basename(path), path.split('/')];
  const names = {
    basename,
    basenameNormalized: normalize(basename),
    ...(filename && { filename, filenameNormalized: normalize(filename) }),
  };
  if (isGo) return { path: { path, ...names, segments } };
  return {
    path,
    ...Object.fromEntries(Object.entries(names).map(([key, value]) => [`path.${key}`, value])),
    ...Object.fromEntries(segments.map((segment, index) => [`path[${index}]`, segment])),
  };
}
