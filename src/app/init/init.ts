import { join } from 'node:path';
import { CONFIG_NAME, findConfig } from '../../load/config/config.ts';
import { baseFolderOf } from '../../load/config/load-options.ts';
import type { TargetSpec } from '../../load/config/schema.ts';
import { labelOfTarget, type Target } from '../../load/config/target.ts';
import { displayPath, isInside, kindOfPath, readBytes, realPathOf, relativePath } from '../../load/files/files.ts';
import { replaceFile } from '../../load/files/replace-file.ts';
import { PinnedSources } from '../../load/remote/pinned-sources.ts';
import { LoadMessages } from '../../load/result/result.ts';
import { InputError, throwIfAny } from '../../model/problem.ts';
import { checkedInput } from '../check.ts';
import { withTargets } from './add-targets.ts';
import { findTargets, type FoundTarget } from './find-targets.ts';

interface InitResult {
  readonly file: string;
  readonly added: readonly TargetSpec[];
  /** The number of targets that the file had. */
  readonly kept: number;
  readonly rejected: readonly { readonly target: string; readonly why: string }[];
}

/** Adds what the working folder deploys to the nearest tideway.yaml, or to a new one. It uses no network. */
export async function init(namespace: string): Promise<InitResult> {
  const options = checkedInput(['.'], { namespace, useCiValues: false });
  const [top, messages] = [baseFolderOf(options), new LoadMessages()];
  const config = findConfig(options, messages);
  throwIfAny(messages.problems);
  const { folder = top, targets: existing = [] } = config;
  const { targets, rejected } = await findTargets(top, options, config, new PinnedSources(options, false).pathOf);
  if (targets.length + existing.length === 0)
    throw new InputError('there is no manifest, chart or overlay in this folder');

  const isNew = (target: FoundTarget): boolean => !existing.some((old) => covers(old, target));
  const show = (path: string): string => relativePath(folder, path) || '.';
  const fresh = targets.filter(isNew);
  const labels = [...existing, ...fresh].map((target) => labelOfTarget(target, show));
  const isUnique = (name?: string): boolean => labels.filter((label) => label === name).length === 1;
  const added = fresh.map((target) =>
    specOf({ ...target, name: isUnique(target.name) ? target.name : undefined }, show),
  );
  const file = join(folder, CONFIG_NAME);
  if (added.length > 0)
    replaceFile(realPathOf(file), withTargets(kindOfPath(file) ? readBytes(file).toString() : '', added));
  return {
    file: displayPath(file),
    added,
    kept: existing.length,
    rejected: rejected
      .filter(({ target }) => isNew(target))
      .map(({ target, why }) => ({ target: labelOfTarget({ ...target, name: undefined }, show), why })),
  };
}

/** The user may have given a target more values, or replaced several targets by their folder. */
function covers(old: Target, { paths, values, environment }: FoundTarget): boolean {
  const holds = paths.some((path) => old.paths.some((folder) => isInside(folder, path)));
  const last = values.at(-1);
  return holds && old.environment === environment && (last === undefined || old.values.includes(last));
}

function specOf(
  { name, paths, values, release, namespace, environment, deployer }: FoundTarget,
  show: (path: string) => string,
): TargetSpec {
  return {
    ...(name && { name }),
    path: paths.length === 1 ? show(paths[0]!) : paths.map(show),
    ...(values.length > 0 && { values: values.map(show) }),
    ...(release && { release }),
    ...(namespace && { namespace }),
    ...(environment && { environment }),
    ...(deployer && { deployer }),
  };
}
