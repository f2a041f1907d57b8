import { basename, resolve } from 'node:path';
import { cached } from '../../model/collections.ts';
import { toJsonText } from '../../model/json.ts';
import type { Manifest } from '../../model/object.ts';
import type { Problem } from '../../model/problem.ts';
import { valuesFilesOf } from '../config/chart-options.ts';
import { CONFIG_NAME, type Config } from '../config/config.ts';
import { baseFolderOf, type LoadOptions } from '../config/load-options.ts';
import type { Folder } from '../files/confine.ts';
import { displayPath, kindOfPath, readText } from '../files/files.ts';
import { originalOf, type BaseRevision } from '../git/base-revision.ts';
import { cachePathOf, describeRemote, mappedFolder, type Remote, type RemoteChart } from '../remote/remote.ts';
import { LoadMessages, UnreadSource, type Content } from '../result/result.ts';
import { parseSharedDocuments } from '../yaml/documents.ts';
import { looksLikeManifest, manifestsIn, notAManifest } from '../yaml/manifests.ts';
import { TrustBoundary, withoutReason } from './trust-boundary.ts';

/** Fetches a source, if the run may. It returns the source's path where that is not `cachePathOf`, as for a pin. */
export type Download = (remote: Remote, copy?: BaseRevision) => Promise<string | undefined>;

/** State shared by one load: its options, its configuration, and caches of what it has read and rendered. */
export class LoadContext {
  readonly options: LoadOptions;
  readonly config: Config;
  readonly copy?: BaseRevision;
  readonly base: string;
  readonly boundary: TrustBoundary;
  /** Without it, the run is offline. */
  readonly #download?: Download;
  readonly #settingFiles: ReadonlySet<string>;
  #files = new Map<string, Content>();
  #paths = new Map<string, string>();
  #results = new Map<string, Promise<unknown>>();

  constructor(options: LoadOptions, config: Config, copy?: BaseRevision, download?: Download) {
    this.copy = copy;
    this.#download = download;
    this.options = options;
    this.config = config;
    this.base = baseFolderOf(options);
    this.boundary = new TrustBoundary(options, config, copy);
    const named = [...(options.rules ?? []), ...valuesFilesOf(options)];
    this.#settingFiles = new Set(named.map((path) => resolve(this.base, path)));
  }

  /** Returns a context for the same load that uses no cluster and no network. */
  offline(): LoadContext {
    const other = new LoadContext({ ...this.options, live: undefined }, this.config, this.copy);
    [other.#files, other.#paths] = [this.#files, this.#paths];
    return other;
  }

  /** Returns a context for a part of the same load that has options of its own, such as a target. */
  with(options: Partial<LoadOptions>): LoadContext {
    const other = new LoadContext({ ...this.options, ...options }, this.config, this.copy, this.#download);
    [other.#files, other.#paths, other.#results] = [this.#files, this.#paths, this.#results];
    return other;
  }

  /** Runs `work` once for each key, however many sources ask for it. */
  once<T>(key: readonly unknown[], work: () => Promise<T>): Promise<T> {
    return cached(this.#results, toJsonText(key), work) as Promise<T>;
  }

  show(path: string): string {
    const { copy } = this;
    const name = displayPath(copy?.commit ? originalOf(path, copy) : path, this.base);
    this.#paths.set(name, path);
    return name;
  }

  /** The file that a manifest came from, unless that is standard input. */
  pathOf(manifest: Manifest): string | undefined {
    return this.#paths.get(manifest.origin.file);
  }

  isConfig(path: string): boolean {
    return basename(path) === CONFIG_NAME || this.#settingFiles.has(path);
  }

  /** Replaces a problem's message if it may quote a file outside the checkout. */
  quotable(problem: Problem, path: string): Problem {
    return this.boundary.isOutside(path) ? { ...problem, message: withoutReason('it is not valid') } : problem;
  }

  /** The local path of a remote source: its mapped folder, or its copy in the cache. Downloads it if this run may. */
  async localPathOf(remote: Remote): Promise<string> {
    const mapped = mappedFolder(remote, this.config);
    if (mapped) return mapped;
    const [unpinned, download] = [cachePathOf(remote), this.#download];
    const path = (download && (await this.once(['download', unpinned], () => download(remote, this.copy)))) ?? unpinned;
    if (kindOfPath(path)) return path;
    const section = { git: 'repositories', artifact: 'repositories', chart: 'charts', file: undefined }[remote.kind];
    const otherwise = section ? `, or give its folder under \`${section}\` in tideway.yaml` : '';
    throw new UnreadSource(
      'not-fetched',
      `${describeRemote(remote)} has not been fetched; run \`tideway fetch\`${otherwise}`,
    );
  }

  /** As `localPathOf`, for a chart. Nothing that the chart refers to may leave its folder. */
  async chartFolderOf(chart: RemoteChart): Promise<Folder> {
    const path = await this.localPathOf(chart);
    return { path, repository: path };
  }

  /** Reads a file found in a folder. One that holds no manifest, such as a values file, is skipped with a note. */
  found(path: string): Content {
    return cached(this.#files, path, () => {
      const messages = new LoadMessages();
      const file = this.show(path);
      const documents = parseSharedDocuments(
        readText(path, messages, file) ?? '',
        file,
        messages,
        this.options.lenient,
      );
      const holdsManifests = documents.length === 0 || documents.some(looksLikeManifest);
      const manifests = holdsManifests ? documents.flatMap((document) => manifestsIn(document, messages)) : [];
      if (!holdsManifests) {
        messages.assumed.push(notAManifest(file));
        // Other tools' files have tags of their own.
        messages.warnings.length = 0;
      }
      for (const problem of messages.problems.splice(0)) messages.problems.push(this.quotable(problem, path));
      return { manifests, files: [path], messages };
    });
  }
}
