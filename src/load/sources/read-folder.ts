import { listAt, type Json } from '../../model/json.ts';
import type { LoadContext } from '../context/load-context.ts';
import { confined, isEscapingLink, type Folder } from '../files/confine.ts';
import { kustomizationIn } from '../files/detect-renderer.ts';
import { filesUnder, kindOfPath } from '../files/files.ts';
import { joinContents, LoadMessages, withoutManifests, type Content } from '../result/result.ts';
import { readValue } from '../yaml/documents.ts';

interface FileFilter {
  readonly enters: (folder: string) => boolean;
  readonly takes: (file: string) => boolean;
}

export function readFolder({ path, repository }: Folder, { enters, takes }: FileFilter, context: LoadContext): Content {
  if (kindOfPath(path) === 'file') return context.found(path);
  const messages = new LoadMessages();
  // Flux and Argo CD apply hidden files too. `check` skips them, since most are other tools' settings.
  const skip = context.options.live && ((name: string): boolean => name === '.git');
  const enter = (folder: string): boolean => enters(folder) && Boolean(confined(repository, folder));
  const all = filesUnder(path, { messages, enter, skip });
  const files = all.filter((file) => !context.isConfig(file) && takes(file));
  const contents = files.map((file) => context.found(confined(repository, file)));
  return joinContents([withoutManifests([path], messages), ...contents]);
}

export function filesAt(path: string): string[] {
  return kindOfPath(path) === 'folder' ? filesUnder(path, { enter: (folder) => !isEscapingLink(folder, []) }) : [path];
}

/** Like `filesAt`, but empty for a source at its repository's root, which would otherwise own every file. */
export function filesOwnedBy({ path, repository }: Folder): string[] {
  return path === repository ? [] : filesAt(path);
}

/** Flux and Argo CD edit these `images` before they build. */
export function imagesIn({ path, repository }: Folder): readonly Json[] {
  const file = kustomizationIn(path);
  return file ? listAt(readValue(confined(repository, file)), 'images') : [];
}
