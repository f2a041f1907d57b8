import { APPLICATION_SET } from '../../kube/gitops-types.ts';
import { sumOfCounts, type ReleaseCount } from '../../model/coverage.ts';
import { typeOf } from '../../model/object.ts';
import type { Content } from '../result/result.ts';
import { isOtherGenerator } from '../sources/other-generators.ts';
import { allNodes } from '../tree/follow-sources.ts';
import type { EntryPoint } from './read-entry-points.ts';

const UNREAD: ReleaseCount = { releases: 1, read: 0, partlyRead: 0 };

export function countReleases(entries: readonly EntryPoint[]): ReleaseCount {
  const nodes = allNodes(entries.flatMap((entry) => entry.nodes));
  const manifests = [...entries, ...nodes.flatMap(({ source }) => source ?? [])].flatMap((one) => one.manifests);
  return sumOfCounts([
    ...manifests.filter(isOtherGenerator).map(() => UNREAD),
    ...entries.flatMap((entry) => (entry.kind === 'file' ? [] : countOf(entry, entry.nodes.length > 0))),
    ...nodes.flatMap(({ owner, source, nodes: inner }) =>
      source ? countOf(source, typeOf(owner) === APPLICATION_SET || inner.length > 0) : UNREAD,
    ),
  ]);
}

function countOf({ manifests, messages }: Content, holdsOthers: boolean): ReleaseCount[] {
  if (messages.unread.length === 0) return holdsOthers ? [] : [{ ...UNREAD, read: 1 }];
  return [manifests.length > 0 ? { ...UNREAD, partlyRead: 1 } : UNREAD];
}
