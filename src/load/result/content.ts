import type { Manifest } from '../../model/object.ts';
import { LoadMessages } from './messages.ts';

/** The result of reading a file or a folder, or of rendering a chart or an overlay. */
export interface Content {
  readonly manifests: readonly Manifest[];
  /** The absolute paths of the files that were read, and of the folders whose other files were skipped. */
  readonly files: readonly string[];
  /** What a chart's NOTES.txt rendered to. */
  readonly notes?: string;
  readonly messages: LoadMessages;
}

export function joinContents(contents: readonly Content[]): Content {
  const messages = new LoadMessages();
  for (const content of contents) messages.add(content.messages);
  return {
    manifests: contents.flatMap((content) => content.manifests),
    files: contents.flatMap((content) => content.files),
    messages,
  };
}

export function withoutManifests(files: readonly string[], messages = new LoadMessages()): Content {
  return { manifests: [], files, messages };
}
