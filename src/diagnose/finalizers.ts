import { conditionOf } from '../kube/conditions.ts';
import { finalizersOf, isBuiltInFinalizer, operatorFinalizersOf } from '../kube/finalizers.ts';
import { textAt, valueAt } from '../model/json.ts';
import { fullNameOf, nameOf } from '../model/object.ts';
import { listSome, passing, sentences, until, untilGone, type StuckCause } from './causes/cause.ts';
import { inspect, readLog, removeFinalizer, safeRepair, type Repair } from './causes/repairs.ts';
import { explainerOf } from './explainers.ts';
import type { CachedReader } from './live/cached-reader.ts';
import { findOperator, managersOf, type OperatorSearch } from './live/find-operator.ts';
import { quoted } from './live/masking.ts';
import { unmet } from './live/object-state.ts';
import type { ExistingObject } from './live/observed-object.ts';
import { contentsOf, lastWarning } from './live/related-objects.ts';

interface FinalizerCause extends StuckCause {
  /** The finalizer's controller is down or gone, so the finalizer stays even if every other cause is fixed. */
  readonly isAbandoned?: boolean;
}

/** Suggests removing each finalizer that is not built into Kubernetes. */
export function finalizerRemovals(subject: ExistingObject, reader: CachedReader): Promise<Repair[]> {
  return Promise.all(operatorFinalizersOf(subject.live).map((finalizer) => lastResort(subject, finalizer, reader)));
}

/** Explains a finalizer that is still present by the state of the controller that should remove it. */
export async function finalizerCauses(
  subject: ExistingObject,
  finalizer: string,
  reader: CachedReader,
): Promise<FinalizerCause[]> {
  const held = `is held by the finalizer ${finalizer}`;
  const warning = await lastWarning(subject, reader);
  const removal = await lastResort(subject, finalizer, reader);
  if (isBuiltInFinalizer(finalizer)) {
    const controller = finalizer.startsWith('service.')
      ? 'the controller of load balancers'
      : "Kubernetes' controller manager";
    const repairs = [safeRepair(`Check that ${controller} runs, and read its log.`), removal];
    return [
      { text: `${held}, which ${controller} has yet to remove`, because: warning, severity: passing(warning), repairs },
    ];
  }

  const search = await findOperator(subject, reader, finalizer);
  const down = await operatorDown(`keeps the finalizer ${finalizer}`, search, reader);
  if (down.length > 0) return down.map((cause) => ({ ...cause, repairs: [removal], isAbandoned: true }));
  const { workloads, unauthorized } = search;
  if (unauthorized.length > 0 && unauthorized.length === workloads.length) {
    const operator = listSome(unauthorized.map(fullNameOf));
    const text = `${held}, and its operator, ${operator}, has lost its service account or its rights over ${subject.kind}`;
    const repairs = [safeRepair(`Apply the account and RBAC of ${operator} again, then restart it.`), removal];
    return [{ text, because: warning, names: unauthorized, repairs, isAbandoned: true }];
  }
  if (workloads.length > 0) {
    const operator = listSome(workloads.map(fullNameOf));
    const text = `${held}, though ${workloads.length === 1 ? `its operator, ${operator}, is running` : `one of ${operator} should remove it`}`;
    const status = conditionOf(subject.live, 'Ready');
    const because = sentences(status?.isTrue === false ? quoted(status.summary) : '', warning);
    const logs = workloads.slice(0, 3).map((workload) => readLog(workload, '--all-containers', '--tail=100'));
    return [{ text, because, severity: passing(because), names: workloads, repairs: [...logs, removal] }];
  }
  if (search.lease) {
    const text = `${held}, though its operator seems to be running`;
    const because = sentences(`${fullNameOf(search.lease)} is being renewed.`, warning);
    const find = inspect(search.lease, 'Find the operator that holds that Lease, and read its log.');
    return [{ text, because, severity: passing(warning), repairs: [find, removal] }];
  }
  const [manager] = managersOf(subject, finalizer);
  const added = manager && `Field manager ${manager} added it.`;
  if (!search.isComplete) {
    const repairs = [safeRepair(`Find the controller that handles ${finalizer}, and check that it runs.`), removal];
    return [
      {
        text: `${held}, whose operator could not be looked for`,
        because: sentences(added, warning),
        severity: 'warning',
        repairs,
      },
    ];
  }
  const restore = safeRepair(
    `Bring back the operator that handles ${finalizer}, and keep it until the object is gone.`,
  );
  const because = sentences(added, noOperator(search), warning);
  const text = `${held}, and no operator that would remove it is found in the cluster`;
  return [{ text, because, repairs: [restore, removal], isAbandoned: true }];
}

/** Returns a cause for each of the operator's workloads, if none of them has a ready pod. */
export async function operatorDown(held: string, search: OperatorSearch, reader: CachedReader): Promise<StuckCause[]> {
  const down = await unmet(search.workloads, 'serving', reader);
  if (down.length < search.workloads.length) return [];
  return down.map((next) => until(held, next, { because: `${fullNameOf(next.object)} is its operator.` }));
}

export function noOperator({ idleAccounts }: OperatorSearch): string {
  if (idleAccounts.length > 0)
    return `${listSome(idleAccounts)} still has rights over its kind, but no workload runs as that.`;
  return `Nothing in RBAC or in its field managers points to a workload. An operator that runs outside the cluster, or with rights over everything, may not show.`;
}

async function lastResort(subject: ExistingObject, finalizer: string, reader: CachedReader): Promise<Repair> {
  const particular = await explainerOf(subject).leaves?.(subject, finalizer, reader);
  if (particular) return removeFinalizer(subject, finalizer, particular);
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

export async function dependentCauses(owner: ExistingObject, reader: CachedReader): Promise<StuckCause[]> {
  if (!finalizersOf(owner.live).includes('foregroundDeletion')) return [];
  const blocks = (dependent: ExistingObject): boolean =>
    (dependent.live.metadata.ownerReferences ?? []).some(
      (reference) => reference.uid === owner.live.metadata.uid && valueAt(reference, 'blockOwnerDeletion') === true,
    );
  const dependents = (await contentsOf(owner.namespace, reader)).filter(blocks);
  const because =
    'It is deleted in the foreground: the finalizer foregroundDeletion stays until its dependents are gone.';
  const leaves = `${listSome(dependents.map(fullNameOf))}, terminating with no owner.`;
  return untilGone(dependents, { because, repairs: [removeFinalizer(owner, 'foregroundDeletion', leaves)] });
}
