import { basename, join, relative, resolve } from 'node:path';
import { cached } from '../model/collections.ts';
import { toJsonText } from '../model/json.ts';
import type { Manifest } from '../model/object.ts';
import type { DeployerName } from '../model/stack.ts';
import type { Config } from './config.ts';
import type { Content } from './content.ts';
import { parseDocuments } from './documents.ts';
import { isInside, readText, shown } from './files.ts';
import { looksLikeManifest, manifestsIn } from './manifests.ts';
import { Remarks } from './remarks.ts';
import type { Remote } from './remote/remote.ts';
import { CONFIG_NAME } from './rule-files.ts';

export interface LoadOptions {
  /** Files, folders, and `-` for standard input. */
  readonly paths: readonly string[];
  readonly namespace: string;
  /** Detected if absent. */
  readonly as?: DeployerName;
  /** Read the sources of Applications, ApplicationSets, Flux Kustomizations and HelmReleases as child stacks. */
  readonly follow: boolean;
  readonly rules?: readonly string[];
  readonly root?: string;
  readonly values?: readonly string[];
  readonly set?: readonly string[];
  /** The Helm release name of a chart among `paths`. */
  readonly release?: string;
  /** What was found rather than named, and cannot be parsed or rendered, is unread instead of an error. */
  readonly lenient?: boolean;
}

/** Another revision of the user's files, which stands in for them. */
export interface Mirror {
  readonly folder: string;
  /** The folder that it stands for. */
  readonly original: string;
  /** Present if it was exported from git. */
  readonly commit?: string;
}

/** Where the user has the file that a mirror's path stands for. */
export function originalOf(path: string, mirror: Mirror | undefined): string {
  return mirror && isInside(mirror.folder, path) ? join(mirror.original, relative(mirror.folder, path)) : path;
}

export function mirrored(path: string, mirror: Mirror): string {
  return isInside(mirror.original, path) ? join(mirror.folder, relative(mirror.original, path)) : path;
}

export function shownIn(mirror: Mirror | undefined, path: string): string {
  return shown(mirror?.commit ? originalOf(path, mirror) : path);
}

export interface Circumstances {
  readonly mirror?: Mirror;
  /** Fills the cache with a remote source. Without it, reading is offline. */
  readonly download?: (remote: Remote) => Promise<void>;
}

/** One run over the user's files: what was asked for, and what has been read so far. */
export class Reading {
  readonly options: LoadOptions;
  readonly config: Config;
  readonly circumstances: Circumstances;
  readonly #ruleFiles: ReadonlySet<string>;
  readonly #files = new Map<string, Content>();
  readonly #paths = new Map<string, string>();
  readonly #results = new Map<string, Promise<unknown>>();

  constructor(options: LoadOptions, config: Config, circumstances: Circumstances = {}) {
    this.circumstances = circumstances;
    this.options = options;
    this.config = config;
    this.#ruleFiles = new Set(options.rules?.map((path) => resolve(path)));
  }

  /** Does a piece of work once in this run, however many sources ask for it. */
  once<T>(key: readonly unknown[], work: () => Promise<T>): Promise<T> {
    return cached(this.#results, toJsonText(key), work) as Promise<T>;
  }

  show(path: string): string {
    const name = shownIn(this.circumstances.mirror, path);
    this.#paths.set(name, path);
    return name;
  }

  /** The file that a manifest came from, unless that is standard input. */
  pathOf(manifest: Manifest): string | undefined {
    return this.#paths.get(manifest.origin.file);
  }

  isConfig(path: string): boolean {
    return basename(path) === CONFIG_NAME || this.#ruleFiles.has(path);
  }

  /** A file that was found in a folder, where it may be a values file or the like. */
  found(path: string): Content {
    return cached(this.#files, path, () => {
      const remarks = new Remarks();
      const file = this.show(path);
      const documents = parseDocuments(readText(path, remarks, file) ?? '', file, remarks);
      if (documents.length === 0 || documents.some(looksLikeManifest)) {
        return { manifests: documents.flatMap((document) => manifestsIn(document, remarks)), files: [path], remarks };
      }
      const message = `${file} holds no manifest, and was passed over.`;
      remarks.assumed.push({ code: 'not-a-manifest', message, origin: { file, line: 1 } });
      return { manifests: [], files: [path], remarks };
    });
  }
}
