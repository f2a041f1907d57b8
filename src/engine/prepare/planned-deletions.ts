import type { Operation } from '../../deployers/contract/deployer.ts';
import { isWritten } from '../../deployers/tideway/hook-annotations.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { groupBy } from '../../model/collections.ts';
import { DISABLE_RECONCILIATION, isOn } from '../../model/eno/annotations.ts';
import { deletesTarget, isPatch, patchFinder, targetOf } from '../../model/eno/patch.ts';
import { fullNameOf, type KubeObject } from '../../model/object.ts';
import type { Problem } from '../../model/problem.ts';
import type { DeletionCause, DeletionPermissions } from '../../revision/deletion-policy.ts';
import type { Entry } from '../../revision/entry.ts';
import { isOwnedByStack } from '../../revision/ownership.ts';
import type { Desired, Revision } from '../../revision/revision.ts';
import type { EntryState } from '../../revision/state.ts';
import { mayBeStored } from '../clients/find-crd.ts';
import type { LiveObjects } from '../clients/live-objects.ts';
import type { Requests } from '../clients/requests.ts';
import { DeletionChecker, type CheckedDeletion } from '../deletion/deletion-checker.ts';
import { keptIn, type RunGraphInput } from './run-graph.ts';

/** The permanent deletions of a run, as decided before its first write. */
export interface PlannedDeletions {
  /**
   * The decisions on tombstones, the objects of a teardown and the targets of Patches, as far as they could be read.
   */
  readonly checked: ReadonlyMap<KubeObject, CheckedDeletion>;
  /** Decides again just before each deletion, and also on deletions that come up during the run. */
  readonly checker: DeletionChecker;
}

interface DeletionPlanInput extends RunGraphInput {
  readonly contents: Revision;
  readonly found: LiveObjects;
  readonly operation: Operation;
  readonly permissions: DeletionPermissions;
  readonly states: readonly EntryState[];
  /** By default, every object that is due is checked. */
  readonly isWorthChecking?: (index: number) => boolean;
}

/** Checks each object that is due for deletion against the cluster. `keptByCheck` has those that must be kept. */
export async function planDeletions(
  requests: Requests,
  graphInput: DeletionPlanInput,
): Promise<PlannedDeletions & { readonly keptByCheck: ReadonlyMap<KubeObject, string> }> {
  const { id, contents, found, operation, permissions, isWorthChecking = () => true } = graphInput;
  const { entries } = contents;
  const isTeardown = operation === 'delete';
  const isDue = ({ object, tombstone, virtual }: Entry): boolean =>
    (isTeardown || tombstone === true) && !virtual && isWritten(object) && !isPatch(object);
  const due = entries.filter((entry, index) => isDue(entry) && isWorthChecking(index)).map(({ object }) => object);
  await forgetUnserved(requests, due, found);
  const kept = keptIn(graphInput, operation);
  const checker = new DeletionChecker({ id, entries, isTeardown, found, kept, permissions, advise: requests.advise });

  const checked = new Map<KubeObject, CheckedDeletion>();
  const present = due.filter((object) => {
    const live = found.get(object.key);
    return live && isOwnedByStack(live, id) && !live.metadata.deletionTimestamp && !kept.has(object);
  });
  const check = async (object: KubeObject, cause: DeletionCause): Promise<[KubeObject, CheckedDeletion]> => [
    object,
    await checker.check(requests, object, cause, found.get(object.key)!),
  ];
  const targets = isTeardown ? [] : targetsOfDeletingPatches(contents, graphInput.states, found);
  const results = await Promise.all([
    ...present.map((object) => check(object, isTeardown ? 'teardown' : 'prune')),
    ...targets.map((object) => check(object, 'patch')),
  ]);
  const keptByCheck = new Map(graphInput.keptByCheck);
  for (const [object, result] of results) {
    if (result.decision.verdict !== 'keep') checked.set(object, result);
    else if (result.cause !== 'patch') keptByCheck.set(object, result.objection!);
  }
  return { checked, checker, keptByCheck };
}

/** Objects of a kind that is not served look absent. While their CRD exists, they are treated as unknown instead. */
async function forgetUnserved(requests: Requests, objects: readonly KubeObject[], found: LiveObjects): Promise<void> {
  const absent = objects.filter((object) => isCustom(object) && found.has(object.key) && !found.get(object.key));
  for (const group of groupBy(absent, ({ cluster, type }) => `${cluster}|${type}`).values()) {
    const isUnserved = !(await requests.addressOf(group[0]!, 'any'));
    if (isUnserved && (await mayBeStored(requests, group[0]!))) for (const object of group) found.forget(object);
  }
}

/** Reports the deletions that lack `--allow-delete`. Nothing in the run can change that, so the run does not start. */
export function deletionProblems({ checked }: PlannedDeletions): Problem[] {
  return [...checked].flatMap(([object, { cause, decision, objection }]) => {
    if (decision.verdict !== 'refuse' || decision.reason.code !== 'needs-allow-delete') return [];
    const lead = cause === 'prune' ? ' is no longer in the input, and' : ':';
    return { message: `${fullNameOf(object)}${lead} ${objection}` };
  });
}

/** Names the run of a Patch that precedes its target's manifest. Such a Patch runs once per revision. */
export function patchRunOf({ number }: Revision): string {
  return `patch-${number}`;
}

/** Returns the existing objects that a revision's Patches are about to delete. */
function targetsOfDeletingPatches(revision: Revision, states: readonly EntryState[], found: LiveObjects): KubeObject[] {
  return revision.entries.flatMap(({ object }, index) => {
    if (!isPatch(object) || !deletesTarget(object) || isOn(object, DISABLE_RECONCILIATION)) return [];
    const target = targetOf(object);
    return found.get(target.key) && states[index]!.runs?.[patchRunOf(revision)] !== 'done' ? target : [];
  });
}

/**
 * Returns a test for manifests that are written only after a Patch has deleted the existing object, whoever owns it.
 */
export function deletedFirstByPatches({ entries }: Desired): (manifest: KubeObject) => boolean {
  const patchOf = patchFinder(entries.map(({ object }) => object).filter(deletesTarget));
  return (manifest) => patchOf(manifest) !== undefined;
}
