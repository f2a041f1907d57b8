import { listAt, textAt } from '../../model/json.ts';
import { readText, wayTo } from '../files/files.ts';
import { Remarks } from '../result/diagnostics.ts';
import { parseDocuments } from '../yaml/documents.ts';
import type { Candidate } from './find-candidates.ts';

/** The release names in the helmfiles found. Next to a GitOps tree, these releases bootstrap a new cluster. */
export function releasesInHelmfiles(candidates: readonly Candidate[]): string[] {
  const ignored = new Remarks();
  return candidates
    .filter(({ kind, path, foundIn }) => kind === 'file' && foundIn && wayTo(foundIn, path).includes('helmfile'))
    .flatMap(({ path }) => parseDocuments(readText(path) ?? '', path, ignored))
    .flatMap(({ value }) => listAt(value, 'releases').flatMap((release) => textAt(release, 'name') ?? []));
}
