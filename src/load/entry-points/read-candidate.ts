import { basename, parse, resolve } from 'node:path';
import type { LoadContext } from '../context/load-context.ts';
import { confined, type Folder } from '../files/confine.ts';
import { CHART_ARCHIVE } from '../files/detect-renderer.ts';
import { checkoutOf, isInside, readStandardInput, readText, realPathOf, STANDARD_INPUT } from '../files/files.ts';
import { escapingLinkError } from '../files/symlinks.ts';
import { releaseNameFrom } from '../render/helm/release.ts';
import { withoutManifests, type Content } from '../result/content.ts';
import { InvalidSource, UnreadSource } from '../result/errors.ts';
import { LoadMessages } from '../result/messages.ts';
import { parseManifests } from '../yaml/manifests.ts';
import type { Candidate } from './find-candidates.ts';

export function readCandidate(candidate: Candidate, context: LoadContext): Promise<Content> {
  return context.once(['candidate', candidate.path], async () => {
    if (candidate.kind === 'file')
      return candidate.foundIn ? context.found(candidate.path) : readNamed(candidate.path, context);
    try {
      return await render(candidate, context);
    } catch (error) {
      if (!(error instanceof UnreadSource)) throw error;
      return withoutManifests([...error.files], messagesFor(candidate, error, context));
    }
  });
}

async function readNamed(path: string, context: LoadContext): Promise<Content> {
  const messages = new LoadMessages();
  const file = path === STANDARD_INPUT ? path : context.show(path);
  const text = path === STANDARD_INPUT ? await readStandardInput(messages) : readText(path, messages, file);
  return { manifests: parseManifests(text ?? '', file, messages), files: [path], messages };
}

async function render({ kind, path }: Candidate, context: LoadContext): Promise<Content> {
  if (kind === 'kustomize') {
    const { renderOverlay } = await import('../render/kustomize/render-overlay.ts');
    return renderOverlay(folderOf(path, context), {}, context);
  }
  const { renderChart } = await import('../render/helm/render-chart.ts');
  const { namespace, release, values = [], set, live } = context.options;
  const name = release ?? releaseNameFrom(basename(path).replace(CHART_ARCHIVE, '').replace(/:.*/, ''));
  const chart = kind === 'remote' ? await remoteChart(path, context) : folderOf(path, context);
  const files = values.map((file) => ({ path: valuesFile(resolve(context.base, file), context) }));
  return renderChart({ chart, name, namespace, values: files, set, live, withNotes: true }, context);
}

function valuesFile(path: string, context: LoadContext): string {
  const { options, base, boundary } = context;
  if (options.confined && !isInside(realPathOf(base), realPathOf(path))) confined(base, path);
  const fault = escapingLinkError(path, boundary.roots, (link) => context.show(link));
  if (fault) throw new InvalidSource('source-escapes', fault);
  return path;
}

async function remoteChart(given: string, context: LoadContext): Promise<Folder> {
  const { chartNamed } = await import('../remote/chart-reference.ts');
  return context.chartFolderOf(await chartNamed(given, context.options));
}

/** Outside a checkout nothing says where the repository ends. */
function folderOf(path: string, { boundary }: LoadContext): Folder {
  const root = boundary.roots.find((folder) => isInside(folder, path));
  return { path, repository: root ?? checkoutOf(path) ?? parse(path).root };
}

function messagesFor(
  { kind, path, marker, foundIn }: Candidate,
  error: UnreadSource,
  context: LoadContext,
): LoadMessages {
  const messages = new LoadMessages();
  const [name, file] = kind === 'remote' ? [path] : [context.show(path), context.show(marker)];
  const message = `${kind === 'kustomize' ? 'overlay' : 'chart'} ${name} was not read: ${error.message}`;
  if (context.options.lenient && (foundIn || !(error instanceof InvalidSource))) {
    messages.unread.push({
      code: error.code,
      message: `The ${message}.`,
      origin: file ? { file, line: 1 } : undefined,
    });
  } else {
    messages.problems.push({ message: `the ${message}` });
  }
  return messages;
}
