import { isHook, isWritten, ordinaryKeysOf } from '../deployers/tideway/hook-annotations.ts';
import { CRD, typeDefinedBy } from '../kube/crd.ts';
import { KUSTOMIZATION } from '../kube/gitops-types.ts';
import { groupBy } from '../model/collections.ts';
import { isPatch, patchFinder } from '../model/eno/patch.ts';
import { nameOf } from '../model/object.ts';
import type { Rule } from '../needs/rules/rule.ts';
import { isWithdrawn, ownerOf, type Entry } from './entry.ts';
import { bodyDigestOf, type Desired } from './revision.ts';
import { keepSettingOf } from './source-policies.ts';
import type { EntryState } from './state.ts';

export interface RevisionContents extends Desired {
  readonly states: readonly EntryState[];
}

/** Returns the next revision: the desired entries, then a tombstone for each removed object that may still exist. */
export function nextRevisionOf(former: RevisionContents | undefined, desired: Desired): RevisionContents {
  if (!former) return { ...desired, states: desired.entries.map(() => ({})) };
  const pasts = former.entries.map((entry, index) => ({ entry, state: former.states[index]! }));
  const pastsByKey = groupBy(pasts, ({ entry }) => entry.object.key);
  const indexes = new Map(desired.entries.map(({ object }, index) => [object.key, index]));

  // A CRD's new schema may prune or refuse a field that its resources still declare.
  const redefined = new Set(
    desired.entries.flatMap(({ object }) => {
      const past = object.type === CRD ? pastsByKey.get(object.key)?.[0]?.entry.object : undefined;
      return past && bodyDigestOf(past) !== bodyDigestOf(object) ? typeDefinedBy(object) : [];
    }),
  );
  const entries: Entry[] = [];
  const states: EntryState[] = [];
  for (const entry of desired.entries) {
    const namesakes = pastsByKey.get(entry.object.key);
    const past = namesakes?.find((each) => isHook(each.entry.object) === isHook(entry.object)) ?? namesakes?.[0];
    const existed = past && !past.state.deleted && (past.entry.existed || past.state.unawaited || !!past.state.ready);
    entries.push(existed ? { ...entry, existed } : entry);
    const state = past && (redefined.has(entry.object.type) ? { ...past.state, fingerprint: undefined } : past.state);
    states.push(past && state ? carriedState(past.entry, state, entry) : {});
  }

  const patchOf = patchFinder(desired.entries.map(({ object }) => object));
  const newIndexOf = (index: number | undefined): number | undefined =>
    index === undefined ? undefined : indexes.get(former.entries[index]!.object.key);
  const hasLeft = (index: number | undefined): boolean => entries[newIndexOf(index) ?? -1]?.tombstone === true;
  const ordinary = ordinaryKeysOf(former.entries.map(({ object }) => object));
  const parents = new Set(former.entries.map(({ parent }) => parent));
  for (const [index, { entry, state }] of pasts.entries()) {
    const { object, virtual, ensured } = entry;
    // An owner whose source was not read still decides what happens to its tombstones.
    const opens = entry.opens ?? (parents.has(index) || undefined);
    if (indexes.has(object.key) || ensured || !isWritten(object) || (virtual && !opens)) continue;
    if (isHook(object) && ordinary.has(object.key)) continue;
    if (isOrphaned(entry, state, former.entries)) continue;
    // A Patch has no object to delete, and the target of a Patch is left to that Patch.
    if (isPatch(object) || patchOf(object)) continue;
    // A hook that was withdrawn earlier does not become due when its child stack leaves.
    const isDetached = isHook(object) && isWithdrawn(entry, former.entries) && hasLeft(entry.parent);
    const parent = isDetached ? undefined : newIndexOf(entry.parent);
    const owner = parent === undefined ? undefined : entries[parent];
    // The delete hooks of a child stack that is leaving have yet to run.
    const isDue = isHook(object) && owner?.tombstone;
    if (state.deleted && !isDue) continue;
    const isUnread = owner?.virtual && !owner.opens && !owner.tombstone;
    const held = isUnread ? `the source of ${nameOf(owner.object)} was not read` : owner?.held;
    indexes.set(object.key, entries.length);
    entries.push({ object, parent, virtual, opens, tombstone: true, held, existed: true });
    states.push(state.runs && !isHook(object) ? { runs: state.runs } : {});
  }
  const hasTombstones = entries.length > desired.entries.length;
  const rules = [...(hasTombstones ? formerRules(former.rules, desired.rules) : []), ...desired.rules];
  return { ...desired, entries, states, rules };
}

/** Flux and Argo CD stop tracking an object that a source's settings kept, so nothing may delete it later. */
function isOrphaned(entry: Entry, { kept }: EntryState, entries: readonly Entry[]): boolean {
  const owner = ownerOf(entry, entries);
  if (!entry.tombstone || !owner || kept === undefined) return false;
  if (owner.tombstone) return keepSettingOf(owner.object, entry.object, 'teardown') !== undefined;
  return (
    owner.object.type === KUSTOMIZATION &&
    !entry.held &&
    keepSettingOf(owner.object, entry.object, 'prune') !== undefined
  );
}

/** A hook runs again in each revision. Any other object keeps its state if its manifest is unchanged. */
function carriedState(
  past: Entry,
  { reconciled, ready, fingerprint, unapplied, generated, runs, deleted }: EntryState,
  next: Entry,
): EntryState {
  if (isHook(next.object) || isHook(past.object) || deleted) return {};
  const isSame = !past.tombstone && bodyDigestOf(past.object) === bodyDigestOf(next.object);
  // A new revision may have dropped the autoscaler, so an object with unapplied fields is applied again.
  const state = isSame
    ? { reconciled, ready, fingerprint: unapplied ? undefined : fingerprint, generated, runs }
    : { runs };
  return Object.fromEntries(Object.entries(state).filter(([, value]) => value !== undefined));
}

/** A commit that removes an object often removes its rules too, but they are needed to order its deletion. */
function formerRules(former: readonly Rule[], present: readonly Rule[]): Rule[] {
  const names = new Set(present.map(({ name }) => name));
  return former.filter(({ name }) => !names.has(name)).map((rule) => ({ ...rule, source: 'former' }));
}
