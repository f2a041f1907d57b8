// The charts of a revision, and what changes in their values from one revision to the next.
import { isDeepStrictEqual } from 'node:util';
import { formatPath } from '../kube/value-paths.ts';
import type { ChartRelease } from '../model/chart-release.ts';
import { distinct, groupBy } from '../model/collections.ts';
import { isRecord, valueAt, type Json, type JsonObject, type Path } from '../model/json.ts';
import { listed } from '../model/phrases.ts';
import { allStacks, type Stack } from '../model/stack.ts';
import { isUnread } from './entries-of-stack.ts';
import type { Desired } from './revision.ts';

type Releases = readonly ChartRelease[] | undefined;

export function releasesOfStack(root: Stack): ChartRelease[] {
  return allStacks([root]).flatMap(({ owner, releases = [] }) =>
    releases.map((release) => (owner ? { ...release, owner: owner.key } : release)),
  );
}

/** A source that was not read keeps its objects, and so its charts. */
export function withUnreadReleases(desired: Desired, former: Desired | undefined): Desired {
  const unread = new Set(desired.entries.filter(isUnread).map(({ object }) => object.key));
  const kept = former?.releases?.filter(({ owner }) => owner !== undefined && unread.has(owner)) ?? [];
  if (kept.length === 0) return desired;
  const secretTexts = distinct([...(desired.secretTexts ?? []), ...(former?.secretTexts ?? [])]);
  return { ...desired, releases: [...(desired.releases ?? []), ...kept], secretTexts };
}

/** Whether two revisions have the same charts and values. Notes do not count, since they may differ in every render. */
export function haveSameReleases(one: Releases = [], other: Releases = []): boolean {
  const compared = ({ owner, namespace, name, chart, values }: ChartRelease): unknown[] => [
    ...[owner, namespace, name, chart.name, chart.version, chart.appVersion],
    ...[values?.tree, values?.inherited, new Set(values?.integers.map(formatPath))],
  ];
  return isDeepStrictEqual(new Set(one.map(compared)), new Set(other.map(compared)));
}

/** Names the values that a release had, and now lacks. */
export function droppedValueWarnings(former: Releases, next: Releases): string[] {
  return changesOf(former, next).flatMap(({ release, before, after }) => {
    const keys = lacking(before, after, []).map(formatPath);
    if (keys.length === 0) return [];
    const [values, defaults] = keys.length === 1 ? ['a value', 'default applies'] : ['values', 'defaults apply'];
    return `The last revision gave ${release.name} ${values} that this one lacks, so the chart's ${defaults}: ${listed(keys)}.`;
  });
}

interface Change {
  readonly release: ChartRelease;
  readonly before: JsonObject;
  readonly after: JsonObject;
}

function changesOf(former: Releases = [], next: Releases = []): Change[] {
  const identityOf = ({ owner, namespace, name }: ChartRelease): string => [owner, namespace, name].join();
  const formerOf = groupBy(former, identityOf);
  return next.flatMap((release) => {
    // The charts of one Application, or of one command, share a release's name.
    const same = formerOf.get(identityOf(release)) ?? [];
    const before = same.length === 1 ? same[0] : same.find(({ chart }) => chart.name === release.chart.name);
    return before?.values && release.values ? { release, before: before.values.tree, after: release.values.tree } : [];
  });
}

/** A value that another has replaced is not lacking, and the items of a list are only counted. */
function lacking(before: Json | undefined, after: Json | undefined, path: Path): Path[] {
  if (isRecord(before) && (after === undefined || isRecord(after)))
    return Object.entries(before).flatMap(([key, value]) => lacking(value, valueAt(after, key), [...path, key]));
  if (Array.isArray(before) && Array.isArray(after))
    return before.slice(after.length).map((_, index) => [...path, after.length + index]);
  return after === undefined ? [path] : [];
}
