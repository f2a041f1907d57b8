import { isGenerator } from '../../kube/gitops-types.ts';
import { sumOfCounts, type ReleaseCount } from '../../model/coverage.ts';
import type { Content } from '../result/result.ts';
import { allNodes } from '../tree/follow-sources.ts';
import type { EntryPoint } from './read-entry-points.ts';

const UNREAD: ReleaseCount = { releases: 1, read: 0, partlyRead: 0 };

export function countReleases(entries: readonly EntryPoint[]): ReleaseCount {
  const nodes = allNodes(entries.flatMap((entry) => entry.nodes));
  return sumOfCounts([
    ...entries.flatMap((entry) => (entry.kind === 'file' ? [] : countOf(entry, entry.nodes.length > 0))),
    ...nodes.flatMap(({ owner, source, nodes: inner }) =>
      source ? countOf(source, isGenerator(owner) || inner.length > 0) : UNREAD,
    ),
  ]);
}

function countOf({ manifests, messages }: Content, holdsOthers: boolean): ReleaseCount[] {
  if (messages.unread.length === 0) return holdsOthers ? [] : [{ ...UNREAD, read: 1 }];
  return [manifests.length > 0 ? { ...UNREAD, partlyRead: 1 } : UNREAD];
}
