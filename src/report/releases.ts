import { childStatusesOf, type ChildStatus } from '../engine/child-status.ts';
import { lateReleases } from '../engine/prepare/late-releases.ts';
import type { PreparedRun } from '../engine/prepare/prepared-run.ts';
import type { StackStatus } from '../engine/stack-status.ts';
import { isHelmRelease } from '../kube/gitops-types.ts';
import { chartLabel, ownReleases, type Chart } from '../model/chart-release.ts';
import { groupBy } from '../model/collections.ts';
import { fullNameOf, identityOf, nameOf } from '../model/object.ts';
import { asksCluster, isUnrendered, type Entry } from '../revision/entry.ts';
import { plain, table, type Colours } from './text-format.ts';

interface ReleaseRow extends Partial<Pick<ChildStatus, 'status' | 'revision' | 'ready' | 'total'>> {
  readonly name: string;
  readonly namespace: string;
  readonly chart?: Chart;
  readonly reason?: string;
}

/** Each chart of a stack, with the state of its child stack. A release that is not rendered yet has no chart. */
export function releasesOf(stack: StackStatus): ReleaseRow[] {
  const { releases = [] } = stack.prepared.revision;
  const byOwner = groupBy(releases, ({ owner }) => owner);
  const named = ({ name, namespace, chart }: Omit<ReleaseRow, keyof ChildStatus>): ReleaseRow => ({
    name,
    namespace,
    chart,
  });
  const children = childStatusesOf(stack).flatMap((child) => {
    const { owner, holdup: _holdup, ...state } = child;
    const charts = byOwner.get(owner.key) ?? (isHelmRelease(owner) ? [owner] : []);
    return charts.map((release) => ({ ...named(release), ...state, reason: reasonOf(child) }));
  });
  return [...ownReleases(releases).map(named), ...children];
}

/** One line for a stack that is a chart, and a table for one that has several releases. */
export function releaseLines(stack: StackStatus): string[] {
  const releases = releasesOf(stack);
  const [first, second] = releases;
  if (!first) return [];
  if (!second && !first.status) {
    const { appVersion } = first.chart!;
    return [plain(`Chart: ${chartLabel(first.chart!)}${appVersion ? `, app version ${appVersion}` : ''}`)];
  }
  const rows = releases.map(({ namespace, name, chart, status = '', revision = '', ready, total, reason = '' }) => [
    ...[`${namespace}/${name}`, chart ? chartLabel(chart) : '', chart?.appVersion ?? ''],
    ...[String(revision), status, total ? `${ready}/${total}` : '', reason],
  ]);
  return ['', ...table([['RELEASE', 'CHART', 'APP VERSION', 'REVISION', 'STATUS', 'READY', 'REASON'], ...rows])];
}

function reasonOf({ owner, holdup }: ChildStatus): string | undefined {
  if (!holdup) return undefined;
  const { object, state, reason = `it is ${state}` } = holdup;
  return object === owner || state === 'pending' ? reason : `${nameOf(object)}: ${reason}`;
}

/** The releases whose chart asks the cluster something, and whose turn comes after a change. */
function renderedLater(prepared: PreparedRun): Entry[] {
  return prepared.rendersAtTurn ? lateReleases(prepared).filter(asksCluster) : [];
}

export function renderedLaterLines(prepared: PreparedRun, colours: Colours): string[] {
  const lines = renderedLater(prepared).map((entry) => {
    const why = isUnrendered(entry)
      ? 'its chart fails on the cluster as it is now, so its objects are not shown'
      : 'its chart asks the cluster, so its objects may differ';
    return plain(`  ${fullNameOf(entry.object)}: ${why}`);
  });
  return lines.length > 0 ? [colours.yellow('Rendered again at their turn:'), ...lines] : [];
}

export function renderedLaterJson(prepared: PreparedRun): object[] {
  return renderedLater(prepared).map((entry) => ({ object: identityOf(entry.object), rendered: !isUnrendered(entry) }));
}
