// Works out one release of a file: what it inherits, and the templates in its fields.
import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { dump } from 'js-yaml';
import * as v from 'valibot';
import { toJsonText, valueAt, type JsonObject } from '../../../model/json.ts';
import { didYouMean } from '../../../model/spelling.ts';
import { invalid } from './fault.ts';
import { mergedFields } from './merge-fields.ts';
import { AT, parseStateValues, type Locator, type ReleaseEntry } from './parse-state.ts';
import { templateDataOf, type State } from './read-state.ts';
import { Flag, type Assignment, type ValuesEntry } from './schema.ts';
import type { StateFiles } from './state-files.ts';

/** As often as helmfile renders fields that refer to each other. */
const MOST_PASSES = 6;

export type Release = ReleaseEntry & { readonly name: string; readonly chart: string };

export async function resolveRelease(written: ReleaseEntry, state: State, files: StateFiles): Promise<Release> {
  const { defaultInherit = [], helmDefaults, commonLabels, namespace, kubeContext } = state.fields;
  const defaults = defaultInherit.filter((name) => !written.inherit?.some(({ template }) => template === name));
  const inherit = [...defaults.map((template) => ({ template })), ...(written.inherit ?? [])];
  const inherited = withInherited({ ...written, inherit }, state, []);
  const source = {
    ...inherited,
    kubeContext: inherited.kubeContext || helmDefaults?.kubeContext,
    labels: { ...inherited.labels, ...commonLabels },
  };
  let release: ReleaseEntry = source;
  for (let pass = 1, former; !isDeepStrictEqual(former, factsOf(release)); pass++) {
    if (pass > MOST_PASSES)
      throw invalid(written[AT](), 'the templates of this release refer to each other in a cycle');
    former = factsOf(release);
    release = await rendered(source, releaseDataOf(release, state), dirname(state.path), files);
  }
  const { name, chart } = release;
  if (!name || !chart) throw invalid(written[AT](), `this release has no ${name ? 'chart' : 'name'}`);
  return {
    ...release,
    name,
    chart,
    namespace: namespace || release.namespace,
    kubeContext: kubeContext || release.kubeContext,
  };
}

function factsOf({ name, namespace, chart, version, kubeContext, labels }: ReleaseEntry): JsonObject {
  const texts = { Name: name, Namespace: namespace, Chart: chart, ChartVersion: version, KubeContext: kubeContext };
  return {
    ...Object.fromEntries(Object.entries(texts).map(([key, text]) => [key, text ?? ''])),
    Labels: { ...labels },
  };
}

/** What the templates in a release's fields and values files are given. */
export function releaseDataOf(release: ReleaseEntry, { environment, fields }: State): JsonObject {
  const overrides = { Namespace: fields.namespace ?? '', KubeContext: fields.kubeContext ?? '', Chart: '' };
  return { ...templateDataOf(environment), ...overrides, Release: factsOf(release) };
}

function withInherited(release: ReleaseEntry, state: State, chain: readonly string[]): ReleaseEntry {
  const templates = new Map(Object.entries(state.fields.templates ?? {}));
  const parents = (release.inherit ?? []).flatMap(({ template: name, except = [] }) => {
    if (!name) return [];
    const [template, origin] = [templates.get(name), (): ReturnType<Locator> => release[AT]('inherit')];
    if (!template) throw invalid(origin(), `there is no template ${name}${didYouMean(name, [...templates.keys()])}`);
    if (chain.includes(name)) throw invalid(origin(), `templates inherit in a cycle: ${[...chain, name].join(', ')}`);
    const parent: ReleaseEntry & Record<string, unknown> = { ...withInherited(template, state, [...chain, name]) };
    for (const key of except) delete parent[key];
    return parent;
  });
  return [...parents, release].reduce(joined);
}

function joined(first: ReleaseEntry, second: ReleaseEntry): ReleaseEntry {
  const at: Locator = (...path) => {
    const [key = '', index, ...rest] = path;
    const [earlier, later] = [first, second].map((part) => valueAt(part as object as JsonObject, key));
    if (!Array.isArray(earlier) || typeof index !== 'number')
      return (earlier !== undefined && later === undefined ? first : second)[AT](...path);
    return index < earlier.length ? first[AT](...path) : second[AT](key, index - earlier.length, ...rest);
  };
  return { ...mergedFields(first, second, 'append'), [AT]: at };
}

async function rendered(
  release: ReleaseEntry,
  data: JsonObject,
  folder: string,
  files: StateFiles,
): Promise<ReleaseEntry> {
  const at = release[AT];
  const render = (text: string, key: string): Promise<string> =>
    files.templates.render({ text, folder, data, originOf: () => at(key) });
  const field = async (key: 'name' | 'chart' | 'namespace' | 'version'): Promise<string> =>
    (await render(release[key] ?? '', key)).trim();
  const each = <Item, Result>(
    items: readonly Item[] = [],
    change: (item: Item) => Promise<Result>,
  ): Promise<Result[]> => Promise.all(items.map(change));
  const flag = async (key: 'installedTemplate' | 'waitTemplate'): Promise<boolean | undefined> => {
    if (release[key] === undefined) return undefined;
    const result = v.safeParse(Flag, (await render(release[key], key)).trim() || 'false');
    if (!result.success) throw invalid(at(key), `${key}: expected true or false`);
    return result.output;
  };
  const templatedValues = async (entry: ValuesEntry): Promise<ValuesEntry> => {
    if (typeof entry === 'string') return render(entry, 'valuesTemplate');
    if (!toJsonText(entry).includes('{{')) return entry;
    return parseStateValues(await render(dump(entry, { lineWidth: -1 }), 'valuesTemplate'), () => at('valuesTemplate'));
  };
  const assignment = async ({ name, value = '', file = '', values }: Assignment): Promise<Assignment> => {
    const texts = await each([name, value, file, ...(values ?? [])], (text) => render(text, 'setTemplate'));
    return { name: texts[0]!, value: texts[1], file: texts[2], values: texts.slice(3) };
  };
  const [name, chart, namespace, version, installed, wait, needs, labels, first, values, set] = await Promise.all([
    field('name'),
    field('chart'),
    field('namespace'),
    field('version'),
    flag('installedTemplate'),
    flag('waitTemplate'),
    each(release.needs, (need) => render(need, 'needs')),
    each(Object.entries(release.labels ?? {}), async ([key, text]) => [key, await render(text, 'labels')] as const),
    each(release.valuesTemplate, templatedValues),
    each(release.values, async (entry) => (typeof entry === 'string' ? render(entry, 'values') : entry)),
    each(release.setTemplate, assignment),
  ]);
  const locate: Locator = (...path) => {
    const [key, index] = path;
    if (key !== 'values' || typeof index !== 'number') return at(...path);
    return index < first.length ? at('valuesTemplate', index) : at('values', index - first.length);
  };
  return {
    ...release,
    name,
    chart,
    namespace,
    version,
    needs,
    labels: Object.fromEntries(labels),
    installed: installed ?? release.installed,
    wait: wait ?? release.wait,
    values: [...first, ...values],
    set: [...set, ...(release.set ?? [])],
    [AT]: locate,
  };
}
