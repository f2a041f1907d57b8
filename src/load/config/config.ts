import { dirname, join, resolve } from 'node:path';
import * as v from 'valibot';
import type { Acceptance } from '../../model/acceptance.ts';
import { distinct } from '../../model/collections.ts';
import type { Path } from '../../model/json.ts';
import type { Origin } from '../../model/object.ts';
import { InputError, problemAt } from '../../model/problem.ts';
import type { SeveritySetting } from '../../model/severity.ts';
import type { Rule } from '../../needs/rules/rule.ts';
import { escapingLinkError, isInGitFolder, leadsOut } from '../files/confine.ts';
import {
  ancestorsOf,
  checkoutOf,
  displayPath,
  folderAt,
  isInside,
  kindOfPath,
  readText,
  STANDARD_INPUT,
} from '../files/files.ts';
import { LoadMessages } from '../result/result.ts';
import { parseDocuments, type Document } from '../yaml/documents.ts';
import { valuesFilesOf } from './chart-options.ts';
import { baseFolderOf, type LoadOptions } from './load-options.ts';
import { ruleErrors } from './rule-errors.ts';
import { ConfigSchema, explainIssue, type ConfigFile } from './schema.ts';
import { targetWithPaths, type Target } from './target.ts';

export interface Config extends Omit<ConfigFile, '$schema' | 'targets' | 'rules' | 'accept' | 'severity'> {
  /** The folder of the nearest tideway.yaml, if there is one. */
  readonly folder?: string;
  readonly targets?: readonly Target[];
  readonly rules: readonly Rule[];
  readonly accept: readonly Acceptance[];
  readonly severity?: readonly SeveritySetting[];
  /** The paths that the user named, as opposed to those reached only through the checkout's mappings. */
  readonly trusted?: readonly string[];
}

export function parseConfig(text: string, file: string, messages: LoadMessages): Config {
  return mergeConfigs(parseDocuments(text, file, messages).flatMap((document) => configIn(document, messages) ?? []));
}

/** Lists add up, and a later setting wins. */
function mergeConfigs(configs: readonly Config[]): Config {
  return {
    rules: configs.flatMap((config) => config.rules),
    accept: configs.flatMap((config) => config.accept),
    severity: configs.flatMap((config) => config.severity ?? []),
    targets: configs.flatMap((config) => config.targets ?? []),
    repositories: configs.flatMap((config) => config.repositories ?? []),
    charts: configs.flatMap((config) => config.charts ?? []),
    plugins: configs.flatMap((config) => config.plugins ?? []),
    clusters: configs.flatMap((config) => config.clusters ?? []),
    ignore: configs.flatMap((config) => config.ignore ?? []),
    argocd: configs.reduce((merged, config) => ({ ...merged, ...config.argocd }), {}),
    helm: configs.reduce((merged, config) => ({ ...merged, ...config.helm }), {}),
  };
}

function configIn(document: Document, messages: LoadMessages): Config | undefined {
  const at = (...path: Path): Origin => ({ file: document.origin.file, line: document.lineOf(path) });
  const result = v.safeParse(ConfigSchema, withoutEmptySections(document.value), {
    message: ({ expected }) => `expected ${expected?.toLowerCase()}`,
  });
  if (!result.success) {
    for (const issue of result.issues) {
      const { path, message } = explainIssue(issue);
      messages.problems.push(problemAt(at(...path), message));
    }
    return undefined;
  }
  const { rules = [], accept = [], severity, targets = [], ...settings } = result.output;
  const valid = rules.flatMap((rule, index) => {
    const errors = ruleErrors(rule);
    for (const { path, message } of errors) {
      messages.problems.push(problemAt(at('rules', index, ...path), `rule ${rule.name}: ${message}`));
    }
    return errors.length > 0 ? [] : { ...rule, origin: at('rules', index) };
  });
  return {
    ...settings,
    rules: valid,
    targets: targets.map(({ path, values = [], ...target }, index) => ({
      ...target,
      paths: [path].flat(),
      values: [values].flat(),
      origin: at('targets', index),
    })),
    severity: severity?.map((entry) => ({ ...entry, level: entry.level || 'off' })),
    accept: accept.map((entry, index) => ({ ...entry, origin: at('accept', index) })),
  };
}

/** `rules:` with every entry commented out is null. */
function withoutEmptySections(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).filter(([, section]) => section !== null));
}

export const CONFIG_NAME = 'tideway.yaml';

/** The paths in the result are absolute. */
export function readConfigs(paths: readonly string[], messages: LoadMessages, show = displayPath): Config {
  return mergeConfigs(
    paths.map((path) => {
      const config = parseConfig(readText(path, messages, show(path)) ?? '', show(path), messages);
      return withPaths(config, (relative) => resolve(dirname(path), relative));
    }),
  );
}

export function withPaths(config: Config, change: (path: string) => string): Config {
  return {
    ...config,
    repositories: config.repositories?.map((entry) => ({ ...entry, path: change(entry.path) })),
    charts: config.charts?.map((entry) => ({ ...entry, path: change(entry.path) })),
    targets: config.targets?.map((target) => targetWithPaths(target, change)),
    ignore: config.ignore?.map(change),
  };
}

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
  const checkouts = paths.flatMap((path) => checkoutOf(path) ?? []);
  const isUsers = (file: string): boolean =>
    !checkouts.some((checkout) => isInside(checkout, dirname(file))) && !(root && isInside(root, file));
  const usersFiles = named.filter((file) => files.includes(file) && isUsers(file));
  const { repositories = [], charts = [] } = readConfigs(usersFiles, new LoadMessages());
  return {
    ...config,
    folder: folders[0],
    repositories: config.repositories?.filter(({ path }) => isAllowed(path)),
    charts: config.charts?.filter(({ path }) => isAllowed(path)),
    trusted: [
      ...own,
      ...readable(valuesFilesOf(options).filter((path) => path !== STANDARD_INPUT)),
      ...[...repositories, ...charts].map(({ path }) => path),
    ],
  };
}
