import type { Manifest } from '../../model/object.ts';
import { Remarks } from './diagnostics.ts';

/** What a file, a folder, a chart or an overlay gives. */
export interface Content {
  readonly manifests: readonly Manifest[];
  /** The absolute paths of the files that it was made from, and of the folders whose other files it passed over. */
  readonly files: readonly string[];
  /** What a chart's NOTES.txt rendered to. */
  readonly notes?: string;
  readonly remarks: Remarks;
}

export function joinContents(contents: readonly Content[]): Content {
  const remarks = new Remarks();
  for (const content of contents) remarks.add(content.remarks);
  return {
    manifests: contents.flatMap((content) => content.manifests),
    files: contents.flatMap((content) => content.files),
    remarks,
  };
}

/** Files that shaped a source's objects and hold none, and what there is to say of it. */
export function withoutManifests(files: readonly string[], remarks = new Remarks()): Content {
  return { manifests: [], files, remarks };
}
