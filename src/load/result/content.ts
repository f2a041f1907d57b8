import type { Manifest } from '../../model/object.ts';
import { Remarks } from './diagnostics.ts';

/** The result of reading a file or a folder, or of rendering a chart or an overlay. */
export interface Content {
  readonly manifests: readonly Manifest[];
  /** The absolute paths of the files that were read, and of the folders whose other files were skipped. */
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

/** A result with no manifests, which only records files and messages. */
export function withoutManifests(files: readonly string[], remarks = new Remarks()): Content {
  return { manifests: [], files, remarks };
}
