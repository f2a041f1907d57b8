import type { Reading } from '../context/load-context.ts';
import { confined } from '../files/confine.ts';
import { filesUnder, kindOfPath } from '../files/files.ts';
import type { Folder } from '../render/helm/chart-files.ts';
import { joinContents, withoutManifests, type Content } from '../result/content.ts';
import { Remarks } from '../result/diagnostics.ts';

export interface Choice {
  readonly enters: (folder: string) => boolean;
  readonly takes: (file: string) => boolean;
}

/** The plain manifests of a source's folder. */
export function readFolder({ path, repository }: Folder, { enters, takes }: Choice, reading: Reading): Content {
  if (kindOfPath(path) === 'file') return reading.found(path);
  const remarks = new Remarks();
  // Flux and Argo CD apply hidden files too. A check passes over them, since most are other tools' settings.
  const skip = reading.options.live && ((name: string): boolean => name === '.git');
  const all = filesUnder(path, remarks, (folder) => enters(folder) && Boolean(confined(repository, folder)), skip);
  const files = all.filter((file) => !reading.isConfig(file) && takes(file));
  return joinContents([
    withoutManifests([path], remarks),
    ...files.map((file) => reading.found(confined(repository, file))),
  ]);
}
