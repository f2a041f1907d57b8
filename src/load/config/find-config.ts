import { dirname, join, resolve } from 'node:path';
import { distinct } from '../../model/collections.ts';
import { InputError } from '../../model/problem.ts';
import { isInGitFolder, leadsOut } from '../files/confine.ts';
import {
  ancestorsOf,
  checkoutOf,
  displayPath,
  folderAt,
  isInside,
  kindOfPath,
  STANDARD_INPUT,
} from '../files/files.ts';
import { escapingLinkError } from '../files/symlinks.ts';
import { LoadMessages } from '../result/messages.ts';
import { CONFIG_NAME, readConfigs, type Config } from './config.ts';
import { baseFolderOf, type LoadOptions } from './load-options.ts';

/** The tideway.yaml of the root, or the nearest above each path, and the files of `--rules`. */
export function findConfig(options: LoadOptions, messages: LoadMessages): Config {
  const base = baseFolderOf(options);
  const show = (path: string): string => displayPath(path, base);
  const root = options.confined ? base : options.root && resolve(options.root);
  const roots = root ? [root] : [];
  const rootFault = root && !options.confined && escapingLinkError(root, [], show);
  if (rootFault) throw new InputError(rootFault);

  // Paths through an escaping link are skipped here, and reported where they would be read.
  const readable = (given: readonly string[]): string[] =>
    given
      .map((path) => (path === STANDARD_INPUT ? base : resolve(base, path)))
      .filter((path) => !escapingLinkError(path, roots, show));
  const paths = readable(options.paths);
  const nearest = (path: string): string[] => {
    const start = folderAt(path);
    const top = root && isInside(root, start) ? root : (checkoutOf(start) ?? (isInside(base, start) ? base : start));
    const folders = ancestorsOf(start).filter((folder) => isInside(top, folder));
    return folders.filter((folder) => kindOfPath(join(folder, CONFIG_NAME))).slice(0, 1);
  };
  const folders = [...(root && kindOfPath(join(root, CONFIG_NAME)) ? [root] : []), ...paths.flatMap(nearest)];
  const isAllowed = (path: string): boolean => {
    const escapes = options.confined ? leadsOut(base, path) : isInGitFolder(base, path);
    const message = escapes
      ? `the path ${show(path)} leads out of its repository`
      : escapingLinkError(path, roots, show);
    if (message) messages.problems.push({ message });
    return !message;
  };
  const named = (options.rules ?? []).map((file) => resolve(base, file));
  const files = distinct([...folders.map((folder) => join(folder, CONFIG_NAME)), ...named]).filter(isAllowed);
  const config = readConfigs(files, messages, show);

  const own = [...roots, ...folders, ...paths.map((path) => checkoutOf(path) ?? path)];
  // No pull request can have written a file that the user names outside the checkout.
  const isUsers = (file: string): boolean => !paths.some((path) => isInSameCheckout(path, file));
  const users = readConfigs(
    named.filter((file) => files.includes(file) && isUsers(file) && !roots.some((each) => isInside(each, file))),
    new LoadMessages(),
  );
  return {
    ...config,
    repositories: config.repositories?.filter(({ path }) => isAllowed(path)),
    charts: config.charts?.filter(({ path }) => isAllowed(path)),
    trusted: [
      ...own,
      ...readable(options.values ?? []),
      ...[...(users.repositories ?? []), ...(users.charts ?? [])].map(({ path }) => path),
    ],
  };
}

function isInSameCheckout(path: string, file: string): boolean {
  const checkout = checkoutOf(path);
  return checkout !== undefined && isInside(checkout, dirname(file));
}
