import { conditionOf } from '../../kube/conditions.ts';
import { typeDefinedBy } from '../../kube/crd.ts';
import { finalizersOf } from '../../kube/finalizers.ts';
import { API_SERVICE, conversionServiceOf } from '../../kube/webhooks.ts';
import { groupBy } from '../../model/collections.ts';
import { textAt, textsAt, valueAt } from '../../model/json.ts';
import { nameOf } from '../../model/object.ts';
import {
  listSome,
  sentences,
  until,
  untilGone,
  withRepairs,
  type Explainer,
  type StuckCause,
} from '../causes/cause.ts';
import { inspect, safeRepair, type Repair } from '../causes/repairs.ts';
import { blockingWebhooks, refusingWebhook, serviceDown } from '../causes/webhooks.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import { quoted } from '../live/masking.ts';
import { readCrdOf, unmet, type Expectation } from '../live/object-state.ts';
import { isTerminating, type ExistingObject } from '../live/observed-object.ts';
import { contentsOf } from '../live/related-objects.ts';

export const namespaceExplainer: Explainer = {
  async terminating(subject, reader) {
    const says = (type: string): string => {
      const condition = conditionOf(subject.live, type);
      return condition?.isTrue ? quoted(condition.summary) : '';
    };
    const remaining = conditionOf(subject.live, 'NamespaceContentRemaining');
    const failure = says('NamespaceDeletionContentFailure') || says('NamespaceDeletionGroupVersionParsingFailure');
    // The condition names the kinds that remain, so the other kinds need not be listed.
    const named = [...(remaining?.summary ?? '').matchAll(/([\w.-]+?)\.? has \d+ resource instances/g)];
    const resources = remaining && !failure ? named.map(([, resource]) => resource!) : undefined;
    const members = await contentsOf(subject.name, reader, resources);
    const because = sentences('Deleting a namespace deletes everything in it.', says('NamespaceFinalizersRemaining'));
    const causes = [
      ...memberCauses(members.filter(isTerminating), because),
      ...(await discoveryCauses(subject, says('NamespaceDeletionDiscoveryFailure'), reader)),
      ...(failure ? await failureCauses(subject, failure, members, reader) : []),
    ];
    const repairs = [forceNamespace(subject, members)];
    if (causes.length > 0) return withRepairs(causes, repairs);
    const foreign = textsAt(subject.live, 'spec', 'finalizers')
      .filter((name) => name !== 'kubernetes')
      .join(', ');
    if (foreign) {
      const check = safeRepair(`Check that the controller that handles ${foreign} runs.`);
      return [{ text: `is held by ${foreign}, in its spec.finalizers`, repairs: [check, ...repairs] }];
    }
    const left = sentences(says('NamespaceContentRemaining'), says('NamespaceFinalizersRemaining'));
    if (left) return [{ text: 'is not yet empty', because: left, severity: 'waiting', repairs: [inspect(subject)] }];
    if (finalizersOf(subject.live).length > 0) return [];
    const again = safeRepair("Ask again in a few seconds. If nothing changes, check Kubernetes' controller manager.");
    return [{ text: 'waits for the namespace controller to finish with it', severity: 'waiting', repairs: [again] }];
  },
};

export const crdExplainer: Explainer = {
  async terminating(subject, reader) {
    const next = await conversionDown(subject, reader);
    const because = 'Its objects are read through a conversion webhook there.';
    if (next) return [until('does not go away', next, { because })];
    const members = await reader.listAll([typeDefinedBy(subject)], { metadataOnly: true });
    return memberCauses(members, 'Deleting a CRD deletes every object of its kind.');
  },
};

/** Returns one cause for each kind and set of finalizers among the remaining objects. */
function memberCauses(members: readonly ExistingObject[], because: string): StuckCause[] {
  const alike = groupBy(members, (member) => `${member.type}|${finalizersOf(member.live).join()}`);
  return [...alike.values()].map(([object, ...rest]) => {
    const more =
      rest.length > 0 ? `${rest.length} more of that kind ${rest.length === 1 ? 'is' : 'are'} held alike.` : '';
    return until('does not go away', { object: object!, state: 'gone' }, { because: sentences(more, because) });
  });
}

async function discoveryCauses(
  subject: ExistingObject,
  condition: string,
  reader: CachedReader,
): Promise<StuckCause[]> {
  const aggregated = (await reader.listAll([API_SERVICE])).filter(({ live }) => valueAt(live, 'spec', 'service'));
  const dead = await unmet(aggregated, 'ready', reader);
  const isReported = conditionOf(subject.live, 'NamespaceDeletionDiscoveryFailure') !== undefined;
  if (isReported && !condition) return [];
  const because = condition || 'A namespace cannot finish terminating while an APIService does not answer.';
  if (dead.length > 0 || !condition) return dead.map((next) => until('does not go away', next, { because }));
  const find = safeRepair('Find the APIService that is not Available, and restore its server.', 'get', 'apiservices');
  return [{ text: 'cannot be emptied while an API does not answer', because, repairs: [find] }];
}

async function failureCauses(
  subject: ExistingObject,
  failure: string,
  members: readonly ExistingObject[],
  reader: CachedReader,
): Promise<StuckCause[]> {
  const byWebhook = await refusingWebhook('cannot be emptied', failure, reader);
  if (byWebhook.length > 0) return byWebhook;
  const [, group = '', kind = ''] = /conversion webhook for ([\w.-]+)\/\w+, Kind=(\w+)/.exec(failure) ?? [];
  const crd = kind ? await readCrdOf({ group, kind }, reader) : undefined;
  const conversion = crd && (await conversionDown(crd, reader));
  if (conversion) return [until('cannot be emptied', conversion, { because: failure })];
  for (const [object] of groupBy(members, ({ type }) => type).values()) {
    if (isTerminating(object) || (await blockingWebhooks(object!, 'delete', reader)).length === 0) continue;
    return untilGone([object!], { because: failure });
  }
  // The namespace controller also reports a failure while pods are merely still terminating.
  if (members.some(isTerminating) && /unexpected items still remain/.test(failure)) return [];
  return [{ text: `cannot be emptied: ${failure}`, repairs: [inspect(subject)] }];
}

async function conversionDown({ live }: ExistingObject, reader: CachedReader): Promise<Expectation | undefined> {
  const isByWebhook = textAt(live, 'spec', 'conversion', 'strategy') === 'Webhook';
  return isByWebhook ? serviceDown(conversionServiceOf(live), reader) : undefined;
}

/** This repair has no kubectl command, because forcing a namespace is popular advice and nearly always wrong. */
function forceNamespace(subject: ExistingObject, members: readonly ExistingObject[]): Repair {
  const left = members.length > 0 ? listSome(members.map(nameOf), 6) : 'Whatever could not be listed or deleted';
  return {
    risk: 'destructive',
    text: `Only if all else fails, empty the spec.finalizers of ${nameOf(subject)} through its finalize subresource.`,
    leaves: `${left}: still stored, and back if a namespace of that name is made again.`,
  };
}
