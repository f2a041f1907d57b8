import semver from 'semver';

export function isRange(revision: string): boolean {
  return /[*^~<>=\s]|\.x\b/.test(revision);
}

export function newestTag(tags: readonly string[], range: string): string {
  // Flux and Argo CD also take a comma for "and".
  const tag = semver.maxSatisfying(tags, range.replaceAll(',', ' '));
  if (!tag) throw new Error('no tag is in that range');
  return tag;
}
