// A child stack that is a Helm release has revisions of its own: it is upgraded, hooks and all, only when it changes.
import { isHook } from '../deployers/tideway/hook-annotations.ts';
import { groupBy } from '../model/collections.ts';
import type { KubeObject } from '../model/object.ts';
import { isUnrendered, ownerOf, type Entry } from './entry.ts';
import type { RevisionContents } from './next-revision.ts';
import { bodyDigestOf, type Revision } from './revision.ts';
import { hookRunOf } from './task-runs.ts';

/** The indexes of the declared entries, by the key of their owner. The root's key is `undefined`. */
export function membersByOwner(entries: readonly Entry[]): Map<string | undefined, number[]> {
  const declared = [...entries.keys()].filter((index) => !entries[index]!.tombstone);
  return groupBy(declared, (index) => ownerOf(entries[index]!, entries)?.object.key);
}

/** The owners with these keys, and everything under them. */
export function objectsOfReleases(entries: readonly Entry[], keys?: ReadonlySet<string>): Set<KubeObject> {
  const objects = new Set<KubeObject>();
  for (const entry of keys?.size ? entries : []) {
    const owner = ownerOf(entry, entries)?.object;
    if (keys!.has(entry.object.key) || (owner && objects.has(owner))) objects.add(entry.object);
  }
  return objects;
}

/** Whether two lists hold the same manifests, in whichever order. */
export function areSameObjects(one: readonly KubeObject[], other: readonly KubeObject[]): boolean {
  const text = (objects: readonly KubeObject[]): string => objects.map(bodyDigestOf).sort().join();
  return one.length === other.length && text(one) === text(other);
}

interface Continuation {
  readonly isRollback: boolean;
  /** `next` takes over from `former` in the middle of a run, so all that is no release goes on where it was too. */
  readonly isMidRun: boolean;
  /** Each release is upgraded, even if it is unchanged. */
  readonly isForced?: boolean;
}

/** Lets each release that is unchanged go on where it was, so that its hooks do not run again. */
export function continuing(
  former: Revision & RevisionContents,
  next: RevisionContents,
  { isRollback, isMidRun, isForced }: Continuation,
): RevisionContents {
  if (!isMidRun && !next.entries.some(({ release }) => release)) return next;
  const [entries, states] = [[...next.entries], [...next.states]];
  const [before, after] = [membersByOwner(former.entries), membersByOwner(entries)];
  const pasts = new Map(former.entries.map((entry) => [entry.object.key, entry]));
  const objectsAt = (all: readonly Entry[], indexes: readonly number[] = []): KubeObject[] =>
    indexes.map((index) => all[index]!.object);
  const continueHooksOf = (key: string | undefined): void => {
    const hooks = (before.get(key) ?? []).filter((index) => isHook(former.entries[index]!.object));
    const places = new Map(hooks.map((index) => [bodyDigestOf(former.entries[index]!.object), index]));
    for (const index of after.get(key) ?? []) {
      const place = places.get(bodyDigestOf(entries[index]!.object));
      if (place === undefined) continue;
      entries[index] = { ...entries[index]!, run: hookRunOf(former, place) };
      states[index] = former.states[place]!;
    }
  };

  if (isMidRun) continueHooksOf(undefined);
  for (const [index, { object, opens, release, tombstone, existed }] of next.entries.entries()) {
    if (tombstone) continue;
    const { key } = object;
    const past = pasts.get(key);
    if (isMidRun && existed && !past?.existed) entries[index] = { ...entries[index]!, existed: undefined };
    if (!release) {
      if (isMidRun && opens) continueHooksOf(key);
      continue;
    }
    if (isForced && existed) entries[index] = { ...entries[index]!, release: { ...release, operation: 'upgrade' } };
    const isSame =
      !isForced &&
      past &&
      !past.tombstone &&
      isUnrendered(past) === isUnrendered(entries[index]!) &&
      areSameObjects(objectsAt(former.entries, before.get(key)), objectsAt(entries, after.get(key)));
    if (isSame) continueHooksOf(key);
    else states[index] = {};
    if (!isSame && !isRollback) continue;
    const operation = isSame ? (past.release ?? release).operation : existed ? 'rollback' : 'install';
    entries[index] = { ...entries[index]!, release: { ...release, operation } };
  }
  return { ...next, entries, states };
}
