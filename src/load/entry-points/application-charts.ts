import { join } from 'node:path';
import { leadsOut } from '../files/confine.ts';
import { filesUnder, kindOfPath, readText, relativePath } from '../files/files.ts';
import { matchesPath } from '../files/globs.ts';
import type { Candidate } from './candidates.ts';

/**
 * Returns the folders of the charts that an Application in another chart's templates names. Such a template often
 * renders nothing without an environment's values, but it still shows that Argo CD deploys those charts.
 */
export function chartsOfApplications(candidates: readonly Candidate[]): Set<string> {
  const charts = candidates.filter(({ kind, foundIn }) => kind === 'helm' && foundIn);
  const globs = charts.length > 1 ? charts.flatMap(({ path }) => templatesOf(path).flatMap(sourcePathsIn)) : [];
  const isNamed = ({ path, foundIn }: Candidate): boolean =>
    globs.some((glob) => matchesPath(glob, relativePath(foundIn!, path)));
  return new Set(charts.filter(isNamed).map(({ path }) => path));
}

function templatesOf(chart: string): string[] {
  const isOwn = (path: string): boolean => !leadsOut(chart, path);
  const folder = join(chart, 'templates');
  const files = kindOfPath(folder) && isOwn(folder) ? filesUnder(folder, { enter: isOwn }) : [];
  return files.filter(isOwn).map((file) => readText(file) ?? '');
}

/** Returns each `path` of a template of Applications as a glob, unless it has no fixed start. */
function sourcePathsIn(template: string): string[] {
  if (!/^kind: "?Application(Set)?\b/m.test(template) || !template.includes('argoproj.io/')) return [];
  return [...template.matchAll(/^[ -]*path: ["']?(?:\.\/)?(\w[^"'\r\n]{0,200})/gm)].map(([, path]) =>
    path!.trim().replace(/\{\{.*?(\}\}|$)/g, '*'),
  );
}
