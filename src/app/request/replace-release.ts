import { groupBy } from '../../model/collections.ts';
import { nameOf } from '../../model/object.ts';
import { isOwner } from '../../kube/gitops-types.ts';
import type { Entry } from '../../revision/entry.ts';
import type { ReleaseRecord } from '../../revision/release-record.ts';
import { bodyDigestOf, type Desired } from '../../revision/revision.ts';

interface Replacement extends Pick<Desired, 'releases'> {
  readonly members: readonly Entry[];
  readonly record: ReleaseRecord;
}

/** Gives the owner with this key other members. The entries come in the order in which a new load would give them. */
export function withMembers(desired: Desired, key: string, { members, record, releases = [] }: Replacement): Desired {
  const { entries } = desired;
  const places = new Map(entries.map((entry, index) => [entry, index]));
  const byParent = groupBy(entries, ({ parent }) => parent);
  const declared = new Set(members.map(({ object }) => object.key));
  const result: Entry[] = [];
  const add = (entry: Entry, parent: number | undefined): void => {
    const index = result.push({ ...entry, parent, ...(entry.object.key === key && { release: record }) }) - 1;
    const former = byParent.get(places.get(entry) ?? -1) ?? [];
    for (const member of entry.object.key === key ? members.map((each) => followed(each, former)) : former)
      add(member, index);
  };
  for (const entry of byParent.get(undefined) ?? []) {
    const isReplaced = entry.ensured && entry.object.type === 'Namespace' && declared.has(entry.object.key);
    if (!isReplaced) add(entry, undefined);
  }
  const others = desired.releases?.filter(({ owner }) => owner !== key) ?? [];
  return { ...desired, entries: result, releases: [...others, ...releases.map((each) => ({ ...each, owner: key }))] };
}

/** A source that the release itself declares was read with the rest, and is not read again. */
function followed(member: Entry, former: readonly Entry[]): Entry {
  if (!member.virtual || !isOwner(member.object)) return member;
  const same = former.find(({ object }) => bodyDigestOf(object) === bodyDigestOf(member.object));
  if (same) return same;
  throw new Error(`it now declares ${nameOf(member.object)}, which was not in the plan; apply again to follow that`);
}
