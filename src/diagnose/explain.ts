import { finalizersOf } from '../kube/finalizers.ts';
import { isCustom } from '../kube/group-kind.ts';
import { CLAIM } from '../kube/volumes.ts';
import { distinct } from '../model/collections.ts';
import { imposedByRule } from '../model/graph.ts';
import { fullNameOf, identityIn, nameOf, typeOf } from '../model/object.ts';
import { NeedsBuilder } from '../needs/builder/needs-builder.ts';
import { passing, sentences, until, withRepairs, type StuckCause } from './causes/cause.ts';
import { deletion, inspect, safeRepair } from './causes/repairs.ts';
import { typesSelected, unmetNeeds } from './causes/unmet-needs.ts';
import { blockingWebhooks, refusingWebhook } from './causes/webhooks.ts';
import { explainerOf } from './explainers.ts';
import { dependentCauses, finalizerCauses, finalizerRemovals, noOperator, operatorDown } from './finalizers.ts';
import { applicationCauses } from './kinds/argocd.ts';
import { backendCauses } from './kinds/services.ts';
import { idleCauses } from './kinds/workloads.ts';
import type { CachedReader } from './live/cached-reader.ts';
import { findOperator } from './live/find-operator.ts';
import { quoted } from './live/masking.ts';
import { holds, LONG_RUNNING, readinessOf, unmet, type Expectation } from './live/object-state.ts';
import { isPresent, isTerminating, type ExistingObject, type ReadResult } from './live/observed-object.ts';
import { lastWarning, ownedBy } from './live/related-objects.ts';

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
    async () => {
      const because = await lastWarning(subject, reader);
      const severity = state === 'failed' ? 'broken' : passing(because);
      return [{ text: own, because, severity, repairs: [inspect(subject)] }];
    },
  );
}

/** A custom resource may have no operator, or wait for the workloads that its operator made for it. */
async function operatedCauses(subject: ExistingObject, own: string, reader: CachedReader): Promise<StuckCause[]> {
  const search = await findOperator(subject, reader);
  if (search.isComplete && search.workloads.length === 0 && !search.lease && subject.live.status === undefined) {
    const text = 'has no status, and no operator is in the cluster to write one';
    return [{ text, because: noOperator(search), repairs: [safeRepair(`Install the operator of ${subject.type}.`)] }];
  }
  const types = subject.namespace === '' ? [] : [...LONG_RUNNING, 'Job.batch', 'Pod', CLAIM];
  const unready = await unmet(await ownedBy([subject], types, reader), 'ready', reader);
  return unready.map((next) => ({ text: own, because: `It owns ${nameOf(next.object)}, which is not ready.`, next }));
}

async function terminatingCauses(subject: ExistingObject, reader: CachedReader): Promise<StuckCause[]> {
  const finalizers = finalizersOf(subject.live);
  const blocked = finalizers.length > 0 ? await blockingWebhooks(subject, 'release', reader) : [];
  const needs = await unmetNeeds(subject, ['delete'], reader);
  const has = finalizers.length > 0 ? `It has the finalizer ${finalizers.join(', ')}.` : '';
  const own = (await explainerOf(subject).terminating?.(subject, reader)) ?? [];
  const waits = [
    ...needs.map((cause) => ({ ...cause, because: sentences(cause.because, has) })),
    ...own.filter(({ next }) => !needs.some((need) => need.next?.object.key === next?.object.key)),
    ...(await dependentCauses(subject, reader)),
  ];
  // A wait already explains the finalizers, so report only those that no controller is left to remove.
  const explained = await Promise.all(finalizers.map((finalizer) => finalizerCauses(subject, finalizer, reader)));
  const isExplained = needs.length > 0 || own.some(({ showsOperator }) => showsOperator);
  const heldByFinalizers = explained
    .flat()
    .filter(({ isAbandoned, next }) => waits.length === 0 || (isAbandoned && (next || !isExplained)));
  const causes = [...blocked, ...withRepairs(waits, await finalizerRemovals(subject, reader)), ...heldByFinalizers];
  if (causes.length > 0) return causes;
  const text = 'is being deleted, and nothing that can be seen holds it';
  const because = await lastWarning(subject, reader);
  return [{ text, because, severity: passing(because), repairs: [inspect(subject)] }];
}

async function undeletedCauses(subject: ExistingObject, reader: CachedReader): Promise<StuckCause[]> {
  const blocked = await blockingWebhooks(subject, 'delete', reader);
  if (blocked.length > 0) return blocked;
  const reference = subject.live.metadata.ownerReferences?.[0];
  const owner = reference && (await reader.find(identityIn(reference, subject)));
  if (isPresent(owner) && !isTerminating(owner))
    return [until('stays, or is made again,', { object: owner, state: 'gone' }, { because: 'That owns it.' })];
  const repairs = [deletion(subject, `Delete ${fullNameOf(subject)}, if it is no longer wanted.`)];
  return [{ text: 'is still there, and has not been deleted', repairs }];
}

/** Explains a missing object by what should have created it, if that is known. */
async function missingCauses(object: ReadResult, reader: CachedReader): Promise<StuckCause[]> {
  if ((await reader.typeFor(object)) === null) {
    const repairs = [safeRepair(`Install the CRD or the operator that brings ${object.type}.`)];
    return [{ text: `does not exist, as the cluster does not serve ${object.type}`, repairs }];
  }
  const creators = [...(await providerCauses(object, reader)), ...(await applicationCauses(object, reader))];
  if (creators.length > 0) return creators;
  const where = object.namespace ? ` in namespace ${object.namespace}` : '';
  const repairs = [safeRepair(`Create ${fullNameOf(object)}, or correct the name where it is referred to.`)];
  return [{ text: `does not exist${where}`, repairs }];
}

async function providerCauses(object: ReadResult, reader: CachedReader): Promise<StuckCause[]> {
  const rules = reader.rules.filter(
    ({ provides }) => provides?.kind && typeOf({ group: provides.group ?? '', kind: provides.kind }) === object.type,
  );
  const { types } = rules.length > 0 ? await reader.discover() : { types: [] };
  const served = new Set(types.map(typeOf));
  const lists = await Promise.all(
    rules.map(async ({ match, provides }) => {
      const providers = (await typesSelected(match, reader)).filter((type) => served.has(type));
      return reader.listAll(providers, { namespace: provides?.namespaceFrom ? undefined : object.namespace });
    }),
  );
  const { provisions } = new NeedsBuilder(distinct(lists.flat()), { rules });
  const causes: StuckCause[] = [];
  for (const { provider, rule } of provisions.ofObject(object, object.type, object.name, object.namespace)) {
    const next = { object: provider, state: 'ready' } as const;
    const shared = { because: rule.because, imposedBy: imposedByRule(rule) };
    const text = `does not exist, though ${nameOf(provider)}, which makes it, reports no trouble`;
    const repairs = [safeRepair(`Check that the operator of ${fullNameOf(provider)} runs, and read its log.`)];
    const isReady = await holds(next, reader);
    causes.push(
      isReady
        ? { text, names: [provider], repairs, severity: 'warning', ...shared }
        : until('does not exist', next, shared),
    );
  }
  return causes;
}
