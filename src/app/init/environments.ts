// Finds the values files with which a chart is deployed, from where they lie and what they set.
import { basename, join } from 'node:path';
import { filesUnder, isInside, readText, realPathOf, relativePath } from '../../load/files/files.ts';
import { readValue } from '../../load/yaml/documents.ts';
import { distinctBy } from '../../model/collections.ts';
import { listAt, recordAt, textAt } from '../../model/json.ts';

export interface Environment {
  readonly name: string;
  readonly values: readonly string[];
}

/** Helm's own convention. The other names are also given to files that are no values of this chart. */
const CONVENTIONAL = /^values[-._](.+)\.ya?ml$/;
const ENVIRONMENT_FOLDER = /(^|\/)(values|envs?|environments?|clusters?|stages?)\//;
const NOT_DEPLOYED = /(^|\/)(ci|templates|crds|charts|tests?|unittests|examples?)\//;
const SHARED = /^(common|global|shared)$/;
const FILLER = /^(values|envs?|environments?|clusters?|stages?|ya?ml)$/;

/** `loose` are the files that lie in no chart and that nothing reads. They count if their path has the chart's name. */
export function environmentsOf(
  chart: string,
  loose: readonly string[],
  top: string,
  isOnlyChart: boolean,
): Environment[] {
  const inside = filesUnder(chart).filter((file) => !NOT_DEPLOYED.test(relativePath(chart, file)));
  const names = [basename(chart), textAt(readValue(join(chart, 'Chart.yaml')), 'name')];
  const outside = loose.filter((file) => {
    const path = relativePath(top, file);
    const namesChart = names.some((name) => name && `-${path.replace(/[/._]/g, '-')}`.includes(`-${name}-`));
    return !NOT_DEPLOYED.test(path) && (isOnlyChart || namesChart);
  });
  const found = [...inside, ...outside].flatMap((file) => {
    const path = relativePath(isInside(chart, file) ? chart : top, file);
    const isValues =
      /\.ya?ml$/.test(path) && (/(^|[-._])values[-._]/.test(basename(path)) || ENVIRONMENT_FOLDER.test(path));
    const isDefaults = /^values\.ya?ml$/.test(path) && isInside(chart, file);
    const words = path.split(/[/.]/).flatMap((step) => (names.includes(step) ? [] : step.split(/[-_]/)));
    const name = CONVENTIONAL.exec(path)?.[1] ?? words.filter((word) => !FILLER.test(word)).join('-');
    return isValues && !isDefaults ? { file, name: name || basename(file) } : [];
  });
  if (found.length === 0) return [];

  const belongs = valuesTestFor(chart);
  const own = distinctBy(found, ({ file }) => realPathOf(file)).filter(({ file }) => belongs(file));
  const shared = own.filter(({ name }) => SHARED.test(name));
  const layered = own.length > shared.length ? shared : [];
  return own
    .filter((one) => !layered.includes(one))
    .map(({ name, file }) => ({ name, values: [...layered.map((one) => one.file), file] }));
}

/** Returns a test for whether a file sets keys that the chart knows, and is not one that the chart reads itself. */
function valuesTestFor(chart: string): (file: string) => boolean {
  const templates = templatesOf(chart);
  const dependencies = listAt(readValue(join(chart, 'Chart.yaml')), 'dependencies');
  const known = new Set([
    'global',
    ...Object.keys(recordAt(readValue(join(chart, 'values.yaml')))),
    ...dependencies.map((dependency) => textAt(dependency, 'alias') ?? textAt(dependency, 'name')),
    ...(templates.match(/(?<=\.Values\.)\w+/g) ?? []),
  ]);
  return (file) => {
    const keys = Object.keys(recordAt(readValue(file)));
    if (keys.includes('sops') || (keys.includes('apiVersion') && keys.includes('kind'))) return false;
    const share = keys.filter((key) => known.has(key)).length / keys.length;
    if (CONVENTIONAL.test(relativePath(chart, file))) return share > 0;
    const stem = /^.+?[-._]values/.exec(basename(file))?.[0] ?? basename(file);
    return share >= 0.5 && !(isInside(chart, file) && templates.includes(stem));
  };
}

export function templatesOf(chart: string): string {
  return filesUnder(join(chart, 'templates'))
    .map((file) => readText(file) ?? '')
    .join('\n');
}
