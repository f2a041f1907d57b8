import { finalizersOf } from '../kube/finalizers.ts';
import { isCustom } from '../kube/group-kind.ts';
import { CLAIM } from '../kube/volumes.ts';
import { fullNameOf, groupVersionKindOf, nameOf } from '../model/object.ts';
import { sentences, until, type StuckCause } from './causes/cause.ts';
import { inspect, kubectlTarget, safeRepair } from './causes/repairs.ts';
import { unmetNeeds } from './causes/unmet-needs.ts';
import { blockingWebhooks, refusingWebhook } from './causes/webhooks.ts';
import { explainerOf } from './explainers.ts';
import { dependentCauses, finalizerCauses, finalizerRemovals, noOperator, operatorDown } from './finalizers.ts';
import { backendCauses } from './kinds/services.ts';
import { idleCauses } from './kinds/workloads.ts';
import type { CachedReader } from './live/cached-reader.ts';
import { lastWarning } from './live/events.ts';
import { findOperator } from './live/find-operator.ts';
import { quoted } from './live/masking.ts';
import { LONG_RUNNING, readinessOf, unmet, type Expectation } from './live/object-state.ts';
import { isOwnedBy, isPresent, isTerminating, type ExistingObject } from './live/observed-object.ts';
import { missingCauses } from './missing-objects.ts';

/** Finds the direct causes of an unmet expectation, of which there is always at least one. */
export async function directCauses(
  { object: observed, state }: Expectation,
  reader: CachedReader,
): Promise<StuckCause[]> {
  // The object may come from a metadata-only list, so read it in full.
  const object = (isPresent(observed) && (await reader.find(observed))) || observed;
  if (!isPresent(object)) return missingCauses(object, reader);
  if (isTerminating(object)) return terminatingCauses(object, reader);
  if (state === 'gone') return undeletedCauses(object, reader);
  if (state === 'serving' && object.type === 'Service') return backendCauses(object, reader);
  return firstOf(
    () => (state === 'serving' ? idleCauses(object) : []),
    // A custom resource's status is stale while its operator is down, so check the operator first.
    async () => [
      ...((await explainerOf(object).unreadyByChildren?.(object, reader)) ?? []),
      ...(isCustom(object) ? await operatorDown('is not reconciled', await findOperator(object, reader), reader) : []),
    ],
    () => explainerOf(object).unready?.(object, reader),
    () => unreadyCauses(object, reader),
  );
}

async function firstOf(...searches: (() => StuckCause[] | Promise<StuckCause[]> | undefined)[]): Promise<StuckCause[]> {
  for (const search of searches) {
    const causes = await search();
    if (causes?.length) return causes;
  }
  return [];
}

async function unreadyCauses(subject: ExistingObject, reader: CachedReader): Promise<StuckCause[]> {
  const { state, reason } = await readinessOf(subject, reader);
  const says = quoted(reason);
  const own = `${state === 'failed' ? 'has failed' : 'is not ready'}: ${says}`;
  return firstOf(
    // The workload's explainer checks the needs of pods, because it has the pods themselves.
    async () => (await unmetNeeds(subject, ['ready'], reader)).filter(({ need }) => need.role !== 'pods'),
    () => refusingWebhook('is not ready', says, reader),
    () => (isCustom(subject) ? operatedCauses(subject, own, reader) : []),
    async () => [{ text: own, because: await lastWarning(subject, reader), repairs: [inspect(subject)] }],
  );
}

/** A custom resource may have no operator, or wait for the workloads that its operator made for it. */
async function operatedCauses(subject: ExistingObject, own: string, reader: CachedReader): Promise<StuckCause[]> {
  const search = await findOperator(subject, reader);
  if (search.isComplete && search.workloads.length === 0 && subject.live.status === undefined) {
    const text = 'has no status, and no operator is in the cluster to write one';
    return [{ text, because: noOperator(search), repairs: [safeRepair(`Install the operator of ${subject.type}.`)] }];
  }
  const types = subject.namespace === '' ? [] : [...LONG_RUNNING, 'Job.batch', 'Pod', CLAIM];
  const made = (await reader.listAll(types, { namespace: subject.namespace })).filter((object) =>
    isOwnedBy(object, subject),
  );
  const unready = await unmet(made, 'ready', reader);
  return unready.map((next) => ({ text: own, because: `It owns ${nameOf(next.object)}, which is not ready.`, next }));
}

async function terminatingCauses(subject: ExistingObject, reader: CachedReader): Promise<StuckCause[]> {
  const finalizers = finalizersOf(subject.live);
  const blocked = finalizers.length > 0 ? await blockingWebhooks(subject, 'release', reader) : [];
  const needs = await unmetNeeds(subject, ['delete'], reader);
  const has = finalizers.length > 0 ? `It has the finalizer ${finalizers.join(', ')}.` : '';
  const repairs = await finalizerRemovals(subject, reader);
  const own = (await explainerOf(subject).terminating?.(subject, reader)) ?? [];
  const waits = [
    ...needs.map((cause) => ({ ...cause, because: sentences(cause.because, has) })),
    ...own.filter(({ next }) => !needs.some((need) => need.next?.object.key === next?.object.key)),
    ...(await dependentCauses(subject, reader)),
  ].map((cause) => ({ ...cause, repairs: [...(cause.repairs ?? []), ...repairs] }));
  // A wait already explains the finalizers, so report only those that no controller is left to remove.
  const heldByFinalizers = (
    await Promise.all(finalizers.map((finalizer) => finalizerCauses(subject, finalizer, reader)))
  )
    .flat()
    .filter(({ isAbandoned, next }) => waits.length === 0 || (isAbandoned && (needs.length === 0 || next)));
  const causes = [...blocked, ...waits, ...heldByFinalizers];
  if (causes.length > 0) return causes;
  const text = 'is being deleted, and nothing that can be seen holds it';
  return [{ text, because: await lastWarning(subject, reader), repairs: [inspect(subject)] }];
}

async function undeletedCauses(subject: ExistingObject, reader: CachedReader): Promise<StuckCause[]> {
  const blocked = await blockingWebhooks(subject, 'delete', reader);
  if (blocked.length > 0) return blocked;
  const reference = subject.live.metadata.ownerReferences?.[0];
  const owner =
    reference && (await reader.find({ ...subject, ...groupVersionKindOf(reference), name: reference.name }));
  if (isPresent(owner) && !isTerminating(owner))
    return [until('stays, or is made again,', { object: owner, state: 'gone' }, { because: 'That owns it.' })];
  const text = `Delete ${fullNameOf(subject)}, if it is no longer wanted.`;
  const repairs = [{ risk: 'destructive', text, kubectl: ['delete', ...kubectlTarget(subject)] } as const];
  return [{ text: 'is still there, and has not been deleted', repairs }];
}
