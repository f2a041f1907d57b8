import { isOpen } from '../../check/findings/finding.ts';
import { isFault } from '../../check/phases/symptoms.ts';
import type { Judged, Review } from '../../check/review.ts';
import { distinct } from '../../model/collections.ts';
import type { Note } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import { remarksOn, reorderingInWords, summaryOf } from '../../report/findings-wording.ts';
import { traced } from './chain-arrows.ts';
import { masked, maskerAmong } from './mask-secrets.ts';
import { named, placeText } from './object-ref.ts';
import type { Notes, Report, Story } from './page-data.ts';
import { Drawing } from './phase-view.ts';

/** Builds the report of `check`. */
export function reviewReport(review: Review, title: string): Report {
  const { checked, findings, warnings, unread, assumed, reordered = [] } = review;
  const views = checked.flatMap(({ label, result }) =>
    [...result.graphs].map(
      ([phase, graph]) => new Drawing(graph, { phase, input: checked.length > 1 ? label : undefined }),
    ),
  );
  const viewOf = ({ phase, input }: Judged): Drawing | undefined =>
    views.find(({ picture }) => picture.phase === phase && picture.input === input);
  const contents = {
    // A fixed finding belongs to the earlier revision, which is not drawn.
    findings: findings.map((one) => pageFindingOf(one, one.change === 'fixed' ? undefined : viewOf(one))),
    pictures: views.map(({ picture }) => picture),
    notes: [
      { title: 'Reordered', items: reordered.map((one) => ({ text: reorderingInWords(one) })) },
      notesOf('Warnings', warnings),
      notesOf('Unread', unread),
      notesOf('Assumed', assumed),
    ],
  };
  const objects = distinct(views.flatMap(({ lives }) => lives.all.map(({ object }) => object)));
  const { word, sentence } = summaryOf(review);
  return {
    title,
    source: 'check',
    verdict: { word, sentence, tone: review.fails ? 'bad' : word === 'ok' ? 'good' : 'warn' },
    ...masked(contents, maskerAmong(objects)),
    timelines: [],
  };
}

export function notesOf(title: string, notes: readonly Note[]): Notes {
  const items = notes.map(({ message, object, origin = object?.origin }) => ({
    text: message,
    place: placeText(origin),
    object: object && named(object).id,
  }));
  return { title, items };
}

function pageFindingOf(finding: Judged, view: Drawing | undefined): Story {
  const { kind, code, message, chain, isLoop, help, input, change, accepted, graph, events } = finding;
  // A hook that runs twice has two cards, and the events tell which is meant.
  const meant = new Map(
    graph === view?.graph
      ? events.flatMap((event) => (view.lives.at(event) ? [[graph.events[event]!.object, event] as const] : []))
      : [],
  );
  const cardOf = (object: KubeObject): number | undefined =>
    view?.cardAt(meant.get(object) ?? -1) ?? view?.cardOf(object);
  return {
    kind,
    code,
    message,
    isFault: isFault(finding) && isOpen(finding),
    tone: change === 'fixed' ? 'good' : finding.fails ? 'bad' : 'warn',
    tags: [input, change, accepted && 'accepted'].filter((tag) => tag !== undefined),
    picture: view?.picture.id,
    ...traced({ chain, isLoop, isUnordered: kind === 'race' || kind === 'unproven' }, cardOf),
    remarks: [...remarksOn(finding), ...(accepted ? [`accepted: ${accepted.reason}`] : [])],
    help,
  };
}
