import { isDeepStrictEqual } from 'node:util';
import { isPreexisting, type ObjectLifecycle } from '../../graph/lifecycle.ts';
import { affectedObjectOf, deletesTarget, isPatch } from '../../model/eno/patch.ts';
import type { JsonObject } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { isOwnedByStack, isRunOfHook } from '../../revision/ownership.ts';
import type { EntryState } from '../../revision/state.ts';
import { isTask, runOf } from '../../revision/task-runs.ts';
import type { UnappliedField, UnappliedValue } from '../../revision/unapplied-value.ts';
import { decideWrite, isUpToDate } from '../../revision/write-decision.ts';
import type { Requests } from '../clients/requests.ts';
import { deletionsOf, isAdopted, unappliedValuesOf, type PreparedRun } from '../prepare/prepared-run.ts';
import { comparable, requestBodyOf } from '../write/request-body.ts';
import { unappliedWhenSkipped } from '../write/unapplied-fields.ts';
import { DryRun, type DryRunResult, type PreviewOptions } from './dry-run.ts';

export type Action = 'create' | 'update' | 'adopt' | 'recreate' | 'patch' | 'run' | 'delete';

/** What a run would do to one object. The contents are not masked. */
export interface PlannedChange extends Pick<DryRunResult, 'rejection' | 'doubt' | 'cascade'> {
  readonly action: Action;
  readonly lifecycle: ObjectLifecycle;
  readonly before?: JsonObject;
  readonly after?: JsonObject;
}

/** Computes the changes of a run. Only objects that differ from the ledger get a dry run. */
export async function changesOf(
  requests: Requests,
  prepared: PreparedRun,
  options: PreviewOptions,
): Promise<{ changes: PlannedChange[]; unapplied: UnappliedValue[] }> {
  const { id, revision, states, found, layout, deletions } = prepared;
  const places = new Map(revision.entries.map(({ object }, index) => [object, index]));
  const steps = layout.plan.lifecycles.map((lifecycle) => ({
    lifecycle,
    step: stepFor(prepared, lifecycle, places.get(lifecycle.object)!),
  }));
  const lifecyclesTo = (...wanted: WriteStep[]): ObjectLifecycle[] =>
    steps.flatMap(({ lifecycle, step }) => (wanted.includes(step) ? lifecycle : []));
  const due = lifecyclesTo('write', 'replace');
  const dryRun = new DryRun(requests, prepared, due, options);
  const unapplied = new Map<KubeObject, readonly UnappliedField[] | undefined>();
  const patchCascades = new Map([...deletions.checked].map(([{ key }, { cascade }]) => [key, cascade.objects]));

  const changeOf = async (lifecycle: ObjectLifecycle, isReplaced: boolean): Promise<PlannedChange | undefined> => {
    const { object, hook } = lifecycle;
    if (isPatch(object))
      return { action: 'patch', lifecycle, cascade: patchCascades.get(affectedObjectOf(object).key) };
    const seen = found.get(object.key);
    const live = seen && (await requests.whole(object, seen));
    const trial = live && isReplaced ? await dryRun.ofReplacement(lifecycle, live) : await dryRun.of(lifecycle, live);
    const { result, recreates, rejection, doubt, cascade } = trial;
    const details = { lifecycle, rejection, doubt, cascade };
    unapplied.set(object, trial.unapplied ?? (isReplaced ? [] : states[places.get(object)!]!.unapplied));
    if (hook) {
      const isCleanedUp = live && !recreates && !rejection && lifecycle.removal;
      return { action: 'run', ...details, ...(isCleanedUp && (await dryRun.ofCleanUp(lifecycle, live))) };
    }
    if (!live) return { action: 'create', ...details, after: comparable(requestBodyOf(object, object.namespace, id)) };
    const [before, after] = [comparable(live), comparable(result ?? live)];
    const isTaken = isAdopted(prepared, object, live);
    if (!recreates && !rejection && !isTaken && isDeepStrictEqual(before, after)) return undefined;
    return { action: recreates ? 'recreate' : isTaken ? 'adopt' : 'update', ...details, before, after };
  };
  const cleanUpOf = async (lifecycle: ObjectLifecycle): Promise<PlannedChange | undefined> => {
    const { cascade, rejection } = await dryRun.ofCleanUp(lifecycle, found.get(lifecycle.object.key)!);
    return cascade && { action: 'delete', lifecycle, cascade, rejection };
  };
  const [writes, cleanUps] = await Promise.all([
    Promise.all(
      steps.flatMap(({ lifecycle, step }) =>
        step === 'write' || step === 'replace' ? changeOf(lifecycle, step === 'replace') : [],
      ),
    ),
    Promise.all(lifecyclesTo('clean-up').map(cleanUpOf)),
    ...lifecyclesTo('leave').map(async ({ object }) =>
      unapplied.set(object, await unappliedWhenSkipped(requests, object, found.get(object.key))),
    ),
  ]);
  const deleted = new Set(deletionsOf(prepared));
  const removals = layout.plan.lifecycles
    .filter((lifecycle) => isPreexisting(lifecycle) && deleted.has(lifecycle.object))
    .map((lifecycle): PlannedChange => ({
      action: 'delete',
      lifecycle,
      cascade: deletions.checked.get(lifecycle.object)?.cascade.objects,
    }));
  return {
    changes: [...writes, ...cleanUps, ...removals].filter((change) => change !== undefined),
    unapplied: unappliedValuesOf(prepared, (object, index) =>
      unapplied.has(object) ? unapplied.get(object) : states[index]!.unapplied,
    ),
  };
}

type WriteStep =
  | 'none'
  | 'write'
  | 'replace'
  /** The object is not written, although it may differ from its manifest. */
  | 'leave'
  /** The hook has run, and the run was stopped before it could delete the hook. */
  | 'clean-up';

function stepFor(prepared: PreparedRun, lifecycle: ObjectLifecycle, place: number): WriteStep {
  const { id, revision, states, found, leftAlone } = prepared;
  const { object } = lifecycle;
  const [entry, state] = [revision.entries[place]!, states[place]!];
  if (isPreexisting(lifecycle) || entry.virtual || leftAlone?.has(object)) return 'none';
  const live = found.get(affectedObjectOf(object).key);
  const run = runOf(lifecycle, revision, place);
  const candidate = { id, revision, entry, lifecycle, declared: object, state, run, live };
  const action = decideWrite(candidate);
  if (isPatch(object)) {
    const isDue = deletesTarget(object) ? !state.runs : !state.fingerprint;
    return live && action !== 'disabled' && isDue ? 'write' : 'none';
  }
  switch (action) {
    case 'disabled':
    case 'annotate-only':
    case 'skip':
      return 'leave';
    case 'hook-done':
      return live && lifecycle.removal && isOwnedByStack(live, id) && isRunOfHook(live) ? 'clean-up' : 'none';
    case 'job-done':
      return 'none';
    case 'rerun':
      return 'replace';
    case 'apply':
    case 'await-deletion':
      return 'write';
    case 'overwrite':
    case 'unchanged':
      return (lifecycle.hook && isStillDue(lifecycle, state)) || !isUpToDate(candidate) ? 'write' : 'none';
  }
}

/** A hook that has been created is listed until its run has ended. Only a task's end is recorded under its run. */
function isStillDue(hook: ObjectLifecycle, { ready }: EntryState): boolean {
  return isTask(hook) || hook.removal !== undefined || ready === undefined;
}
