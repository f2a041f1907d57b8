import { listAt, type Json } from '../../model/json.ts';
import { confined } from '../files/confine.ts';
import { kustomizationIn } from '../files/detect-renderer.ts';
import { readText } from '../files/files.ts';
import type { Folder } from '../render/helm/chart-files.ts';
import { Remarks } from '../result/diagnostics.ts';
import { parseValue } from '../yaml/documents.ts';

/** The `images` of a folder's own kustomization, which Flux and Argo CD edit before they build. */
export function imagesIn({ path, repository }: Folder): readonly Json[] {
  const file = kustomizationIn(path);
  return file ? listAt(parseValue(readText(confined(repository, file), new Remarks()) ?? ''), 'images') : [];
}
