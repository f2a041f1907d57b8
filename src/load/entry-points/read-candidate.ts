// Reads or renders one candidate.
import { basename, parse } from 'node:path';
import { isRecord } from '../../model/json.ts';
import type { LoadContext } from '../context/load-context.ts';
import type { Folder } from '../files/confine.ts';
import { checkoutOf, displayPath, isInside, readStandardInput, readText, STANDARD_INPUT } from '../files/files.ts';
import { originalOf } from '../git/base-revision.ts';
import { chartNamed } from '../remote/remote.ts';
import { chartSettingsOf } from '../render/helm/chart-settings.ts';
import { releaseNamedAfterChart, releaseNamedAfterPath } from '../render/helm/release-name.ts';
import { InvalidSource, LoadMessages, UnreadSource, withoutManifests, type Content } from '../result/result.ts';
import { parseDocuments, type Document } from '../yaml/documents.ts';
import { looksLikeManifest, manifestsIn } from '../yaml/manifests.ts';
import type { Candidate } from './candidates.ts';

export function readCandidate(candidate: Candidate, context: LoadContext): Promise<Content> {
  const { kind, path, marker, foundIn } = candidate;
  const { namespace, release, values, environment, selector } = context.options;
  return context.once(['candidate', path, namespace, release, values, environment, selector], async () => {
    if (kind === 'file') return foundIn ? context.found(path) : readNamed(path, context);
    if (kind === 'helmfile') {
      const { readHelmfile } = await import('../sources/helmfile/read-helmfile.ts');
      return readHelmfile(folderOf(path, context), !foundIn, context);
    }
    try {
      return await render(candidate, context);
    } catch (error) {
      if (!(error instanceof UnreadSource)) throw error;
      const messages = new LoadMessages();
      const [name, file] = kind === 'remote' ? [path] : [context.show(path), context.show(marker)];
      const message = `${kind === 'kustomize' ? 'overlay' : 'chart'} ${name} was not read: ${error.message}`;
      if (context.options.lenient && (foundIn || !(error instanceof InvalidSource))) {
        const origin = file ? { file, line: 1 } : undefined;
        const entryPoint = {
          kind: kind === 'kustomize' ? 'Overlay' : 'Chart',
          path: displayPath(originalOf(path, context.copy), context.base),
        } as const;
        messages.unread.push({
          files: [...error.files],
          code: error.code,
          message: `The ${message}.`,
          origin,
          defect: error.defect,
          entryPoint,
        });
      } else messages.problems.push({ message: `the ${message}` });
      return withoutManifests([...error.files], messages);
    }
  });
}

async function readNamed(path: string, context: LoadContext): Promise<Content> {
  const messages = new LoadMessages();
  const file = path === STANDARD_INPUT ? path : context.show(path);
  const text = path === STANDARD_INPUT ? await readStandardInput(messages) : readText(path, messages, file);
  const documents = parseDocuments(text ?? '', file, messages, context.options.lenient);
  if (
    documents.length === 1 &&
    looksLikeValues(documents[0]!) &&
    (context.options.paths.length > 1 || /values/.test(basename(path)))
  ) {
    messages.problems.push({
      file,
      line: 1,
      message: `it holds no manifest; give a chart's values with --values ${file}`,
    });
    return withoutManifests([path], messages);
  }
  return { manifests: documents.flatMap((document) => manifestsIn(document, messages)), files: [path], messages };
}

function looksLikeValues(document: Document): boolean {
  return isRecord(document.value) && !looksLikeManifest(document);
}

async function render({ kind, path }: Candidate, context: LoadContext): Promise<Content> {
  if (kind === 'kustomize') {
    const { renderOverlay } = await import('../render/kustomize/render-overlay.ts');
    return renderOverlay(folderOf(path, context), {}, context);
  }
  const { renderChart } = await import('../render/helm/render-chart.ts');
  const { namespace, release, releaseFromFolder, reused, live, snapshot } = context.options;
  const chart =
    kind === 'remote' ? await context.chartFolderOf(chartNamed(path, context.options)) : folderOf(path, context);
  const name = releaseFromFolder
    ? releaseNamedAfterPath(path)
    : (release ?? (await releaseNamedAfterChart(chart.path)));
  const settings = await chartSettingsOf(context);
  return renderChart(
    { chart, name, namespace, ...settings, reused, live, withNotes: true, ...snapshot?.capabilities },
    context,
  );
}

/** Outside a checkout nothing says where the repository ends. */
function folderOf(path: string, { boundary }: LoadContext): Folder {
  const root = boundary.roots.find((folder) => isInside(folder, path));
  return { path, repository: root ?? checkoutOf(path) ?? parse(path).root };
}
