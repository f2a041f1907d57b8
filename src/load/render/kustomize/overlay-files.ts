import { createHash } from 'node:crypto';
import { basename, dirname, join, posix, resolve } from 'node:path';
import {
  fromJsonText,
  listAt,
  recordAt,
  textAt,
  textsAt,
  toJsonText,
  toYamlText,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../model/json.ts';
import type { Note } from '../../../model/need.ts';
import type { Capabilities } from '../../config/load-options.ts';
import type { LoadContext } from '../../context/load-context.ts';
import { joinConfined, type Folder } from '../../files/confine.ts';
import { kustomizationIn } from '../../files/detect-renderer.ts';
import { kindOfPath, relativePath } from '../../files/files.ts';
import { existing } from '../../context/missing-path.ts';
import { Omissions } from '../../result/omissions.ts';
import {
  awaitReads,
  LoadMessages,
  owningFiles,
  renderFailed,
  UnreadSource,
  withoutManifests,
  type Content,
} from '../../result/result.ts';
import { parseSharedDocuments } from '../../yaml/documents.ts';
import { renderChart } from '../helm/render-chart.ts';
import { Sandbox } from '../sandbox.ts';
import { withOptionalTargets } from './omitted-targets.ts';
import { inlinePlugins, referencesIn, remoteOf, type FileReference } from './references.ts';

/** A folder, with the path at which its repository is placed in the sandbox. */
interface MountedFolder extends Folder {
  readonly mount: string;
}

export function nameIn({ mount, repository, path }: MountedFolder): string {
  return posix.join(mount, relativePath(repository, path));
}

/**
 * Kustomize reads no file outside the folder of a kustomization, though Flux and many an Argo CD let it. A file from
 * elsewhere in the repository is therefore copied into that folder, unless nothing says where the repository ends.
 */
function nameOfFile(file: MountedFolder, from: MountedFolder): string {
  const name = nameIn(file);
  const isUnbounded = file.repository === dirname(file.repository);
  if (isUnbounded || name.startsWith(`${nameIn(from)}/`)) return name;
  return posix.join(nameIn(from), `tideway-${digestOf(name)}`, posix.basename(name));
}

function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('hex').slice(0, 12);
}

/** Resolves a path that the kustomization of a folder names. Throws if nothing is there. */
function namedPath(written: string, from: Folder, context: LoadContext): string {
  const path = context.boundary.confined(from, resolve(from.path, written));
  return existing({ ...from, path }, { written, namedIn: kustomizationIn(from.path) }, context);
}

/** Gathers what a Kustomize build reads, so that the build needs neither the network nor Helm. */
export class OverlayFiles {
  readonly sandbox: Sandbox;
  /** What each file of rendered objects was rendered from. */
  readonly generated = new Map<string, Content>();
  readonly omissions: Omissions;
  readonly #kustomizations = new Map<string, JsonObject>();
  readonly #context: LoadContext;
  readonly #capabilities: Partial<Capabilities>;
  readonly #entered = new Set<string>();
  readonly #folders: string[] = [];

  constructor(context: LoadContext, capabilities: Partial<Capabilities> = {}) {
    this.#capabilities = capabilities;
    this.sandbox = new Sandbox(context);
    this.omissions = new Omissions(context.options);
    this.#context = context;
  }

  get files(): string[] {
    const generated = [...this.generated.values()].flatMap(({ files }) => files);
    return [...this.#folders, ...this.sandbox.files, ...generated];
  }

  /** The notes on the dependencies that its charts were rendered without. */
  get unreadInCharts(): Note[] {
    return [...this.generated.values()].flatMap(({ messages }) => messages.unread);
  }

  /** Adds objects as a file in a folder, and returns the file's name there. */
  addObjects(folder: MountedFolder, label: string, content: Content): string {
    const file = `tideway-${label}.yaml`;
    const name = posix.join(nameIn(folder), file);
    this.generated.set(name, content);
    this.sandbox.write(name, content.manifests.map(({ body }) => `---\n${toYamlText(body)}\n`).join(''));
    return file;
  }

  /** Adds a folder's kustomization, as `edit` leaves it, with all that it refers to. */
  async addFolder(
    folder: MountedFolder,
    edit?: (kustomization: JsonObject) => JsonObject,
    holdsPlugins = false,
  ): Promise<void> {
    const at = nameIn(folder);
    if (this.#entered.has(at)) return;
    this.#entered.add(at);
    this.#folders.push(folder.path);
    const file = kustomizationIn(folder.path);
    if (!file && !edit) throw renderFailed(`${this.#context.show(folder.path)} has no kustomization.yaml`);
    const name = posix.join(at, basename(file ?? 'kustomization.yaml'));
    const [written] = file
      ? this.#parse(this.sandbox.copy(name, this.#context.boundary.confined(folder, file)).toString(), file)
      : [];
    const own = { ...recordAt(written) };
    const { helmCharts, helmGlobals, ...kustomization } = edit ? edit(own) : own;
    const inline = inlinePlugins(kustomization).flatMap((text) => this.#parse(text, file ?? folder.path));
    this.#addPlugins(inline, folder);
    const inflating = listAt(helmCharts).map(async (chart, index) => {
      const content = await this.omissions.attempt(
        inflateChart(chart, helmGlobals, folder, this.#context, this.#capabilities),
      );
      return this.addObjects(folder, `chart-${index}`, content ?? withoutManifests([]));
    });
    const references = referencesIn(kustomization).map((reference) => this.#add(reference, folder, holdsPlugins));
    await awaitReads<unknown>([...inflating, ...references]);
    const resources = [...listAt(kustomization, 'resources'), ...(await Promise.all(inflating))];
    // Kustomize refuses a kustomization that says nothing, and takes one that only asks for origins.
    this.#kustomizations.set(name, { buildMetadata: ['originAnnotations'], ...kustomization, resources });
  }

  /** Writes the kustomizations, once it is known whether anything that they may edit was left out. */
  writeKustomizations(): void {
    const { sandbox, omissions, unreadInCharts } = this;
    const isPartial = omissions.causes.length + unreadInCharts.length > 0;
    for (const [name, kustomization] of this.#kustomizations) {
      const read = (path: string): string => sandbox.textOf(posix.join(posix.dirname(name), path)) ?? '';
      const mentions = (text: string): boolean =>
        [...sandbox.contents].some(([other, content]) => other !== name && content.includes(text));
      sandbox.write(
        name,
        toYamlText(isPartial ? withOptionalTargets(kustomization, { read, mentions }) : kustomization),
      );
    }
  }

  async #add(reference: FileReference, from: MountedFolder, holdsPlugins: boolean): Promise<void> {
    if (this.generated.has(posix.join(nameIn(from), reference.target))) return;
    const isPlugin = reference.role === 'plugin' || (holdsPlugins && reference.role === 'resource');
    const locating = this.#locate(reference, from);
    const target = await (reference.adds && !isPlugin ? this.omissions.attempt(locating) : locating);
    if (!target) return this.#addEmptyFile(reference, from);
    const isFolder = kindOfPath(target.path) === 'folder';
    const name = isFolder ? nameIn(target) : nameOfFile(target, from);
    reference.replace(posix.relative(nameIn(from), name) || '.');
    if (isFolder) return this.addFolder(target, undefined, isPlugin);
    const content = this.sandbox.copy(name, target.path);
    if (isPlugin) this.#addPlugins(this.#parse(content.toString(), target.path), from);
  }

  /** A generator names its key after the file, so the empty one keeps that name. */
  #addEmptyFile(reference: FileReference, from: MountedFolder): void {
    const file = reference.adds === 'data' ? posix.basename(reference.target.replace(/\?.*/, '')) : '';
    const path = `tideway-${digestOf(reference.target)}/${/^[\w-][\w.-]*$/.test(file) ? file : 'omitted.yaml'}`;
    this.sandbox.write(posix.join(nameIn(from), path), '');
    reference.replace(path);
  }

  async #locate(reference: FileReference, from: MountedFolder): Promise<MountedFolder> {
    const path = resolve(from.path, reference.target);
    const { remote, path: inner = '' } = (!kindOfPath(path) && remoteOf(reference)) || {};
    if (!remote) return { ...from, path: namedPath(reference.target, from, this.#context) };
    const repository = await this.#context.localPathOf(remote);
    const mount = `remote/${digestOf(toJsonText(remote))}`;
    return { mount, repository, path: joinConfined(repository, inner) };
  }

  #addPlugins(configurations: readonly Json[], from: MountedFolder): void {
    for (const configuration of configurations) {
      const references = referencesIn(configuration);
      const kind = textAt(configuration, 'kind');
      const isPlain = textAt(configuration, 'apiVersion') === 'builtin' && kind !== 'HelmChartInflationGenerator';
      if (!isPlain || references.some((reference) => remoteOf(reference) || posix.isAbsolute(reference.target))) {
        const way = 'render it yourself, and give the result under `repositories` in tideway.yaml';
        throw new UnreadSource(
          'unknown-plugin',
          `it uses the Kustomize plugin ${kind}, which Tideway does not run; ${way}`,
        );
      }
      for (const { target } of references) {
        const path = this.#context.boundary.confined(from, join(from.path, target));
        this.sandbox.copy(nameIn({ ...from, path }), path);
      }
    }
  }

  #parse(text: string, path: string): Json[] {
    const messages = new LoadMessages();
    const documents = parseSharedDocuments(text, this.#context.show(path), messages);
    const [problem] = messages.problems;
    // The references in a kustomization are rewritten in place.
    if (!problem) return documents.map(({ value }) => fromJsonText(toJsonText(value)));
    const { file, line, message } = this.#context.quotable(problem, path);
    throw renderFailed(`${file}:${line}: ${message}`);
  }
}

/** An entry of a kustomization's `helmCharts`. Kustomize itself would download the chart into the user's tree. */
async function inflateChart(
  entry: Json,
  globals: Json | undefined,
  folder: Folder,
  context: LoadContext,
  { kubeVersion, apiVersions }: Partial<Capabilities>,
): Promise<Content> {
  const text = (key: string): string => textAt(entry, key) ?? '';
  const local = (...steps: string[]): string => context.boundary.confined(folder, join(folder.path, ...steps));
  const [name, version, url] = [text('name'), text('version'), text('repo')];
  const files = (names: readonly string[]): { path: string }[] =>
    names
      .filter(Boolean)
      .map((file) => ({ path: file.includes('://') ? local(file) : namedPath(file, folder, context) }));
  const [main, additional] = [files([text('valuesFile')]), files(textsAt(entry, 'additionalValuesFiles'))];
  const inline = { text: toYamlText(recordAt(entry, 'valuesInline')) };
  const layers = { merge: [inline, ...main], replace: [inline] }[text('valuesMerge')] ?? [...main, inline];

  const home = textAt(globals, 'chartHome') ?? 'charts';
  const vendored = [local(home, `${name}-${version}`, name), local(home, name)].find((path) => kindOfPath(path));
  const claimed = (): string[] => [...main, ...additional].map(({ path }) => path);
  const chart =
    vendored || !url
      ? { path: vendored ?? local(home, name), repository: folder.repository }
      : await owningFiles(claimed, () => context.chartFolderOf({ kind: 'chart', url, name, version }));
  const release = {
    chart,
    name: text('releaseName') || 'release-name',
    namespace: text('namespace') || 'default',
    values: [...layers, ...additional],
    skipCrds: valueAt(entry, 'includeCRDs') !== true,
    kubeVersion: kubeVersion || text('kubeVersion') || undefined,
    apiVersions: apiVersions?.length ? apiVersions : textsAt(entry, 'apiVersions'),
  };
  return renderChart(release, context);
}
