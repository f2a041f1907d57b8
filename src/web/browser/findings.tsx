import type { VNode } from 'preact';
import type { NoteSection, PageFinding, Report } from '../data/page-data.ts';
import { FindingBody, FindingTitle } from './common/finding.tsx';
import { findingRoute, hrefOf, type Route } from './common/route.ts';
import { capitalised, FileLocation, Paged } from './common/widgets.tsx';

export function FindingsTab({ report, route: { subject } }: { report: Report; route: Route }): VNode {
  const { findings, notes } = report;
  return (
    <main class="sheet findings">
      {findings.length === 0 && <p class="empty">No findings.</p>}
      <Paged items={findings} size={25}>
        {(finding, index) => <Finding finding={finding} at={findingRoute({ subject }, index)} />}
      </Paged>
      {notes.map((each) => each.items.length > 0 && <NoteList notes={each} subject={subject} />)}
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

function NoteList({ notes: { title, items }, subject }: { notes: NoteSection; subject?: string }): VNode {
  return (
    <section class="panel notes" aria-label={title}>
      <h2>
        {title} <span class="count">{items.length.toLocaleString('en')}</span>
      </h2>
      <Paged items={items} size={20}>
        {({ text, place, object }) => (
          <p>
            <a href={object && hrefOf({ subject, view: 'order', object })}>{text}</a>
            <FileLocation place={place} />
          </p>
        )}
      </Paged>
    </section>
  );
}
