import { basename, resolve } from 'node:path';
import { cached } from '../model/collections.ts';
import type { Manifest } from '../model/object.ts';
import type { DeployerName } from '../model/stack.ts';
import type { Config } from './config.ts';
import type { Content } from './content.ts';
import { parseDocuments } from './documents.ts';
import { readText, shown } from './files.ts';
import { looksLikeManifest, manifestsIn } from './manifests.ts';
import { Remarks } from './remarks.ts';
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

/** One run over the user's files: what was asked for, and what has been read so far. */
export class Reading {
  readonly options: LoadOptions;
  readonly config: Config;
  readonly #ruleFiles: ReadonlySet<string>;
  readonly #files = new Map<string, Content>();
  readonly #paths = new Map<string, string>();

  constructor(options: LoadOptions, config: Config) {
    this.options = options;
    this.config = config;
    this.#ruleFiles = new Set(options.rules?.map((path) => resolve(path)));
  }

  show(path: string): string {
    const name = shown(path);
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
