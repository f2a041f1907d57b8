import type { Manifest } from '../model/object.ts';
import { Remarks } from './remarks.ts';

/** What a file, a folder, a chart or an overlay gives. */
export interface Content {
  readonly manifests: readonly Manifest[];
  /** The absolute paths of the files that it was made from. */
  readonly files: readonly string[];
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

/** Why a source cannot be read, and how to supply it. */
export class Unread extends Error {
  readonly code: string;
  /** Files that belong to the source all the same, and so are not loose. */
  readonly files: string[] = [];

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/** A source that is at hand and is wrong. Only a lenient reading goes on without it. */
export class Broken extends Unread {}
