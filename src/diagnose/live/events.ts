import { compareText } from '../../model/collections.ts';
import { textAt } from '../../model/json.ts';
import { kindOf, type Survey } from './cached-reader.ts';
import { quoted } from './masking.ts';
import type { Present } from './observed-object.ts';

/** The kubelet's Events that may hold the output of a probe, a lifecycle hook or the container runtime. */
const QUOTING = /^(Unhealthy|ProbeWarning|Failed|FailedPostStartHook|FailedPreStopHook)$/;

export interface Happening {
  readonly reason: string;
  readonly message: string;
  readonly isWarning: boolean;
}

/** The Events of this very object, not of an earlier one of its name; the latest first. */
export async function eventsOf(object: Present, survey: Survey): Promise<Happening[]> {
  const fields = { 'involvedObject.uid': object.live.metadata.uid };
  const events = await survey.list(kindOf('Event'), { namespace: object.namespace || 'default', fields });
  const quotesContainer =
    object.type === 'Pod' && events?.some(({ live }) => QUOTING.test(textAt(live, 'reason') ?? ''));
  const { mask } = quotesContainer ? await survey.masking.ofPod(object) : survey.masking;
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

/** The latest warning as a sentence, or nothing. */
export async function lastWarning(object: Present, survey: Survey): Promise<string> {
  return said((await eventsOf(object, survey)).find(({ isWarning }) => isWarning));
}

export function said(event: Happening | undefined): string {
  return event ? `Event ${event.reason}: ${event.message}` : '';
}
