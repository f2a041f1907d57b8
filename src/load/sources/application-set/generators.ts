import { matchesLabelSelector } from '../../../kube/label-selector.ts';
import { isRecord, listAt, recordAt, textAt, textsAt, toJsonText, valueAt, type Json } from '../../../model/json.ts';
import { nameOf } from '../../../model/object.ts';
import { normalize } from '../../go-template/text-functions.ts';
import { renderFailed, UnreadSource } from '../../result/errors.ts';
import { parseValue } from '../../yaml/documents.ts';
import { mapTexts, overlaid } from '../../yaml/transform-values.ts';
import { LOCAL_CLUSTER } from '../argocd/application.ts';
import { fromGit } from './git-generator.ts';
import { flatten, type GeneratorRun, type Parameters, type TemplateSyntax } from './parameters.ts';

const MOST_APPLICATIONS = 10_000;
const DEEPEST_GENERATOR = 2;

export function kindOfGenerator(generator: Json): string {
  return Object.keys(recordAt(generator)).find((key) => key !== 'selector') ?? 'empty';
}

export async function generate(generator: Json, run: GeneratorRun, depth = 0): Promise<Parameters[]> {
  if (depth > DEEPEST_GENERATOR) throw renderFailed('its generators are nested deeper than Argo CD allows');
  const kind = kindOfGenerator(generator);
  const options = recordAt(generator, kind);
  const sets = (await runGenerator(kind, options, run, depth)).map((set) =>
    withValues(set, recordAt(options, 'values'), run.syntax),
  );
  const selector = valueAt(generator, 'selector');
  return selector ? sets.filter((set) => matchesLabelSelector(selector, flatten(set))) : sets;
}

async function runGenerator(kind: string, options: Json, run: GeneratorRun, depth: number): Promise<Parameters[]> {
  switch (kind) {
    case 'list':
      return fromList(options, run.syntax);
    case 'git':
      return fromGit(options, run);
    case 'clusters':
      return fromClusters(options, run);
    case 'matrix':
      return fromMatrix(listAt(options, 'generators'), run, depth + 1);
    case 'merge':
      return fromMerge(options, run, depth + 1);
    default:
      throw new UnreadSource(
        'unsupported-generator',
        `its ${kind} generator needs a running service; check a copy that has a list generator in its place`,
      );
  }
}

function withValues(set: Parameters, values: Parameters, syntax: TemplateSyntax): Parameters {
  if (Object.keys(values).length === 0) return set;
  return { ...set, ...syntax.shape({ values: mapTexts(values, (text) => syntax.render(text, set)) }) };
}

function fromList(options: Json, syntax: TemplateSyntax): Parameters[] {
  const written = parseValue(textAt(options, 'elementsYaml') ?? '');
  if (written !== null && !Array.isArray(written)) throw renderFailed('its elementsYaml is not a list');
  return [...listAt(options, 'elements'), ...(written ?? [])].filter(isRecord).map((element) => syntax.shape(element));
}

async function fromMatrix(generators: readonly Json[], run: GeneratorRun, depth: number): Promise<Parameters[]> {
  const { syntax } = run;
  if (generators.length !== 2) throw renderFailed('a matrix takes exactly two generators');
  const kind = kindOfGenerator(generators[1]!);
  // `values` are rendered later, when their own generator's parameters are there too.
  const { values, ...rest } = recordAt(generators[1], kind);
  const product: Parameters[] = [];
  for (const outer of await generate(generators[0]!, run, depth)) {
    const second = mapTexts({ ...recordAt(generators[1]), [kind]: rest }, (text) => syntax.render(text, outer));
    for (const inner of await generate(second, run, depth)) {
      const conflict = syntax.isGo
        ? undefined
        : Object.keys(inner).find((key) => key in outer && outer[key] !== inner[key]);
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
