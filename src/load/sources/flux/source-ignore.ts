import { dirname, join } from 'node:path';
import { cached } from '../../../model/collections.ts';
import { textAt, textsAt, type Json } from '../../../model/json.ts';
import { confined } from '../../files/confine.ts';
import { isInside, kindOfPath, readText, relativePath } from '../../files/files.ts';
import { matchesName, matchesSteps } from '../../files/globs.ts';

/** What Flux leaves out of an artifact when the source has no patterns of its own. */
const DEFAULT_PATTERNS = `*.jpg *.jpeg *.gif *.png *.wmv *.flv *.tar.gz *.zip .github/ .circleci/ .travis.yml
  .gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml codeship-services.yml codeship-steps.yml .goreleaser.yml
  .sops.yaml .flux.yaml`.split(/\s+/);

/** Returns whether a file is left out of a source's artifact by `.sourceignore`, `ignore` or `sparseCheckout`. */
export function ignoredFilesOf(repository: string, spec: Json | undefined): (file: string) => boolean {
  const stated = patternsIn(textAt(spec, 'ignore') ?? '');
  const checkedOut = textsAt(spec, 'sparseCheckout').map((folder) => join(repository, folder));
  const byFolder = new Map<string, string[]>();
  const patternsOf = (folder: string): string[] =>
    cached(byFolder, folder, () => {
      const file = join(folder, '.sourceignore');
      return kindOfPath(file) ? patternsIn(readText(confined(repository, file)) ?? '') : [];
    });
  return (file) => {
    if (file === repository || !isInside(repository, file)) return false;
    if (checkedOut.length > 0 && !checkedOut.some((folder) => isInside(folder, file))) return true;
    const rules = stated.map((pattern) => ({ pattern, folder: repository }));
    for (let folder = file; folder !== repository && folder !== dirname(folder);) {
      folder = dirname(folder);
      rules.unshift(...patternsOf(folder).map((pattern) => ({ pattern, folder })));
    }
    if (rules.length === 0) rules.push(...DEFAULT_PATTERNS.map((pattern) => ({ pattern, folder: repository })));
    const last = rules.findLast(({ pattern, folder }) =>
      matches(pattern.replace(/^!/, ''), relativePath(folder, file)),
    );
    return last !== undefined && !last.pattern.startsWith('!');
  };
}

function patternsIn(text: string): string[] {
  return text
    .split('\n')
    .map((line) => line.trimEnd())
    .filter((line) => line !== '' && !line.startsWith('#'));
}

/** Unlike git, Flux tests each file by itself, so `!` can bring back a file of an excluded folder. */
function matches(pattern: string, file: string): boolean {
  const isForFolders = pattern.endsWith('/');
  const glob = isForFolders ? pattern.slice(0, -1) : pattern;
  const steps = file.split('/').slice(0, isForFolders ? -1 : undefined);
  if (!glob.includes('/')) return steps.some((step) => matchesName(glob, step));
  return matchesSteps([...glob.split('/').filter(Boolean), '**'], steps);
}
