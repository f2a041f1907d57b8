import { basename, parse, resolve } from 'node:path';
import type { Reading } from '../context/load-context.ts';
import { confined, type Folder } from '../files/confine.ts';
import { CHART_ARCHIVE } from '../files/detect-renderer.ts';
import { checkoutOf, isInside, readStandardInput, readText, realPathOf, STANDARD_INPUT } from '../files/files.ts';
import { faultInNamedPath } from '../files/symlinks.ts';
import { releaseNameFrom } from '../render/helm/release.ts';
import { withoutManifests, type Content } from '../result/content.ts';
import { Remarks } from '../result/diagnostics.ts';
import { Broken, Unread } from '../result/errors.ts';
import { parseManifests } from '../yaml/manifests.ts';
import type { Candidate } from './find-candidates.ts';

export function readCandidate(candidate: Candidate, reading: Reading): Promise<Content> {
  return reading.once(['candidate', candidate.path], async () => {
    if (candidate.kind === 'file')
      return candidate.foundIn ? reading.found(candidate.path) : readNamed(candidate.path, reading);
    try {
      return await render(candidate, reading);
    } catch (error) {
      if (!(error instanceof Unread)) throw error;
      return withoutManifests([...error.files], remarksOn(candidate, error, reading));
    }
  });
}

async function readNamed(path: string, reading: Reading): Promise<Content> {
  const remarks = new Remarks();
  const file = path === STANDARD_INPUT ? path : reading.show(path);
  const text = path === STANDARD_INPUT ? await readStandardInput(remarks) : readText(path, remarks, file);
  return { manifests: parseManifests(text ?? '', file, remarks), files: [path], remarks };
}

async function render({ kind, path }: Candidate, reading: Reading): Promise<Content> {
  if (kind === 'kustomize') {
    const { renderOverlay } = await import('../render/kustomize/render-overlay.ts');
    return renderOverlay(folderOf(path, reading), {}, reading);
  }
  const { renderChart } = await import('../render/helm/render-chart.ts');
  const { namespace, release, values = [], set, live } = reading.options;
  const name = release ?? releaseNameFrom(basename(path).replace(CHART_ARCHIVE, '').replace(/:.*/, ''));
  const chart = kind === 'remote' ? await remoteChart(path, reading) : folderOf(path, reading);
  const files = values.map((file) => ({ path: valuesFile(resolve(reading.base, file), reading) }));
  return renderChart({ chart, name, namespace, values: files, set, live, withNotes: true }, reading);
}

function valuesFile(path: string, reading: Reading): string {
  const { options, base, boundary } = reading;
  if (options.confined && !isInside(realPathOf(base), realPathOf(path))) confined(base, path);
  const fault = faultInNamedPath(path, boundary.roots, (link) => reading.show(link));
  if (fault) throw new Broken('source-escapes', fault);
  return path;
}

async function remoteChart(given: string, reading: Reading): Promise<Folder> {
  const { chartNamed } = await import('../remote/chart-reference.ts');
  return reading.chartFolderOf(await chartNamed(given, reading.options));
}

/** Outside a checkout nothing says where the repository ends. */
function folderOf(path: string, { boundary }: Reading): Folder {
  const root = boundary.roots.find((folder) => isInside(folder, path));
  return { path, repository: root ?? checkoutOf(path) ?? parse(path).root };
}

function remarksOn({ kind, path, marker, foundIn }: Candidate, error: Unread, reading: Reading): Remarks {
  const remarks = new Remarks();
  const [name, file] = kind === 'remote' ? [path] : [reading.show(path), reading.show(marker)];
  const message = `${kind === 'kustomize' ? 'overlay' : 'chart'} ${name} was not read: ${error.message}`;
  if (reading.options.lenient && (foundIn || !(error instanceof Broken))) {
    remarks.unread.push({ code: error.code, message: `The ${message}.`, origin: file ? { file, line: 1 } : undefined });
  } else {
    remarks.problems.push({ message: `the ${message}` });
  }
  return remarks;
}
