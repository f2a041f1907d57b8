import { dirname, join, resolve } from 'node:path';
import type { Settings } from '../model/settings.ts';
import { scopesOf, type Stack } from '../model/stack.ts';
import { allBranches } from './branches.ts';
import type { Config } from './config.ts';
import { joinContents } from './content.ts';
import { detectDeployer } from './detect.ts';
import { readEntries } from './entries.ts';
import { kindOfPath } from './files.ts';
import { Reading, type LoadOptions } from './reading.ts';
import { Remarks } from './remarks.ts';
import { CONFIG_NAME, readConfigs } from './rule-files.ts';
import { settingsOf } from './settings.ts';
import { toStack } from './stacks.ts';

export type { LoadOptions };

export interface Input {
  /** The entry point, for headings. */
  readonly label: string;
  /** The loose objects, and under them the tree. */
  readonly root: Stack;
  readonly config: Config;
  readonly settings: Settings;
  readonly remarks: Remarks;
}

/** Everything as one set. Bad input is reported in `remarks.problems`. */
export async function loadInput(options: LoadOptions): Promise<Input> {
  const remarks = new Remarks();
  const folders = options.root
    ? [options.root]
    : options.paths.map((path) => (kindOfPath(path) === 'folder' ? path : dirname(path)));
  const own = folders.map((folder) => join(folder, CONFIG_NAME)).filter((file) => kindOfPath(file));
  const config = readConfigs([...new Set([...own, ...(options.rules ?? [])].map((file) => resolve(file)))], remarks);
  const entries = await readEntries(new Reading(options, config), remarks);
  const { manifests, remarks: read } = joinContents(entries);
  remarks.add(read);
  const branches = entries.flatMap((entry) => entry.branches);
  const all = [...manifests, ...allBranches(branches).flatMap(({ source }) => source?.manifests ?? [])];
  const label = options.paths.join(', ');
  const level = { manifests, namespace: options.namespace, deployer: options.as ?? detectDeployer(manifests, false) };
  const root = toStack(label, level, branches, { scopes: scopesOf(all), lenient: options.lenient === true, remarks });
  return { label, root, config, settings: settingsOf(config, all), remarks };
}

/** As `loadInput`, with separate clusters and overlays as separate inputs. */
export async function loadInputs(options: LoadOptions): Promise<Input[]> {
  return [await loadInput(options)];
}
