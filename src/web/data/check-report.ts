import { isOpen } from '../../check/findings/finding.ts';
import { isFault } from '../../check/phases/symptoms.ts';
import type { Review, ReviewedFinding } from '../../check/review.ts';
import { distinct } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import { findingNotes, reorderingInWords, summaryOf } from '../../report/findings-wording.ts';
import { chainOnCards } from './chain-findings.ts';
import type { PageFinding, Report } from './page-data.ts';
import { PhaseViewBuilder } from './phase-view.ts';
import { maskerForObjects, mergeContents, noteSectionOf } from './report-contents.ts';

export function checkReport(review: Review, title: string): Report {
  const { checked, findings, warnings, unread, assumed, reordered = [] } = review;
  const views = checked.flatMap(({ label, result }) =>
    [...result.graphs].map(
      ([phase, graph]) => new PhaseViewBuilder(graph, { phase, input: checked.length > 1 ? label : undefined }),
    ),
  );
  // A fixed finding belongs to the earlier revision, which is not drawn.
  const viewOf = ({ phase, input, change }: ReviewedFinding): PhaseViewBuilder | undefined =>
    views.find(({ picture }) => picture.phase === phase && picture.input === input && change !== 'fixed');
  const contents = {
    findings: findings.map((one) => pageFindingOf(one, viewOf(one))),
    pictures: views.map(({ picture }) => picture),
    notes: [
      { title: 'Reordered', items: reordered.map((one) => ({ text: reorderingInWords(one) })) },
      noteSectionOf('Warnings', warnings),
      noteSectionOf('Unread', unread),
      noteSectionOf('Assumed', assumed),
    ],
  };
  const objects = distinct(views.flatMap(({ lifecycles }) => lifecycles.all.map(({ object }) => object)));
  const { word, sentence } = summaryOf(review);
  return {
    title,
    source: 'check',
    verdict: { word, sentence, tone: review.fails ? 'bad' : word === 'ok' ? 'good' : 'warn' },
    ...mergeContents([contents], maskerForObjects(objects)),
    timelines: [],
  };
}

function pageFindingOf(finding: ReviewedFinding, view: PhaseViewBuilder | undefined): PageFinding {
  const { kind, code, message, chain, isLoop, help, input, change, accepted, graph, events } = finding;
  // A hook that runs twice has two cards, and the events tell which is meant.
  const cardOf = (object: KubeObject): number | undefined => {
    const meant =
      graph === view?.graph ? events.findLast((event) => view.lifecycles.at(event)?.object === object) : undefined;
    return meant === undefined ? view?.cardOf(object) : view?.cardAt(meant);
  };
  return {
    kind,
    code,
    message,
    isFault: isFault(finding) && isOpen(finding),
    tone: change === 'fixed' ? 'good' : finding.fails ? 'bad' : 'warn',
    tags: [input, change, accepted && 'accepted'].filter((tag) => tag !== undefined),
    picture: view?.picture.id,
    ...chainOnCards({ chain, isLoop, isUnordered: kind === 'race' || kind === 'unproven' }, cardOf),
    remarks: [...findingNotes(finding), ...(accepted ? [`accepted: ${accepted.reason}`] : [])],
    help,
  };
}
