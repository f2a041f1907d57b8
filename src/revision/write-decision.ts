// Decides whether an object needs a write, and of which kind. `plan` shows the answer, and `apply` acts on it.
import { asksToBeRecreated, KEEP } from '../deployers/tideway/annotations.ts';
import { hasPolicy } from '../deployers/tideway/hook-annotations.ts';
import type { ObjectLifecycle } from '../graph/lifecycle.ts';
import { valuesNotHeld } from '../kube/declared-values.ts';
import { isCustom } from '../kube/group-kind.ts';
import type { LiveObject } from '../kube/live-object.ts';
import { PATCH_MANAGER } from '../kube/managed-fields.ts';
import { DISABLE_RECONCILIATION, DISABLE_UPDATES, isOn, REPLACE } from '../model/eno/annotations.ts';
import { valueAt } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { StackId } from '../model/stack.ts';
import { assess } from '../readiness/assess.ts';
import { DEFAULT_POLICY } from '../readiness/policy.ts';
import type { Readiness } from '../readiness/readiness.ts';
import { ownerOf, type Entry } from './entry.ts';
import { fingerprintOf } from './fingerprint.ts';
import { HOOK_RUN, isOwnedByStack } from './ownership.ts';
import type { Revision } from './revision.ts';
import { writePolicyOf } from './source-policies.ts';
import type { EntryState } from './state.ts';
import { areOfOneRevision, isTask } from './task-runs.ts';

export interface WriteCandidate {
  readonly id: StackId;
  readonly revision: Revision;
  readonly entry: Entry;
  readonly lifecycle: ObjectLifecycle;
  /** The manifest after Eno's overrides. */
  readonly declared: KubeObject;
  readonly state: EntryState;
  /** The name of the run that is due, for a hook or a Job. */
  readonly run: string | undefined;
  readonly live: LiveObject | undefined;
}

type ApplyAction =
  /** The hook has already run in this revision. */
  | 'hook-done'
  /** The Job has already run and is gone, so it is not created again. */
  | 'job-done'
  /** Its source's policy forbids the write, although the object may differ from its manifest. */
  | 'skip'
  /** The live object is terminating. It is created again once it is gone. */
  | 'await-deletion'
  /** The live object is an earlier run of a hook or a failed Job. It is deleted and created again. */
  | 'rerun'
  | 'unchanged'
  | 'apply';

/** Eno's `disable-reconciliation`, `disable-updates` and `replace` take the place of a server-side apply. */
type WriteAction = ApplyAction | 'disabled' | 'annotate-only' | 'overwrite';

export function decideWrite(candidate: WriteCandidate): WriteAction {
  const { entry, lifecycle, declared, live } = candidate;
  if (entry.ensured) return decideApply(candidate);
  if (isOn(declared, DISABLE_RECONCILIATION)) return 'disabled';
  const isUpdate = live !== undefined && !live.metadata.deletionTimestamp && !lifecycle.hook;
  if (isUpdate && isOn(declared, DISABLE_UPDATES)) return 'annotate-only';
  return isUpdate && isOn(declared, REPLACE) ? 'overwrite' : decideApply(candidate);
}

/** The part of `decideWrite` that does not depend on Eno's annotations. */
export function decideApply(candidate: WriteCandidate): ApplyAction {
  const { revision, entry, lifecycle, state, run, live } = candidate;
  const isDone = run !== undefined && state.runs?.[run] === 'done';
  if (isDone && lifecycle.hook) return 'hook-done';
  const policy = writePolicyOf(entry, ownerOf(entry, revision.entries), live?.metadata);
  if (policy === 'skip' || (live && policy === 'create-only')) return 'skip';
  if (!live) return isDone ? 'job-done' : 'apply';
  if (live.metadata.deletionTimestamp) return 'await-deletion';
  if (needsNewRun(candidate, live)) return 'rerun';
  return isUpToDate(candidate) ? 'unchanged' : 'apply';
}

/** Whether the live object is the stack's, and still holds what the stack last applied. */
export function isUpToDate({ id, lifecycle, declared, state, run, live }: WriteCandidate): boolean {
  if (!live || !isOwnedByStack(live, id)) return false;
  return lifecycle.hook
    ? live.metadata.annotations?.[HOOK_RUN] === run
    : fingerprintOf(declared, live) === state.fingerprint &&
        (state.unapplied !== undefined || !isPruned(declared, live));
}

/** A CRD's schema can drop a field and leave `managedFields` as it is. The stack's own Patch may also remove one. */
function isPruned(declared: KubeObject, live: LiveObject): boolean {
  const isPatched = live.metadata.managedFields?.some(({ manager }) => manager === PATCH_MANAGER);
  if (!isCustom(declared) || isPatched || live.spec === undefined) return false;
  return valuesNotHeld(declared.body.spec, live.spec).some((path) => valueAt(live.spec, ...path) === undefined);
}

/**
 * Whether an object is deleted and created again when the server refuses its change as immutable. A Job is, once it
 * has ended or a run has given up on it. Otherwise a wrong image could be neither fixed nor rolled back.
 */
export function mayRecreate(lifecycle: ObjectLifecycle, live: LiveObject, wasGivenUp: boolean): boolean {
  return asksToBeRecreated(lifecycle.object) || (isTask(lifecycle) && (wasGivenUp || resultOf(live) !== 'waiting'));
}

function needsNewRun({ lifecycle, state, run }: WriteCandidate, live: LiveObject): boolean {
  const liveRun = live.metadata.annotations?.[HOOK_RUN];
  if (lifecycle.hook && liveRun !== run) {
    // Child stacks may share a hook's ServiceAccount, and one must not delete it while the other uses it.
    const isShared = areOfOneRevision(liveRun, run!);
    // A kept hook is updated in place, which a Job cannot be.
    const isKept = live.metadata.annotations?.[KEEP] === 'true';
    return isTask(lifecycle) || (hasPolicy(lifecycle.object, 'BeforeHookCreation') && !isShared && !isKept);
  }
  // A failed Job runs again only after its failure has been reported, which clears its run from the ledger.
  return isTask(lifecycle) && state.runs?.[run!] === undefined && resultOf(live) === 'failed';
}

function resultOf(task: LiveObject): Readiness['state'] {
  return assess(task, { ...DEFAULT_POLICY, mustFinish: true }, 0).state;
}
