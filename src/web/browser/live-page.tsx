import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { groupBy } from '../../model/collections.ts';
import type { LiveValue, Overview, OverviewEntry, Report } from '../data/page-data.ts';
import { hrefOf, useRoute } from './common/route.ts';
import { Badge, Icon, Paged, TruncatedName } from './common/widgets.tsx';
import { PageHeader, ReportView } from './report.tsx';

const HEADINGS = { Stack: 'Stacks', Composition: 'Compositions', PodCliqueSet: 'Pod cliques' };

function alertOf({ state, overview, reading }: Connection): [title: string, text: string] | undefined {
  const stale = 'This is the last known state. Reconnecting…';
  if (state === 'refused') return ['This link has expired', 'Open the link that tideway ui has printed since.'];
  if (state === 'lost') return ['The connection to tideway ui is lost', stale];
  const lost = [overview.trouble, reading.trouble].find((trouble) => trouble?.isLost);
  if (lost) return ['The connection to the cluster is lost', `${stale} (${lost.message})`];
  const trouble = reading.trouble ?? overview.trouble;
  return trouble && [trouble.message, reading.value ? 'This is the last known state.' : ''];
}

export function LivePage({ context }: { context: string }): VNode {
  const { subject } = useRoute();
  const connection = useConnection(subject);
  const { subjects = [], unseen = [] } = connection.overview.value ?? {};
  const report = connection.reading.value;
  const first = subjects[0]?.id;
  useEffect(() => {
    if (!subject && first) location.replace(hrefOf({ subject: first }));
  }, [subject, first]);

  const trouble = alertOf(connection);
  const alert = trouble && (
    <section class="banner warn" role="alert">
      <Icon shape="warning" />
      <div>
        <h2>{trouble[0]}</h2>
        <p>{trouble[1]}</p>
      </div>
    </section>
  );
  // The list shows the recorded status, which the open report's live status overrides.
  const shown = subjects.map((one) =>
    one.id === subject && report ? { ...one, status: report.verdict.word, tone: report.verdict.tone } : one,
  );
  const isEmpty = connection.overview.value && !subject;
  return (
    <div class="live">
      <nav class="subjects" aria-label="Cluster">
        <p class="context">
          <TruncatedName text={context} />
          <Badge tone={trouble ? 'warn' : connection.state === 'open' ? 'good' : 'busy'}>
            {trouble ? 'stale' : 'live'}
          </Badge>
        </p>
        {[...groupBy(shown, ({ kind }) => kind)].map(([kind, members]) => (
          <section key={kind}>
            <h2>{HEADINGS[kind]}</h2>
            <Paged items={members} size={50}>
              {(one) => <SubjectLink key={one.id} one={one} isShown={one.id === subject} />}
            </Paged>
          </section>
        ))}
        {unseen.map((text) => (
          <p class="remark">{text}</p>
        ))}
      </nav>
      {report ? (
        <ReportView key={subject} report={report}>
          {alert}
        </ReportView>
      ) : (
        <div class="report">
          <PageHeader />
          {alert || (
            <p class="empty">
              {isEmpty
                ? 'No stack, Composition or pod clique yet. They appear here as they are made.'
                : 'Reading the cluster…'}
            </p>
          )}
        </div>
      )}
    </div>
  );
}

function SubjectLink({ one, isShown }: { one: OverviewEntry; isShown: boolean }): VNode {
  return (
    <a href={hrefOf({ subject: one.id })} aria-current={isShown}>
      <TruncatedName text={one.name} />
      <span class="aside">{one.progress}</span>
      <span class="aside wide">{one.namespace}</span>
      <span class="wide">
        <Badge tone={one.tone}>{one.status}</Badge>
      </span>
    </a>
  );
}

const RETRY_TIME = 1000;
/** The server sends a heartbeat every five seconds, so this much silence means a dead connection. */
const LONGEST_SILENCE = 15_000;

interface Connection {
  /** `refused`: another run of `tideway ui` has the port now, with a token of its own. */
  readonly state: 'opening' | 'open' | 'lost' | 'refused';
  readonly overview: LiveValue<Overview>;
  readonly reading: LiveValue<Report>;
}

/** Subscribes to the server's events. The last values stay while the connection is down. */
function useConnection(subject: string | undefined): Connection {
  const [state, setState] = useState<Connection['state']>('opening');
  const [overview, setOverview] = useState<LiveValue<Overview>>({});
  const [latest, setLatest] = useState<{ subject?: string; reading: LiveValue<Report> }>({ reading: {} });
  useEffect(() => {
    const query = new URLSearchParams(location.search);
    if (subject) query.set('subject', subject);
    let source: EventSource | undefined;
    let timer: number | undefined;
    const later = (milliseconds: number, action: () => void): void => {
      clearTimeout(timer);
      timer = setTimeout(action, milliseconds);
    };
    const lose = (): void => {
      source?.close();
      setState((earlier) => (earlier === 'refused' ? earlier : 'lost'));
      later(RETRY_TIME, open);
      // An EventSource does not tell why it failed.
      fetch(location.href, { method: 'HEAD' }).then(
        ({ status }) => status === 403 && setState('refused'),
        () => undefined,
      );
    };
    const on = (name: string, take?: (reading: LiveValue<never>) => void): void =>
      source!.addEventListener(name, ({ data }: MessageEvent<string>) => {
        setState('open');
        later(LONGEST_SILENCE, lose);
        take?.(JSON.parse(data) as LiveValue<never>);
      });
    const open = (): void => {
      source = new EventSource(`events?${query}`);
      source.onerror = lose;
      later(LONGEST_SILENCE, lose);
      on('pulse');
      on('overview', setOverview);
      on('report', (reading) => setLatest({ subject, reading }));
    };
    open();
    return () => {
      clearTimeout(timer);
      source?.close();
    };
  }, [subject]);
  return { state, overview, reading: latest.subject === subject ? latest.reading : {} };
}
