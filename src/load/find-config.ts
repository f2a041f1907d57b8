import { join, resolve } from 'node:path';
import { distinct } from '../model/collections.ts';
import type { Config } from './config.ts';
import { leadsOut } from './confine.ts';
import { checkoutOf, folderAt, isInside, kindOfPath, shown, STANDARD_INPUT, upwardsFrom } from './files.ts';
import { baseOf, type LoadOptions } from './options.ts';
import type { Remarks } from './remarks.ts';
import { CONFIG_NAME, readConfigs } from './rule-files.ts';

/** The tideway.yaml of the root, or the nearest above each path, and the files of `--rules`. */
export function findConfig(options: LoadOptions, remarks: Remarks): Config {
  const base = baseOf(options);
  const root = options.confined ? base : options.root && resolve(options.root);
  const nearest = (path: string): string[] => {
    const start = path === STANDARD_INPUT ? base : folderAt(resolve(base, path));
    const top = root && isInside(root, start) ? root : (checkoutOf(start) ?? (isInside(base, start) ? base : start));
    const folders = upwardsFrom(start).filter((folder) => isInside(top, folder));
    return folders.filter((folder) => kindOfPath(join(folder, CONFIG_NAME))).slice(0, 1);
  };
  const folders = [...(root && kindOfPath(join(root, CONFIG_NAME)) ? [root] : []), ...options.paths.flatMap(nearest)];
  const files = [
    ...folders.map((folder) => join(folder, CONFIG_NAME)),
    ...(options.rules ?? []).map((file) => resolve(base, file)),
  ];
  const isAllowed = (path: string): boolean => {
    if (!options.confined || !leadsOut(base, path)) return true;
    remarks.problems.push({ message: `the path ${shown(path, base)} leads out of its repository` });
    return false;
  };
  const config = readConfigs(distinct(files).filter(isAllowed), remarks, (path) => shown(path, base));
  return {
    ...config,
    repositories: config.repositories?.filter(({ path }) => isAllowed(path)),
    charts: config.charts?.filter(({ path }) => isAllowed(path)),
  };
}
