import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { LiveReport, Overview, OverviewEntry } from '../data/live-data.ts';
import { hrefOf, useRoute } from './common/route.ts';
import { Badge, Banner, Paged, TruncatedName } from './common/widgets.tsx';
import { useConnection, type Connection } from './live-connection.ts';
import { PageHeader, ReportView } from './report.tsx';

interface Alert {
  readonly title: string;
  readonly text: string;
  /** Nothing on the page is being refreshed. */
  readonly isOutage?: boolean;
}

const RIGHTS = 'It needs get, list and watch on the Secrets of the ledgers, and on the objects shown.';

function alertOf({ state, overview, reading }: Connection): Alert | undefined {
  const outage = (title: string, text: string): Alert => ({ title, text, isOutage: true });
  if (state === 'refused') return outage('This link has expired', 'Open the new link that tideway ui printed.');
  if (state === 'lost') {
    const text = 'Reconnecting… If it has stopped, start it again and open the new link that it prints.';
    return outage('The connection to tideway ui is lost', text);
  }
  const { code, message = '' } = overview.trouble ?? reading?.trouble ?? {};
  switch (code) {
    case 'lost':
      return outage('The connection to the cluster is lost', `${message}. Reconnecting…`);
    case 'unauthorized': {
      const text = `It has expired or was revoked (${message}). Log in again, and restart tideway ui.`;
      return outage('The cluster no longer accepts your credential', text);
    }
    case 'forbidden':
      return { title: 'This account may not read this', text: `${message}. ${RIGHTS}` };
    case 'failed':
      return { title: 'This cannot be read', text: message };
    case 'unknown-link':
      return { title: message, text: 'Choose from the list.' };
    default:
      return rightsAlertOf(overview.value);
  }
}

/** An empty list must not pass for an empty cluster. */
function rightsAlertOf({ subjects, unseen }: Overview = { subjects: [], unseen: [] }): Alert | undefined {
  if (subjects.length > 0 || unseen.length === 0) return undefined;
  const text = `${RIGHTS} Ask for those rights, or run tideway ui with --namespace or --context where you have them.`;
  return { title: 'This account may not list what is deployed here', text };
}

/** Returns what to open when the link names nothing: the most urgent subject, once that is known. */
function firstOf(subjects: readonly OverviewEntry[]): string | undefined {
  const isKnown = subjects[0]?.tone === 'bad' || !subjects.some(({ isUnread }) => isUnread);
  return isKnown ? subjects[0]?.id : undefined;
}

export function LivePage({ context }: { context: string }): VNode {
  const { subject } = useRoute();
  const connection = useConnection(subject);
  const { state, overview, reading, earlier } = connection;
  const { subjects = [], unseen = [] } = overview.value ?? {};
  const first = firstOf(subjects);
  useEffect(() => {
    if (!subject && first) location.replace(hrefOf({ subject: first }));
  }, [subject, first]);

  const alert = alertOf(connection);
  // During an outage, a subject that this tab has never shown cannot be read, so the last one stays.
  const shown = alert?.isOutage && !earlier.has(subject ?? '') ? [...earlier.keys()].at(-1) : subject;
  const report = (reading?.value ?? alert) && earlier.get(shown ?? '');
  const isStale = alert?.isOutage || overview.trouble || (alert && report);
  const remark =
    shown === subject
      ? 'This is the last known state.'
      : `This is the last known state of ${report?.title}; the one that you chose opens once the connection is back.`;
  const banner = alert && (
    <div role="alert">
      <Banner tone="warn" label="Warning" title={alert.title} text={report ? `${alert.text} ${remark}` : alert.text} />
    </div>
  );
  const absence = reading?.trouble?.code === 'absent' ? reading.trouble.message : undefined;
  const isEmpty = overview.value && subjects.length === 0 && !subject;
  const placeholder =
    absence ??
    (isEmpty ? 'No stack, Composition or pod clique yet. They appear here as they are made.' : 'Reading the cluster…');
  useEffect(() => void (report || (document.title = 'Tideway')), [report]);
  return (
    <div class="live">
      <nav class="subjects" aria-label="Cluster">
        <p class="context">
          <TruncatedName text={context} />
          <Badge tone={isStale ? 'warn' : state === 'open' ? 'good' : 'busy'}>
            {isStale ? 'stale' : state === 'open' ? 'live' : 'connecting'}
          </Badge>
        </p>
        <Paged items={subjects} size={50}>
          {(one) => <SubjectLink key={one.id} one={one} isShown={one.id === subject} />}
        </Paged>
        {unseen.map((text) => (
          <p class="remark">{text}</p>
        ))}
      </nav>
      {report ? (
        <SubjectView key={shown} report={report}>
          {banner}
        </SubjectView>
      ) : (
        <div class="report">
          <PageHeader />
          {banner ?? <p class="empty">{placeholder}</p>}
        </div>
      )}
    </div>
  );
}

function SubjectView({ report, children }: { report: LiveReport; children: ComponentChildren }): VNode {
  const { remarks = [], timelines } = report;
  const elapsed = useTimeSince(report, useRoute().view === 'timeline');
  const running = timelines.map((one) => (one.isComplete ? one : { ...one, duration: one.duration + elapsed }));
  return (
    <ReportView report={elapsed > 0 ? { ...report, timelines: running } : report}>
      {children}
      {remarks.length > 0 && (
        <section class="banner busy remarks" aria-label="Remarks">
          {remarks.map((text) => (
            <p>{text}</p>
          ))}
        </section>
      )}
    </ReportView>
  );
}

/** Returns how long a report has been shown, and renders again each second, for as long as it is wanted. */
function useTimeSince(report: LiveReport, isWanted: boolean): number {
  const since = useMemo(() => Date.now(), [report]);
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = isWanted ? setInterval(() => setTick(Date.now()), 1000) : undefined;
    return () => clearInterval(timer);
  }, [isWanted]);
  return isWanted ? Date.now() - since : 0;
}

function SubjectLink({ one, isShown }: { one: OverviewEntry; isShown: boolean }): VNode {
  return (
    <a href={hrefOf({ subject: one.id })} aria-current={isShown}>
      <TruncatedName text={one.name} />
      <span class="aside">{one.progress}</span>
      <span class="aside wide">
        {one.kind} in {one.namespace}
      </span>
      <span class="wide">
        <Badge tone={one.tone}>{one.isDrifted ? `${one.status}, drifted` : one.status}</Badge>
      </span>
    </a>
  );
}
