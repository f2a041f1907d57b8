import type { Operation } from '../../deployers/contract/deployer.ts';
import { isHook, isWritten } from '../../deployers/tideway/hook-annotations.ts';
import { isPreexisting, type ObjectLifecycle } from '../../graph/lifecycle.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { distinctBy } from '../../model/collections.ts';
import type { Phase } from '../../model/graph.ts';
import type { JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { StackId } from '../../model/stack.ts';
import { linksOf, startingAtNeed, type Link } from '../../prove/describe-waits.ts';
import { isUnread } from '../../revision/entries-of-stack.ts';
import { isOwnedByStack } from '../../revision/ownership.ts';
import { declaredIn } from '../../revision/entry.ts';
import type { Revision } from '../../revision/revision.ts';
import type { EntryState } from '../../revision/state.ts';
import type { UnappliedField, UnappliedValue } from '../../revision/unapplied-value.ts';
import type { Adoption } from '../adopt/adoption.ts';
import type { LiveObjects } from '../clients/live-objects.ts';
import type { Ledger } from '../ledger/read-ledger.ts';
import type { PlannedDeletions } from './planned-deletions.ts';
import { isOurs, type RunGraph } from './run-graph.ts';

export interface Warning {
  readonly message: string;
  readonly chain?: readonly Link[];
  /** Whether the chain leads back to its first link, as one of several links does by default. */
  readonly isLoop?: boolean;
}

/** What a run leaves out, as Helm can. */
export interface Shortcuts {
  /** With `false`, the run waits for hooks, CRDs and deletions, and for nothing else to become ready. */
  readonly wait?: boolean;
  readonly skipHooks?: boolean;
}

/** Everything that a run will do. Preparing it writes nothing. */
export interface PreparedRun extends Shortcuts {
  /** Names a run of a chart's tests. The ledger does not record it. */
  readonly testRun?: string;
  readonly id: StackId;
  readonly operation: Operation;
  /** The stored ledger. If its revision number differs from that of `revision`, the latter is not recorded yet. */
  readonly ledger: Ledger | undefined;
  readonly revision: Revision;
  readonly states: readonly EntryState[];
  readonly found: LiveObjects;
  readonly layout: RunGraph;
  readonly warnings: readonly Warning[];
  readonly adoption?: Adoption;
  readonly deletions: PlannedDeletions;
  /** The values in the revision that were taken from the cluster instead of the chart's rendering. */
  readonly generated?: readonly UnappliedValue[];
  /** Secrets outside the stack that were read to render it. Their values are masked too. */
  readonly referencedSecrets?: readonly JsonObject[];
  /** The objects of the releases that are not selected. The run neither writes them nor waits for them. */
  readonly leftAlone?: ReadonlySet<KubeObject>;
  /** Its releases are rendered again at their turn. A rollback renders nothing. */
  readonly rendersAtTurn?: boolean;
  /** It takes over from an earlier walk of the same run, since a release has rendered differently at its turn. */
  readonly isMidRun?: boolean;
}

export type Cure = 'order-needs' | 'no-wait';

/** The run's graph has a deadlock. */
export class Deadlocked extends Error {
  readonly phase: Phase;
  readonly loops: readonly (readonly Link[])[];
  readonly layout: RunGraph;
  /** Each of these choices alone would let the run finish. */
  readonly cures: readonly Cure[];

  constructor(layout: RunGraph, cures: readonly Cure[] = []) {
    super(`The ${layout.plan.input.phase} cannot finish, so nothing was changed.`);
    this.phase = layout.plan.input.phase;
    this.loops = loopsOf(layout);
    this.layout = layout;
    this.cures = cures;
  }
}

/** Returns one loop for each blamed object, because the same loop is found from each need on it. */
export function loopsOf({ plan: { events }, deadlocks }: RunGraph): Link[][] {
  const loops = deadlocks.map((waits) => linksOf(events, startingAtNeed(events, waits)));
  return distinctBy(loops, (links) => links[0]?.object);
}

export function overruledWarnings({ plan: { events }, overruled }: RunGraph): Warning[] {
  const chains = overruled.map(({ loop }) => linksOf(events, startingAtNeed(events, loop)));
  const message = 'The reverse of the install order would stick, so it gives way to a need.';
  return distinctBy(chains, ([first]) => first?.text).map((chain) => ({ message, chain }));
}

/** Returns what the run deletes permanently, including the targets of Patches but not hooks that are cleaned up. */
export function deletionsOf({ id, revision, layout, found, deletions }: PreparedRun): KubeObject[] {
  const virtual = new Set(revision.entries.filter((entry) => entry.virtual).map(({ object }) => object));
  const own = layout.plan.lifecycles
    .filter(
      (lifecycle) =>
        isPreexisting(lifecycle) &&
        lifecycle.removal &&
        !virtual.has(lifecycle.object) &&
        isOurs(found, lifecycle.object, id),
    )
    .map(({ object }) => object);
  return [...own, ...[...deletions.checked].flatMap(([object, { cause }]) => (cause === 'patch' ? object : []))];
}

/**
 * Returns the states with which a run starts. Old errors are cleared, and entries with nothing to do are `idle` or
 * `kept`.
 */
export function initialStates({ entries }: Revision, states: readonly EntryState[], layout: RunGraph): EntryState[] {
  const active = new Set(
    layout.plan.lifecycles
      .filter((lifecycle) => !isPreexisting(lifecycle) || lifecycle.removal)
      .map(({ object }) => object),
  );
  const isTeardown = layout.plan.input.phase === 'teardown';
  return entries.map(({ object, tombstone }, index) => {
    const { error: _error, lastError: _lastError, kept: _kept, idle: _idle, ...state } = states[index]!;
    const kept = layout.kept.get(object);
    if (kept) return { ...state, kept };
    if (active.has(object)) return isTeardown && !state.deleted ? withRuns(state) : state;
    const wasNeverThere = tombstone && isWritten(object) && isHook(object);
    return wasNeverThere ? { ...state, idle: true, deleted: true } : { ...state, idle: true };
  });
}

/** The releases that are not selected, and that no earlier run has brought to ready. */
export function unfinishedReleases({ revision, leftAlone }: PreparedRun, states: readonly EntryState[]): KubeObject[] {
  return declaredIn(
    revision.entries.filter(({ object, release }, index) => release && leftAlone?.has(object) && !states[index]!.ready),
  );
}

function withRuns({ runs }: EntryState): EntryState {
  return runs ? { runs } : {};
}

/** Whether the run deletes or updates another object first, to free what this write asks for. */
export function followsHolder({ layout }: PreparedRun, { applied }: ObjectLifecycle): boolean {
  return layout.network.gatesOf(applied).some(({ reason }) => reason.contested);
}

/** Whether this run adopts an existing object. */
export function isAdopted({ id, adoption }: PreparedRun, { key }: KubeObject, live: LiveObject): boolean {
  return !isOwnedByStack(live, id) || (adoption?.objects.has(key) ?? false);
}

/** The declared values that a run leaves as they are: those that a chart generated, and those of each object's write. */
export function unappliedValuesOf(
  { revision, generated = [] }: PreparedRun,
  fieldsOf: (object: KubeObject, index: number) => readonly UnappliedField[] | undefined,
): UnappliedValue[] {
  const written = revision.entries.flatMap((entry, index) => {
    const { object, tombstone } = entry;
    const fields = isUnread(entry) ? [{ path: [], reason: 'unread' } as const] : fieldsOf(object, index);
    return tombstone ? [] : (fields ?? []).map((field) => ({ object, ...field }));
  });
  return [...generated, ...written];
}
