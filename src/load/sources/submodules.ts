import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { confined } from '../files/confine.ts';
import { isInside, kindOfPath, readText } from '../files/files.ts';
import type { Folder } from '../render/helm/chart-files.ts';
import { Unread } from '../result/content.ts';
import { Remarks } from '../result/diagnostics.ts';

/** Throws if a folder holds a git submodule that is not checked out, since its objects would seem to be removed. */
export function refuseMissingSubmodules({ path, repository }: Folder): void {
  const list = join(repository, '.gitmodules');
  const text = kindOfPath(list) ? readText(confined(repository, list), new Remarks()) : undefined;
  for (const [, name = ''] of text?.matchAll(/^[ \t]*path[ \t]*=[ \t]*(\S.*)/gm) ?? []) {
    const module = join(repository, name.trim());
    if (!isInside(path, module) && !isInside(module, path)) continue;
    if (kindOfPath(module) === 'folder' && readdirSync(module).length > 0) continue;
    const remedy = 'check it out, and give that checkout under `repositories` in tideway.yaml';
    throw new Unread('not-fetched', `its submodule ${name.trim()} is not checked out; ${remedy}`);
  }
}
