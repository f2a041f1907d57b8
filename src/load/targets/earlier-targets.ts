import { dirname, join } from 'node:path';
import { CONFIG_NAME, readConfigs, type Config } from '../config/config.ts';
import { labelOfTarget, targetWithPaths, type Target } from '../config/target.ts';
import { leadsOut } from '../files/confine.ts';
import { displayPath, kindOfPath } from '../files/files.ts';
import { originalOf, pathInCopy, type BaseRevision } from '../git/base-revision.ts';
import { LoadMessages } from '../result/result.ts';

/**
 * What each target was in an earlier revision, under the name that it has now. A change may move a target, or give it
 * other values, so that revision's own tideway.yaml is asked first. A target that did not exist then is left out.
 */
export function earlierTargets(targets: readonly Target[], config: Config, copy: BaseRevision, base: string): Target[] {
  const labelOf = (target: Target): string =>
    labelOfTarget(target, (path) => displayPath(originalOf(path, copy), base));
  const file = config.folder && pathInCopy(join(config.folder, CONFIG_NAME), copy);
  const isReadable = file && dirname(file) !== config.folder && !leadsOut(copy.folder, file);
  const declared = (isReadable && readConfigs([file], new LoadMessages()).targets) || [];
  const current = (config.targets ?? []).map(labelOf);
  const gone = declared.filter((target) => !current.includes(labelOf(target)));

  return targets.flatMap((target) => {
    const name = labelOf(target);
    const unchanged = targetWithPaths(target, (path) => pathInCopy(path, copy));
    const renamed = gone.filter(({ paths }) => String(paths) === String(unchanged.paths));
    const former = [
      declared.find((other) => labelOf(other) === name),
      unchanged,
      renamed.length === 1 ? renamed[0] : undefined,
    ].find((one) => one && one.paths.some(kindOfPath) && one.values.every(kindOfPath));
    if (!former) return [];
    // Where tideway.yaml changes the release, the namespace or the deployer, it corrects itself, and moves no object.
    return { ...target, name, paths: former.paths.filter(kindOfPath), values: former.values };
  });
}
