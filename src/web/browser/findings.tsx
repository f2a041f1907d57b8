import type { VNode } from 'preact';
import type { PageFinding, Report } from '../data/page-data.ts';
import { FindingBody, FindingTitle } from './common/finding.tsx';
import { findingRoute, hrefOf, type Route } from './common/route.ts';
import { capitalised, FileLocation, Paged } from './common/widgets.tsx';

export function FindingsTab({ report, route: { subject } }: { report: Report; route: Route }): VNode {
  const all = report.findings.map((finding, index) => ({ finding, at: findingRoute({ subject }, index) }));
  const changes = all.filter(({ finding }) => finding.change === 'reordered');
  const findings = all.filter(({ finding }) => finding.change !== 'reordered');
  return (
    <main class="sheet findings">
      <NoteList title="Reordered" items={changes.map(({ finding, at }) => ({ text: finding.message, at }))} />
      {findings.length === 0 && <p class="empty">No findings.</p>}
      <Paged items={findings} size={25}>
        {(one) => <Finding {...one} />}
      </Paged>
      {report.notes.map(({ title, items }) => (
        <NoteList
          title={title}
          items={items.map(({ object, ...note }) => ({
            ...note,
            at: object ? { subject, view: 'order', object } : undefined,
          }))}
        />
      ))}
    </main>
  );
}

function Finding({ finding, at }: { finding: PageFinding; at: Route }): VNode {
  const isDrawn = finding.cards.length > 0;
  return (
    <article class="panel">
      {isDrawn && (
        <a class="button" href={hrefOf(at)}>
          {finding.isLoop ? 'Show the loop' : 'Show in the picture'}
        </a>
      )}
      <FindingTitle finding={finding} />
      <h2>{capitalised(finding.message)}</h2>
      <FindingBody
        finding={finding}
        linkTo={(step) => (isDrawn ? hrefOf({ ...at, step: String(step + 1) }) : undefined)}
      />
    </article>
  );
}

function NoteList({
  title,
  items,
}: {
  title: string;
  items: { text: string; place?: string; at?: Route }[];
}): VNode | null {
  if (items.length === 0) return null;
  return (
    <section class="panel notes" aria-label={title}>
      <h2>
        {title} <span class="count">{items.length.toLocaleString('en')}</span>
      </h2>
      <Paged items={items} size={20}>
        {({ text, place, at }) => (
          <p>
            <a href={at && hrefOf(at)}>{text}</a>
            <FileLocation place={place} />
          </p>
        )}
      </Paged>
    </section>
  );
}
