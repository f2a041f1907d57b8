import { textAt, textsAt, valueAt } from '../model/json.ts';
import { fullNameOf, nameOf } from '../model/object.ts';
import { some, until, type Cause } from './cause.ts';
import { contentsOf } from './contents.ts';
import type { Repair } from './diagnosis.ts';
import { lastWarning } from './events.ts';
import { findOperator, managersOf, type OperatorSearch } from './operators.ts';
import { addressed, removeFinalizer, safely } from './repairs.ts';
import { isOwnedBy, type Present } from './sighting.ts';
import { unmet } from './standing.ts';
import type { Survey } from './survey.ts';

/** Finalizers that Kubernetes' controller manager removes. */
const OF_KUBERNETES =
  /^(orphan|kubernetes\.io\/.*|(service|batch)\.kubernetes\.io\/.*|[\w.]+\.k8s\.io\/(?<!x-k8s\.io\/).*)$/;

export function finalizersOf({ live }: Present): string[] {
  return textsAt(live, 'metadata', 'finalizers');
}

/** Why a finalizer is still there: what it waits for, or what has become of whoever should remove it. */
export async function finalizerCauses(subject: Present, finalizer: string, survey: Survey): Promise<Cause[]> {
  if (finalizer === 'foregroundDeletion') return dependentCauses(subject, survey);
  const held = `${nameOf(subject)} is held by the finalizer ${finalizer}`;
  const warning = await lastWarning(subject, survey);
  const removal = lastResort(subject, finalizer);
  if (OF_KUBERNETES.test(finalizer)) {
    const repairs = [safely("Check that Kubernetes' controller manager runs, and read its log."), removal];
    return [{ text: `${held}, which a controller of Kubernetes has yet to remove`, because: warning, repairs }];
  }

  const search = await findOperator(subject, survey, finalizer);
  const down = await operatorDown(subject, `keeps the finalizer ${finalizer}`, search, survey);
  if (down.length > 0) return down.map((cause) => ({ ...cause, repairs: [removal] }));
  const [operator] = search.workloads;
  if (operator) {
    const text = `${held}, which its operator, ${fullNameOf(operator)}, is running but has not removed`;
    return [{ text, because: warning, names: [operator], repairs: [readLog(operator), removal] }];
  }
  const [manager] = managersOf(subject, finalizer);
  const added = manager ? `Field manager ${manager} added it.` : '';
  if (!search.isComplete) {
    const repairs = [safely(`Find the controller that handles ${finalizer}, and check that it runs.`), removal];
    return [{ text: `${held}, whose operator could not be looked for`, because: sentences(added, warning), repairs }];
  }
  const restore = safely(`Install the operator that handles ${finalizer} again, and keep it until the object is gone.`);
  const because = sentences(noOperator(subject, search), added, warning);
  return [
    { text: `${held}, and no operator is left in the cluster to remove it`, because, repairs: [restore, removal] },
  ];
}

/** The operator's workloads, if none of them has a ready pod. */
export async function operatorDown(
  subject: Present,
  held: string,
  search: OperatorSearch,
  survey: Survey,
): Promise<Cause[]> {
  const aims = search.workloads.map((object) => ({ object, state: 'serving' }) as const);
  if ((await unmet(aims, survey)).length < aims.length) return [];
  return aims.map((next) => until(subject, held, next, { because: `${fullNameOf(next.object)} is its operator.` }));
}

export function noOperator(subject: Present, { idleAccounts }: OperatorSearch): string {
  if (idleAccounts.length > 0)
    return `${some(idleAccounts)} still has rights over its kind, but no workload runs as that.`;
  return `No workload has rights that name ${subject.kind}, or the name of a writer of this one. An operator that runs elsewhere, or as an administrator, would not show.`;
}

export function readLog(workload: Present): Repair {
  return safely(
    `Read the log of ${fullNameOf(workload)}.`,
    'logs',
    ...addressed(workload),
    '--all-containers',
    '--tail=100',
  );
}

function lastResort(subject: Present, finalizer: string): Repair {
  const skipped = `The clean-up behind ${finalizer} never runs: what was made for ${nameOf(subject)} outside the cluster, or without an owner reference, stays.`;
  const outside = [
    ['metadata', 'annotations', 'crossplane.io/external-name'],
    ['status', 'ackResourceMetadata', 'arn'],
    ['spec', 'csi', 'volumeHandle'],
    ['status', 'providerID'],
    ['spec', 'providerID'],
    ['status', 'loadBalancer', 'ingress', 0, 'hostname'],
    ['status', 'loadBalancer', 'ingress', 0, 'ip'],
  ].flatMap((path) => textAt(subject.live, ...path) ?? []);
  const known = outside.length > 0 ? `That includes ${outside[0]}.` : '';
  return removeFinalizer(subject, finalizer, sentences(skipped, known));
}

async function dependentCauses(owner: Present, survey: Survey): Promise<Cause[]> {
  const blocks = (dependent: Present): boolean =>
    isOwnedBy(dependent, owner) &&
    dependent.live.metadata.ownerReferences!.some(
      (reference) => reference.uid === owner.live.metadata.uid && valueAt(reference, 'blockOwnerDeletion') === true,
    );
  const dependents = await contentsOf(owner.namespace, survey, { where: blocks });
  const because =
    'It is deleted in the foreground: the finalizer foregroundDeletion stays until its dependents are gone.';
  const leaves = `${some(dependents.map(fullNameOf))}, terminating with no owner.`;
  const repairs = [removeFinalizer(owner, 'foregroundDeletion', leaves)];
  return dependents.map((object) => until(owner, 'does not go away', { object, state: 'gone' }, { because, repairs }));
}

export function sentences(...parts: readonly string[]): string {
  return parts.filter(Boolean).join(' ');
}
