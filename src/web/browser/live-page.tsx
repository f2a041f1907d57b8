import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { groupBy } from '../../model/collections.ts';
import type { OverviewEntry } from '../data/page-data.ts';
import { hrefOf, useRoute } from './common/route.ts';
import { Badge, Icon, Paged, TruncatedName } from './common/widgets.tsx';
import { useConnection, type Connection } from './connection.ts';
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
              {(page) => page.map((one) => <SubjectLink key={one.id} one={one} isShown={one.id === subject} />)}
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
