import { parseGroupKind } from '../../kube/group-kind.ts';
import { compareText } from '../../model/collections.ts';
import { textAt } from '../../model/json.ts';
import type { CachedReader } from './cached-reader.ts';
import { quoted } from './masking.ts';
import type { ExistingObject } from './observed-object.ts';

/** The kubelet's Events that may hold the output of a probe, a lifecycle hook or the container runtime. */
const QUOTING = /^(Unhealthy|ProbeWarning|Failed|FailedPostStartHook|FailedPreStopHook)$/;

export interface EventSummary {
  readonly reason: string;
  readonly message: string;
  readonly isWarning: boolean;
}

/** Lists an object's Events, latest first, without those of an earlier object of the same name. */
export async function eventsOf(object: ExistingObject, reader: CachedReader): Promise<EventSummary[]> {
  const fields = { 'involvedObject.uid': object.live.metadata.uid };
  const events = await reader.list(parseGroupKind('Event'), { namespace: object.namespace || 'default', fields });
  const quotesContainer =
    object.type === 'Pod' && events?.some(({ live }) => QUOTING.test(textAt(live, 'reason') ?? ''));
  const { mask } = quotesContainer ? await reader.masking.ofPod(object) : reader.masking;
  const timeOf = ({ live }: ExistingObject): string =>
    textAt(live, 'series', 'lastObservedTime') ?? textAt(live, 'lastTimestamp') ?? textAt(live, 'eventTime') ?? '';
  return (events ?? [])
    .toSorted((a, b) => compareText(timeOf(b), timeOf(a)) || compareText(b.name, a.name))
    .map(({ live }) => ({
      reason: textAt(live, 'reason') ?? '',
      message: quoted(mask(textAt(live, 'message') ?? '')),
      isWarning: textAt(live, 'type') === 'Warning',
    }));
}

/** Returns the latest warning Event as a sentence, or an empty string. */
export async function lastWarning(object: ExistingObject, reader: CachedReader): Promise<string> {
  return describeEvent((await eventsOf(object, reader)).find(({ isWarning }) => isWarning));
}

export function describeEvent(event: EventSummary | undefined): string {
  return event ? `Event ${event.reason}: ${event.message}` : '';
}
