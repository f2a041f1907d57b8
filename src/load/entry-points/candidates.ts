import { basename, dirname, join, resolve } from 'node:path';
import { cached, distinct } from '../../model/collections.ts';
import { matchesGlob } from '../../model/glob.ts';
import { listAt, textAt } from '../../model/json.ts';
import type { LoadContext } from '../context/load-context.ts';
import { escapingLinkError, isEscapingLink, leadsOut } from '../files/confine.ts';
import { CHART_ARCHIVE, CHART_FILE, KUSTOMIZATION_FILES, kustomizationIn, toolOf } from '../files/detect-renderer.ts';
import {
  checkoutOf,
  filesUnder,
  kindOfPath,
  MANIFEST_FILE,
  readText,
  relativePath,
  STANDARD_INPUT,
} from '../files/files.ts';
import { repositoryNamedIn } from '../remote/helm-repositories.ts';
import { LoadMessages } from '../result/result.ts';
import { helmfilesIn, helmfileWith, isHelmfile } from '../sources/helmfile/find-helmfiles.ts';
import { parseDocuments, readValue } from '../yaml/documents.ts';

/** A file, overlay, chart or helmfile among the user's paths. It is an entry point unless another one refers to it. */
export interface Candidate {
  readonly kind: 'file' | 'kustomize' | 'helm' | 'remote' | 'helmfile';
  readonly path: string;
  /** The file itself, its kustomization.yaml or its Chart.yaml. A source that reads this file owns the candidate. */
  readonly marker: string;
  /** The folder that it was found in. Absent if the user named it. */
  readonly foundIn?: string;
}

/** `everywhere` looks inside a checkout even if its top folder is an overlay. */
export function findCandidates(context: LoadContext, messages: LoadMessages, everywhere: boolean): Candidate[] {
  const { paths, repo, version, confined } = context.options;
  const candidates = new Map<string, Candidate>();
  for (const given of paths) {
    const path = resolve(context.base, given);
    const isNamed = !kindOfPath(path) && (version !== undefined || repositoryNamedIn(given) !== undefined);
    const isRemote = repo !== undefined || given.startsWith('oci://') || isNamed;
    if (version !== undefined && !isRemote) {
      const message = `--version is for a remote chart, so ${given} is used as it is.`;
      messages.warnings.push({ code: 'not-used', message });
    }
    const fault = isRemote ? undefined : escapingLinkError(path, context.boundary.roots, (link) => context.show(link));
    let found: Candidate[] = [];
    if (confined && (isRemote || given === STANDARD_INPUT || leadsOut(context.base, path))) {
      messages.problems.push({ message: `the path ${given} leads out of its repository` });
    } else if (fault) {
      messages.problems.push({ message: fault });
    } else if (isRemote || given === STANDARD_INPUT) {
      found = [{ kind: isRemote ? 'remote' : 'file', path: given, marker: given }];
    } else if (isHelmfile(path)) {
      found = [{ kind: 'helmfile', path, marker: path }];
    } else if (kindOfPath(path) === 'folder') {
      const named = toolAt(path);
      const looksInside = !named || (everywhere && named.kind === 'kustomize' && kindOfPath(join(path, '.git')));
      found = looksInside ? candidatesUnder(path, context, messages, everywhere) : [named];
    } else if (isToolFile(path) && kindOfPath(path)) {
      found = [toolAt(dirname(path))!];
    } else if (!context.isConfig(path)) {
      found = [{ kind: CHART_ARCHIVE.test(path) ? 'helm' : 'file', path, marker: path }];
    }
    for (const candidate of found) {
      if (!candidates.has(candidate.path) || !candidate.foundIn) candidates.set(candidate.path, candidate);
    }
  }
  return [...candidates.values()];
}

function isToolFile(path: string): boolean {
  if (![CHART_FILE, ...KUSTOMIZATION_FILES].includes(basename(path))) return false;
  return toolOf(dirname(path)) !== 'directory';
}

function toolAt(path: string): Candidate | undefined {
  const kind = toolOf(path);
  return kind === 'directory' ? undefined : { kind, path, marker: kustomizationIn(path) ?? join(path, CHART_FILE) };
}

/** Without `everywhere`, a helmfile does not count, since a deployed folder is its manifests and charts. */
function candidatesUnder(top: string, context: LoadContext, messages: LoadMessages, everywhere: boolean): Candidate[] {
  const { ignore = [] } = context.config;
  const { confined, lenient } = context.options;
  // A link in a submodule may lead to the checkout around it.
  const roots = context.boundary.roots.concat(checkoutOf(top) ?? []);
  const isWanted = (path: string): boolean => {
    if (ignore.some((glob) => matchesGlob(glob, path))) return false;
    if (!(confined ? leadsOut(context.base, path) : isEscapingLink(path, roots))) return true;
    const file = context.show(path);
    if (lenient && !confined) {
      const message = `The link ${file} leads out of its repository, and was not read.`;
      messages.unread.push({ code: 'source-escapes', message, origin: { file, line: 1 } });
    } else {
      messages.problems.push({ file, message: 'this link leads out of its repository' });
    }
    return false;
  };
  const tools = new Map<string, Candidate | undefined>();
  const toolIn = (folder: string): Candidate | undefined => cached(tools, folder, () => toolAt(folder));
  toolIn(top);
  const enter = (folder: string): boolean => isWanted(folder) && toolIn(folder)?.kind !== 'helm';
  const all = filesUnder(top, { messages, enter });
  const helmfiles = everywhere ? distinct(all.flatMap((file) => helmfileWith(file) ?? [])).filter(isWanted) : [];
  for (const file of everywhere ? [] : helmfilesIn(top).map((path) => context.show(path))) {
    const message = `${file} is not deployed with its folder. Name that file to deploy its releases.`;
    messages.warnings.push({ code: 'not-used', message, origin: { file, line: 1 } });
  }
  const files = all.filter(
    (file) =>
      MANIFEST_FILE.test(file) &&
      !context.isConfig(file) &&
      toolIn(dirname(file))?.marker !== file &&
      !helmfiles.includes(file) &&
      isWanted(file),
  );
  return [
    ...helmfiles.map((path) => ({ kind: 'helmfile', path, marker: path, foundIn: top }) as const),
    ...files.map((path) => ({ kind: 'file', path, marker: path, foundIn: top }) as const),
    ...[...tools.values()].flatMap((tool) => (tool ? { ...tool, foundIn: top } : [])),
  ];
}

/** Whether it is a Kustomize component or a library chart, which cannot be rendered alone. */
export function isComponent({ kind, marker, foundIn }: Candidate): boolean {
  if (kind === 'file' || kind === 'helmfile' || !foundIn) return false;
  const document = readValue(marker);
  return textAt(document, 'kind') === 'Component' || textAt(document, 'type') === 'library';
}

/** The release names in the helmfiles found. Next to a GitOps tree, these releases bootstrap a new cluster. */
export function releasesInHelmfiles(candidates: readonly Candidate[]): string[] {
  return candidates
    .filter(
      ({ kind, path, foundIn }) =>
        (kind === 'file' || kind === 'helmfile') && foundIn && relativePath(foundIn, path).includes('helmfile'),
    )
    .flatMap(({ path }) => parseDocuments(readText(path) ?? '', path))
    .flatMap(({ value }) => listAt(value, 'releases').flatMap((release) => textAt(release, 'name') ?? []));
}
