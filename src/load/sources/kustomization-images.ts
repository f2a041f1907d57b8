import { listAt, type Json } from '../../model/json.ts';
import { confined } from '../confine.ts';
import { parseValue } from '../documents.ts';
import { readText } from '../files.ts';
import { Remarks } from '../remarks.ts';
import type { Folder } from '../render/chart-files.ts';
import { kustomizationIn } from '../tools.ts';

/** The `images` of a folder's own kustomization, which Flux and Argo CD edit before they build. */
export function imagesIn({ path, repository }: Folder): readonly Json[] {
  const file = kustomizationIn(path);
  return file ? listAt(parseValue(readText(confined(repository, file), new Remarks()) ?? ''), 'images') : [];
}
