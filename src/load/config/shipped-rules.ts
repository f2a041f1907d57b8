import { basename, dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { throwIfAny } from '../../model/problem.ts';
import type { Rule } from '../../needs/rule.ts';
import { filesUnder, readText, shown } from '../files/files.ts';
import { Remarks } from '../result/diagnostics.ts';
import { mergeConfigs, parseConfig, type Config } from './config.ts';

export const CONFIG_NAME = 'tideway.yaml';

/** The paths in the result are absolute. */
export function readConfigs(paths: readonly string[], remarks: Remarks, show = shown): Config {
  return mergeConfigs(
    paths.map((path) => {
      const config = parseConfig(readText(path, remarks, show(path)) ?? '', show(path), remarks);
      return withPaths(config, (relative) => resolve(dirname(path), relative));
    }),
  );
}

export function withPaths(config: Config, change: (path: string) => string): Config {
  return {
    ...config,
    repositories: config.repositories?.map((entry) => ({ ...entry, path: change(entry.path) })),
    charts: config.charts?.map((entry) => ({ ...entry, path: change(entry.path) })),
    ignore: config.ignore?.map(change),
  };
}

/** The rule files as JSON. The bundler defines it. */
declare const COMPILED_RULES: string | undefined;

let shipped: readonly Rule[] | undefined;

/** What Tideway knows of particular operators. */
export function shippedRules(): readonly Rule[] {
  return (shipped ??= typeof COMPILED_RULES === 'string' ? (JSON.parse(COMPILED_RULES) as Rule[]) : readShippedRules());
}

function readShippedRules(): Rule[] {
  const remarks = new Remarks();
  const rules = filesUnder(fileURLToPath(new URL('../../../rules', import.meta.url)), remarks).flatMap(
    (path) => parseConfig(readText(path, remarks) ?? '', `rules/${basename(path)}`, remarks).rules,
  );
  throwIfAny(remarks.problems);
  return rules.map((rule) => ({ ...rule, source: 'shipped' }));
}
