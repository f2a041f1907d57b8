import { resolve } from 'node:path';
import { branchesOf, filesOf, type Branch } from './branches.ts';
import type { Content } from './content.ts';
import { filesUnder, kindOfPath, MANIFEST_FILE, readStandardInput, readText, STANDARD_INPUT } from './files.ts';
import { parseManifests } from './manifests.ts';
import type { Reading } from './reading.ts';
import { Remarks } from './remarks.ts';

/** A file that no source points at, with the tree under it. */
export interface Entry extends Content {
  readonly path: string;
  readonly branches: readonly Branch[];
}

export async function readEntries(reading: Reading, remarks: Remarks): Promise<Entry[]> {
  const { paths, namespace, follow } = reading.options;
  const contents = new Map<string, Content>();
  for (const given of paths) {
    const path = given === STANDARD_INPUT ? given : resolve(given);
    if (given !== STANDARD_INPUT && kindOfPath(path) === 'folder') {
      const files = filesUnder(path, remarks).filter((file) => MANIFEST_FILE.test(file) && !reading.isConfig(file));
      for (const file of files) if (!contents.has(file)) contents.set(file, reading.found(file));
    } else if (!reading.isConfig(path)) {
      const own = new Remarks();
      const text = given === STANDARD_INPUT ? await readStandardInput(own) : readText(path, own);
      const file = given === STANDARD_INPUT ? given : reading.show(path);
      contents.set(path, { manifests: parseManifests(text ?? '', file, own), files: [path], remarks: own });
    }
  }
  const site = { reading, namespace, around: [[...contents.values()].flatMap((content) => content.manifests)] };
  let entries: Entry[] = [];
  const claimed = new Set<string>();
  for (const [path, content] of contents) {
    if (claimed.has(path)) continue;
    const branches = follow ? await branchesOf(content.manifests, site) : [];
    const files = filesOf(branches);
    for (const file of files) claimed.add(file);
    if (files.size > 0) entries = entries.filter((entry) => !files.has(entry.path));
    const holder = branches.find((branch) => filesOf([branch]).has(path));
    entries.push({ ...content, path, branches, ...(holder && { manifests: [holder.owner], branches: [holder] }) });
  }
  return entries;
}
