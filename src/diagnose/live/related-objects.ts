import type { ResourceType } from '../../cluster/port.ts';
import { isOwnedBy } from '../../kube/live-object.ts';
import { compareText } from '../../model/collections.ts';
import { textAt } from '../../model/json.ts';
import { typeOf, type StringMap } from '../../model/object.ts';
import type { CachedReader } from './cached-reader.ts';
import { quoted } from './masking.ts';
import { isTerminating, type ExistingObject } from './observed-object.ts';

/** The kubelet's Events that may hold the output of a probe, a lifecycle hook or the container runtime. */
const QUOTING = /^(Unhealthy|ProbeWarning|Failed|FailedPostStartHook|FailedPreStopHook)$/;

export interface EventSummary {
  readonly reason: string;
  readonly message: string;
  /** Such as `Event BackOff: the message`. */
  readonly text: string;
  readonly isWarning: boolean;
}

/** Lists an object's Events, latest first, without those of an earlier object of the same name. */
export async function eventsOf(object: ExistingObject, reader: CachedReader): Promise<EventSummary[]> {
  const fields = { 'involvedObject.uid': object.live.metadata.uid };
  const events = await reader.list('Event', { namespace: object.namespace || 'default', fields });
  const quotesContainer =
    object.type === 'Pod' && events?.some(({ live }) => QUOTING.test(textAt(live, 'reason') ?? ''));
  const { mask } = quotesContainer ? await reader.masking.ofPod(object) : reader.masking;
  const timeOf = ({ live }: ExistingObject): string =>
    textAt(live, 'series', 'lastObservedTime') ?? textAt(live, 'lastTimestamp') ?? textAt(live, 'eventTime') ?? '';
  return (events ?? [])
    .toSorted((a, b) => compareText(timeOf(b), timeOf(a)) || compareText(b.name, a.name))
    .map(({ live }) => {
      const [reason, message] = [textAt(live, 'reason') ?? '', quoted(mask(textAt(live, 'message') ?? ''))];
      return { reason, message, text: `Event ${reason}: ${message}`, isWarning: textAt(live, 'type') === 'Warning' };
    });
}

/** Returns the latest warning Event as a sentence, or an empty string. */
export async function lastWarning(object: ExistingObject, reader: CachedReader): Promise<string> {
  return (await eventsOf(object, reader)).find(({ isWarning }) => isWarning)?.text ?? '';
}

/**
 * Lists the metadata of everything in a namespace, or in the cluster if `namespace` is empty. Terminating objects come
 * first. `resources`, written as `plural.group`, limit the search.
 */
export async function contentsOf(
  namespace: string,
  reader: CachedReader,
  resources?: readonly string[],
): Promise<ExistingObject[]> {
  const isWanted = ({ group, kind, plural, namespaced, verbs }: ResourceType): boolean =>
    (namespaced || namespace === '') &&
    verbs.includes('list') &&
    verbs.includes('delete') &&
    kind !== 'Event' &&
    (resources?.includes(typeOf({ group, kind: plural })) ?? true);
  const types = (await reader.discover()).types.filter(isWanted);
  const lists = await Promise.all(types.map((type) => reader.list(type, { namespace, metadataOnly: true })));
  return lists.flatMap((list) => list ?? []).sort((a, b) => Number(isTerminating(b)) - Number(isTerminating(a)));
}

/** Lists the objects of these types that one of the owners, which share a namespace, owns. */
export async function ownedBy(
  owners: readonly ExistingObject[],
  types: readonly string[],
  reader: CachedReader,
  labels?: StringMap,
): Promise<ExistingObject[]> {
  const objects = await reader.listAll(types, { namespace: owners[0]!.namespace, labels });
  return objects.filter(({ live }) => owners.some((owner) => isOwnedBy(live, owner.live)));
}
