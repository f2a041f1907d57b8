import { kindOf } from '../../kube/group-kind.ts';
import { compareText } from '../../model/collections.ts';
import { textAt } from '../../model/json.ts';
import type { Survey } from './cached-reader.ts';
import { quoted } from './masking.ts';
import type { Present } from './observed-object.ts';

/** The kubelet's Events that may hold the output of a probe, a lifecycle hook or the container runtime. */
const QUOTING = /^(Unhealthy|ProbeWarning|Failed|FailedPostStartHook|FailedPreStopHook)$/;

export interface Happening {
  readonly reason: string;
  readonly message: string;
  readonly isWarning: boolean;
}

/** Lists an object's Events, latest first, without those of an earlier object of the same name. */
export async function eventsOf(object: Present, reader: Survey): Promise<Happening[]> {
  const fields = { 'involvedObject.uid': object.live.metadata.uid };
  const events = await reader.list(kindOf('Event'), { namespace: object.namespace || 'default', fields });
  const quotesContainer =
    object.type === 'Pod' && events?.some(({ live }) => QUOTING.test(textAt(live, 'reason') ?? ''));
  const { mask } = quotesContainer ? await reader.masking.ofPod(object) : reader.masking;
  const timeOf = ({ live }: Present): string =>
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
export async function lastWarning(object: Present, reader: Survey): Promise<string> {
  return said((await eventsOf(object, reader)).find(({ isWarning }) => isWarning));
}

export function said(event: Happening | undefined): string {
  return event ? `Event ${event.reason}: ${event.message}` : '';
}
