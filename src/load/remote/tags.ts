import semver from 'semver';

export function isRange(revision: string): boolean {
  return /[*^~<>=\s]|\.x\b/.test(revision);
}

/** Helm, helmfile, Flux and Argo CD also take a comma for "and", which the semver library does not. */
export function semverRange(written: string): string {
  return written.replaceAll(',', ' ');
}

export function newestTag(tags: readonly string[], range: string): string {
  const tag = semver.maxSatisfying(tags, semverRange(range));
  if (!tag) throw new Error('no tag is in that range');
  return tag;
}
