import { dirname, join, resolve } from 'node:path';
import { listAt, textAt, type Json } from '../../../model/json.ts';
import type { LoadContext } from '../../context/load-context.ts';
import type { Folder } from '../../files/confine.ts';
import { CHART_FILE } from '../../files/detect-renderer.ts';
import { filesUnder, kindOfPath, relativePath } from '../../files/files.ts';
import type { RemoteChart } from '../../remote/remote.ts';
import { awaitReads, InvalidSource, renderFailed, sourceMissing, UnreadSource } from '../../result/result.ts';
import { parseSharedValue } from '../../yaml/documents.ts';
import type { Sandbox } from '../sandbox.ts';
import type { MissingDependencies } from './missing-dependencies.ts';

const DEEPEST_DEPENDENCY = 10;

export interface CopiedChart {
  readonly at: string;
  /** Its unpacked sub-charts, by the names and aliases that `# Source:` comments use. */
  readonly subcharts: ReadonlyMap<string, CopiedChart>;
}

/** Copies a chart into a sandbox, with the dependencies that `helm dependency build` would add. */
export async function copyChart(
  sandbox: Sandbox,
  at: string,
  chart: Folder,
  context: LoadContext,
  absent: MissingDependencies,
): Promise<CopiedChart> {
  if (at.split('/charts/').length > DEEPEST_DEPENDENCY) {
    throw new InvalidSource('source-cycle', `the dependencies of ${context.show(chart.path)} form a cycle`);
  }
  if (kindOfPath(chart.path) === 'file') return copyArchive(sandbox, at, chart.path, context);
  const confined = (path: string): string => context.boundary.confined(chart, path);
  const isVendored = (folder: string): boolean =>
    dirname(folder) === join(chart.path, 'charts') && kindOfPath(join(folder, CHART_FILE)) !== undefined;
  const vendored: string[] = [];
  const enter = (folder: string): boolean => !(isVendored(confined(folder)) && vendored.push(folder));
  const files = filesUnder(chart.path, { enter, skip: (name) => name === '.git' || name === 'node_modules' });
  for (const file of files.filter((path) => kindOfPath(path))) {
    sandbox.copy(`${at}/${relativePath(chart.path, file)}`, confined(file));
  }
  if (!sandbox.contents.has(`${at}/${CHART_FILE}`))
    throw sourceMissing(`${context.show(chart.path)} has no ${CHART_FILE}`);

  const read = (name: string): Json | undefined => parseSharedValue(sandbox.textOf(name) ?? '');
  const listed = (...names: string[]): Json[] => names.flatMap((name) => listAt(read(`${at}/${name}`), 'dependencies'));
  const subcharts = new Map<string, CopiedChart>();
  for (const path of vendored) {
    const subchart = await copyChart(
      sandbox,
      `${at}/${relativePath(chart.path, path)}`,
      { ...chart, path },
      context,
      absent,
    );
    subcharts.set(textAt(read(`${subchart.at}/${CHART_FILE}`), 'name') ?? '', subchart);
  }
  const dependencies = listed(CHART_FILE, 'requirements.yaml');
  const locks = listed('Chart.lock', 'requirements.lock');
  const archives = files.map(
    (file) => /^charts\/(.+?)(-v?\d+\.\d+.*)?\.tgz$/.exec(relativePath(chart.path, file))?.[1],
  );
  const missing = new Map(dependencies.map((dependency) => [textAt(dependency, 'name') ?? '', dependency]));
  for (const name of [...subcharts.keys(), ...archives]) missing.delete(name ?? '');
  await awaitReads(
    [...missing].map(async ([name, dependency]) => {
      if (!/^\w[\w.-]*$/.test(name)) throw renderFailed(`${name} is not the name of a chart`);
      const lock = locks.find((entry) => textAt(entry, 'name') === name);
      const [url = '', version = ''] = [textAt(dependency, 'repository'), textAt(lock ?? dependency, 'version')];
      const [remote, inner] = [{ kind: 'chart', url, name, version } as const, `${at}/charts/${name}`];
      const folder = await dependencyFolder(remote, chart, context).catch((error: unknown) => {
        if (!absent.omissions.excuses(error)) throw error;
        return absent.siblingFor(remote, chart) ?? absent.addPlaceholder(sandbox, inner, remote, error);
      });
      if (folder) subcharts.set(name, await copyChart(sandbox, inner, folder, context, absent));
    }),
  );
  for (const dependency of dependencies) {
    const [alias, subchart] = [textAt(dependency, 'alias'), subcharts.get(textAt(dependency, 'name') ?? '')];
    if (alias && subchart) subcharts.set(alias, subchart);
  }
  return { at, subcharts };
}

/** A packed chart has no files on disk, so its objects give the archive as their origin. */
async function copyArchive(sandbox: Sandbox, at: string, path: string, context: LoadContext): Promise<CopiedChart> {
  const { filesInArchive } = await import('../../files/archive.ts');
  for (const [name, content] of await filesInArchive(path, context.show(path))) {
    sandbox.contents.set(`${at}/${name}`, content);
    sandbox.paths.set(`${at}/${name}`, path);
  }
  if (!sandbox.contents.has(`${at}/${CHART_FILE}`)) throw sourceMissing(`${context.show(path)} has no ${CHART_FILE}`);
  return { at, subcharts: new Map() };
}

async function dependencyFolder(remote: RemoteChart, chart: Folder, context: LoadContext): Promise<Folder> {
  const { url, name } = remote;
  if (url.startsWith('file://')) {
    return { ...chart, path: context.boundary.confined(chart, resolve(chart.path, url.slice('file://'.length))) };
  }
  if (!url.includes('://') && !context.config.charts?.some((entry) => entry.name === name)) {
    throw new UnreadSource(
      'not-fetched',
      `its dependency ${name} has no repository URL; give its folder under \`charts\` in tideway.yaml`,
    );
  }
  return context.chartFolderOf(remote);
}

/** Finds the file that a `# Source:` comment names, or the Chart.yaml that depends on its packed sub-chart. */
export function templateIn(sandbox: Sandbox, chart: CopiedChart, source: string): string {
  const steps = source.split('/').slice(1);
  const subchart = steps[0] === 'charts' ? chart.subcharts.get(steps[1] ?? '') : undefined;
  if (subchart) return templateIn(sandbox, subchart, steps.slice(1).join('/'));
  const name = [chart.at, ...steps].join('/');
  return sandbox.contents.has(name) ? name : `${chart.at}/${CHART_FILE}`;
}
