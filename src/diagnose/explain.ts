import { finalizersOf } from '../kube/finalizers.ts';
import { CLAIM } from '../kube/volumes.ts';
import { fullNameOf, nameOf, splitApiVersion } from '../model/object.ts';
import { isCustom } from '../needs/builder/object-index.ts';
import { sentences, until, type Cause } from './causes/cause.ts';
import { addressed, inspect, safely } from './causes/repairs.ts';
import { unmetNeeds } from './causes/unmet-needs.ts';
import { closedWebhooks, refusingWebhook } from './causes/webhooks.ts';
import { explainerOf } from './explainers.ts';
import { dependentCauses, finalizerCauses, lastResorts, noOperator, operatorDown } from './finalizers.ts';
import { backendCauses } from './kinds/services.ts';
import { idleCauses } from './kinds/workloads.ts';
import type { Survey } from './live/cached-reader.ts';
import { lastWarning } from './live/events.ts';
import { findOperator } from './live/find-operator.ts';
import { quoted } from './live/masking.ts';
import { LONG_RUNNING, readinessOf, unmet, type Aim } from './live/object-state.ts';
import { isOwnedBy, isPresent, isTerminating, type Present } from './live/observed-object.ts';
import { missingCauses } from './missing-objects.ts';

/** Why an aim does not hold. There is always at least one cause. */
export async function explain({ object: sighted, state }: Aim, survey: Survey): Promise<Cause[]> {
  // It may have been listed by its metadata alone.
  const object = (isPresent(sighted) && (await survey.find(sighted))) || sighted;
  if (!isPresent(object)) return missingCauses(object, survey);
  if (isTerminating(object)) return terminatingCauses(object, survey);
  if (state === 'gone') return undeletedCauses(object, survey);
  if (state === 'serving' && object.type === 'Service') return backendCauses(object, survey);
  return firstOf(
    () => (state === 'serving' ? idleCauses(object) : []),
    // The status of a custom resource is only as fresh as its operator.
    async () => [
      ...((await explainerOf(object).firsthand?.(object, survey)) ?? []),
      ...(isCustom(object) ? await operatorDown('is not reconciled', await findOperator(object, survey), survey) : []),
    ],
    () => explainerOf(object).unready?.(object, survey),
    () => unreadyCauses(object, survey),
  );
}

async function firstOf(...searches: (() => Cause[] | Promise<Cause[]> | undefined)[]): Promise<Cause[]> {
  for (const search of searches) {
    const causes = await search();
    if (causes?.length) return causes;
  }
  return [];
}

async function unreadyCauses(subject: Present, survey: Survey): Promise<Cause[]> {
  const { state, reason } = await readinessOf(subject, survey);
  const says = quoted(reason);
  const own = `${state === 'failed' ? 'has failed' : 'is not ready'}: ${says}`;
  return firstOf(
    // What pods need is judged with the pods at hand.
    async () => (await unmetNeeds(subject, ['ready'], survey)).filter(({ need }) => need.role !== 'pods'),
    () => refusingWebhook('is not ready', says, survey),
    () => (isCustom(subject) ? operatedCauses(subject, own, survey) : []),
    async () => [{ text: own, because: await lastWarning(subject, survey), repairs: [inspect(subject)] }],
  );
}

/** A custom resource may have no operator, or wait for the workloads that its operator made for it. */
async function operatedCauses(subject: Present, own: string, survey: Survey): Promise<Cause[]> {
  const search = await findOperator(subject, survey);
  if (search.isComplete && search.workloads.length === 0 && subject.live.status === undefined) {
    const text = 'has no status, and no operator is in the cluster to write one';
    return [{ text, because: noOperator(search), repairs: [safely(`Install the operator of ${subject.type}.`)] }];
  }
  const types = subject.namespace === '' ? [] : [...LONG_RUNNING, 'Job.batch', 'Pod', CLAIM];
  const made = (await survey.listAll(types, { namespace: subject.namespace })).filter((object) =>
    isOwnedBy(object, subject),
  );
  const unready = await unmet(made, 'ready', survey);
  return unready.map((next) => ({ text: own, because: `It owns ${nameOf(next.object)}, which is not ready.`, next }));
}

async function terminatingCauses(subject: Present, survey: Survey): Promise<Cause[]> {
  const finalizers = finalizersOf(subject.live);
  const blocked = finalizers.length > 0 ? await closedWebhooks(subject, 'release', survey) : [];
  const needs = await unmetNeeds(subject, ['delete'], survey);
  const has = finalizers.length > 0 ? `It has the finalizer ${finalizers.join(', ')}.` : '';
  const repairs = await lastResorts(subject, survey);
  const own = (await explainerOf(subject).terminating?.(subject, survey)) ?? [];
  const waits = [
    ...needs.map((cause) => ({ ...cause, because: sentences(cause.because, has) })),
    ...own.filter(({ next }) => !needs.some((need) => need.next?.object.key === next?.object.key)),
    ...(await dependentCauses(subject, survey)),
  ].map((cause) => ({ ...cause, repairs: [...(cause.repairs ?? []), ...repairs] }));
  // A wait explains the finalizers, unless there is nobody to remove them once it ends.
  const holders = (await Promise.all(finalizers.map((finalizer) => finalizerCauses(subject, finalizer, survey))))
    .flat()
    .filter(({ isAbandoned, next }) => waits.length === 0 || (isAbandoned && (needs.length === 0 || next)));
  const causes = [...blocked, ...waits, ...holders];
  if (causes.length > 0) return causes;
  const text = 'is being deleted, and nothing that can be seen holds it';
  return [{ text, because: await lastWarning(subject, survey), repairs: [inspect(subject)] }];
}

async function undeletedCauses(subject: Present, survey: Survey): Promise<Cause[]> {
  const blocked = await closedWebhooks(subject, 'delete', survey);
  if (blocked.length > 0) return blocked;
  const reference = subject.live.metadata.ownerReferences?.[0];
  const owner =
    reference &&
    (await survey.find({
      ...subject,
      ...splitApiVersion(reference.apiVersion),
      kind: reference.kind,
      name: reference.name,
    }));
  if (isPresent(owner) && !isTerminating(owner))
    return [until('stays, or is made again,', { object: owner, state: 'gone' }, { because: 'That owns it.' })];
  const text = `Delete ${fullNameOf(subject)}, if it is no longer wanted.`;
  const repairs = [{ risk: 'destructive', text, kubectl: ['delete', ...addressed(subject)] } as const];
  return [{ text: 'is still there, and has not been deleted', repairs }];
}
