import { join } from 'node:path';
import { IN_CLUSTER } from '../../../kube/gitops-types.ts';
import { applyMergePatch } from '../../../kube/merge-patch.ts';
import { keyAt } from '../../../kube/placement.ts';
import { matchesGlob } from '../../../model/glob.ts';
import {
  isRecord,
  listAt,
  recordAt,
  saysSomething,
  scalarAt,
  textAt,
  toJsonText,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../model/json.ts';
import { nameOf, type Manifest } from '../../../model/object.ts';
import type { Config } from '../../config/config.ts';
import { confined, type Folder } from '../../files/confine.ts';
import { toolOf, type RenderTool } from '../../files/detect-renderer.ts';
import { kindOfPath, MANIFEST_FILE, readText, relativePath } from '../../files/files.ts';
import { matchesAcrossFolders } from '../../files/globs.ts';
import { splitChartUrl } from '../../remote/remote.ts';
import { renderChart } from '../../render/helm/render-chart.ts';
import { renderOverlay } from '../../render/kustomize/render-overlay.ts';
import { readParts } from '../../result/omissions.ts';
import {
  InvalidSource,
  joinContents,
  owningFiles,
  renderFailed,
  UnreadSource,
  type Content,
} from '../../result/result.ts';
import { readValue } from '../../yaml/documents.ts';
import { refuseMissingSubmodules, refusePinnedArtifact } from '../deploy-guards.ts';
import { locate, pathIn } from '../locate-repository.ts';
import { filesOwnedBy, readFolder } from '../read-folder.ts';
import type { LoadedSource, ParentStack, Repository } from '../source.ts';
import { appReleaseOf, capabilitiesFor, editsOf, revisionOf, valueFilesOf, type AppSource } from './source-options.ts';

export const LOCAL_CLUSTER = { name: 'in-cluster', server: 'https://kubernetes.default.svc' };
const PLACEHOLDER = /<path:[^<>#]+#|\$\{?ARGOCD_(ENV|APP)_/;
const SKIP_DIRECTIVE = '+argocd:skip-file-rendering';

export async function readApplication(application: Manifest, parent: ParentStack): Promise<LoadedSource> {
  const spec = valueAt(application.body, 'spec');
  const sources = sourcesIn(spec);
  if (sources.length === 0) throw new UnreadSource('source-missing', 'it names no source; give it spec.source');
  const cluster = clusterOf(valueAt(spec, 'destination'), parent.context.config) ?? parent.cluster;
  const rendered = sources.filter((source) => source.path || source.chart || !source.ref);
  const reads = rendered.map((source) => readPart({ application, source, sources, parent, cluster }));
  const { parts, omitted } = await readParts(reads, application, parent.context.options);
  const namespace = textAt(spec, 'destination', 'namespace') || 'default';
  // Of two sources that hold the same object, the last one wins.
  const keyIn = (manifest: Manifest): string => keyAt(manifest, { namespace });
  const last = new Map(parts.flatMap((part) => part.manifests.map((manifest) => [keyIn(manifest), part])));
  return {
    ...joinContents([...parts, omitted]),
    manifests: parts.flatMap((part) => part.manifests.filter((manifest) => last.get(keyIn(manifest)) === part)),
    deployer: 'argocd',
    namespace,
    cluster,
    repositories: parts.flatMap(({ repository }) => repository ?? []),
  };
}

function sourcesIn(spec: Json | undefined): JsonObject[] {
  const several = listAt(spec, 'sources');
  const dry = valueAt(spec, 'sourceHydrator', 'drySource');
  return (dry ? [dry] : several.length > 0 ? several : [valueAt(spec, 'source')]).filter(isRecord);
}

/** Resolves a destination's name or server to one cluster name. Returns `undefined` for Argo CD's own cluster. */
function clusterOf(destination: Json | undefined, { clusters = [] }: Config): string | undefined {
  const bare = (url = ''): string => url.replace(/(:443)?\/*$/, '');
  const [name, server] = [textAt(destination, 'name'), bare(textAt(destination, 'server'))];
  const known = [...clusters, LOCAL_CLUSTER].find((cluster) =>
    server ? bare(cluster.server) === server : cluster.name === name,
  );
  if (IN_CLUSTER.test(bare(known?.server ?? server))) return undefined;
  return known?.name ?? (textAt(destination, 'server') || name || undefined);
}

async function readPart(part: AppSource): Promise<Content & { repository?: Repository }> {
  const { application, source, parent } = part;
  const [url = '', revision = '', path = '', chart] = ['repoURL', 'targetRevision', 'path', 'chart'].map((key) =>
    scalarAt(source, key),
  );
  if (chart || (url.startsWith('oci://') && source.helm)) {
    const named = chart ? { url, name: chart } : splitChartUrl(url);
    const digest = /(?:^|@)(sha\d+:.*)/.exec(revision)?.[1];
    const remote = { kind: 'chart', ...named, version: revision, digest } as const;
    const folder = await parent.context.chartFolderOf(remote).catch(async (error: unknown) => {
      const files = await valueFilesOf(part, undefined).catch((other: unknown) => {
        if (other instanceof InvalidSource && other.defect) throw other;
        return [];
      });
      if (error instanceof UnreadSource) for (const file of files) error.files.add(file);
      throw error;
    });
    return render({ ...part, resolvedRevision: await revisionOf(part) }, folder);
  }
  const isArtifact = /^(?!https?:|ssh:|git:)[\w+]+:\/\//.test(url);
  const repository = await locate({ url, revision, path, isArtifact }, application, parent);
  const folder = { path: pathIn(repository, path), repository: repository.path };

  const read = async (): Promise<Content> => {
    if (parent.context.options.live) refuseMissingSubmodules(folder);
    if (url.startsWith('oci://')) refusePinnedArtifact(url, revision, parent.context);
    const effective = { ...part, source: overridden(part, folder) };
    return render({ ...effective, resolvedRevision: await revisionOf(effective, repository) }, folder);
  };
  return { ...(await owningFiles(() => filesOwnedBy(folder), read)), repository };
}

function overridden({ application, source, parent }: AppSource, folder: Folder): JsonObject {
  return ['.argocd-source.yaml', `.argocd-source-${application.name}.yaml`].reduce((result, name) => {
    const path = confined(folder.repository, join(folder.path, name));
    if (!kindOfPath(path)) return result;
    const patch = readValue(path);
    if (patch === undefined) throw renderFailed(`${parent.context.show(path)} is not valid YAML`);
    return applyMergePatch(result, recordAt(patch));
  }, source);
}

async function render(part: AppSource, folder: Folder): Promise<Content> {
  const content = await renderWithTool(part, folder);
  const unfinished = part.parent.context.options.live && part.source.plugin && content.manifests.find(hasPlaceholder);
  if (!unfinished) return content;
  const { file, line } = unfinished.origin;
  throw new InvalidSource(
    'unknown-plugin',
    `${nameOf(unfinished)} at ${file}:${line} has a placeholder for its plugin, which Tideway does not run`,
  );
}

/** Whether argocd-vault-plugin, or a plugin that runs envsubst, would still have changed the object. */
function hasPlaceholder({ body, kind, annotations }: Manifest): boolean {
  const encoded = kind === 'Secret' ? Object.values(recordAt(body, 'data')).filter((v) => typeof v === 'string') : [];
  const texts = [toJsonText(body), ...encoded.map((value) => Buffer.from(value, 'base64').toString())];
  return 'avp.kubernetes.io/path' in annotations || texts.some((text) => PLACEHOLDER.test(text));
}

async function renderWithTool(part: AppSource, folder: Folder): Promise<Content> {
  const { source, parent } = part;
  const { context } = parent;
  const plugin = isRecord(source.plugin) ? pluginOf(source, context.config) : undefined;
  switch (plugin?.as ?? statedTool(source) ?? toolOf(folder.path)) {
    case 'helm':
      return renderChart(await appReleaseOf(part, folder, plugin?.valuesEnv), context);
    case 'kustomize':
      return renderOverlay(folder, editsOf(part, folder), context, await capabilitiesFor(part, source.kustomize));
    case 'directory':
      return readDirectory(valueAt(source, 'directory'), folder, parent);
  }
}

function pluginOf(source: Json, { plugins = [] }: Config): NonNullable<Config['plugins']>[number] {
  const name = textAt(source, 'plugin', 'name') ?? '';
  const plugin = plugins.findLast((entry) => matchesGlob(entry.name, name));
  if (plugin) return plugin;
  const which = name ? `the plugin ${name}` : 'a plugin with no name (match it with "*")';
  throw new UnreadSource(
    'unknown-plugin',
    `it uses ${which}, which Tideway does not run; say what it does under \`plugins\` in tideway.yaml`,
  );
}

/** Argo CD drops a block that holds nothing but defaults. */
function statedTool(source: Json): RenderTool | undefined {
  const tools = (['helm', 'kustomize', 'directory'] as const).filter((tool) => saysSomething(valueAt(source, tool)));
  if (tools.length > 1) throw renderFailed(`a source takes one tool, and this one has ${tools.join(' and ')}`);
  return tools[0];
}

function readDirectory(options: Json | undefined, folder: Folder, { context }: ParentStack): Content {
  const [include, exclude] = [textAt(options, 'include'), textAt(options, 'exclude')];
  const skipped: string[] = [];
  const takes = (file: string): boolean => {
    const name = relativePath(folder.path, file);
    const isChosen =
      (!include || matchesAcrossFolders(include, name)) && !(exclude && matchesAcrossFolders(exclude, name));
    if (isChosen && name.endsWith('.jsonnet')) {
      throw new UnreadSource(
        'unknown-plugin',
        `${name} is Jsonnet, which Tideway does not run; render it, and give the result under \`repositories\` in tideway.yaml`,
      );
    }
    if (!isChosen || !MANIFEST_FILE.test(name)) return false;
    const isSkipped = readText(confined(folder.repository, file))?.includes(SKIP_DIRECTIVE);
    if (isSkipped) skipped.push(file);
    return !isSkipped;
  };
  const content = readFolder(folder, { enters: () => valueAt(options, 'recurse') === true, takes }, context);
  return { ...content, files: [...content.files, ...skipped] };
}
