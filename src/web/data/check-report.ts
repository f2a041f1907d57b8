import { isOpen } from '../../check/findings/finding.ts';
import type { Reordering } from '../../check/findings/order-changes.ts';
import { isFault } from '../../check/phases/symptoms.ts';
import type { Review, ReviewedFinding } from '../../check/review.ts';
import { effectiveEdits } from '../../deployers/contract/edit.ts';
import { distinct, distinctBy } from '../../model/collections.ts';
import { barrierLabel, type Phase } from '../../model/graph.ts';
import { annotationPlace, nameOf, originOf, type KubeObject } from '../../model/object.ts';
import { findingNotes, reorderingInWords, summaryOf } from '../../report/findings-wording.ts';
import { chainOnCards } from './chain-findings.ts';
import { locationText } from './object-ref.ts';
import type { PageFinding, Report } from './page-data.ts';
import { PhaseViewBuilder } from './phase-view.ts';
import { maskerForObjects, mergeContents, noteSectionOf } from './report-contents.ts';

const MOST_PER_SIDE = 6;

export function checkReport(review: Review, title: string): Report {
  const { checked, findings, warnings, unread, assumed } = review;
  const entries = checked.map(({ label, result }) => ({ ...result, input: checked.length > 1 ? label : undefined }));
  const views = entries.flatMap(({ graphs, input, objects }) =>
    [...graphs].map(([phase, graph]) => new PhaseViewBuilder(graph, { phase, input, inInput: objects })),
  );
  const viewOf = (phase: Phase, input?: string): PhaseViewBuilder =>
    views.find(({ picture }) => picture.phase === phase && picture.input === input)!;
  const contents = {
    findings: [
      ...findings.map((one) =>
        (one.change === 'fixed' ? fixedFindingOf : pageFindingOf)(one, viewOf(one.phase, one.input)),
      ),
      ...entries.flatMap(({ reordered = [], input }) =>
        reordered.map((one) => reorderingOf(one, viewOf(one.phase, input))),
      ),
    ],
    pictures: views.map(({ picture }) => picture),
    notes: [noteSectionOf('Warnings', warnings), noteSectionOf('Unread', unread), noteSectionOf('Assumed', assumed)],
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

function pageFindingOf(finding: ReviewedFinding, view: PhaseViewBuilder): PageFinding {
  const { kind, code, message, chain, isLoop, help, fix = [], input, change, accepted, graph, events } = finding;
  // A hook that runs twice has two cards, and the events tell which is meant.
  const cardOf = (object: KubeObject): number | undefined => {
    const meant =
      graph.events === view.graph.events
        ? events.findLast((event) => view.lifecycles.at(event)?.object === object)
        : undefined;
    return meant === undefined ? view.cardOf(object) : view.cardAt(meant);
  };
  const edits = effectiveEdits(fix).map(({ object, field }) => ({
    text: nameOf(object),
    place: locationText(originOf(annotationPlace(object, field))),
  }));
  return {
    kind,
    code,
    message,
    change,
    help,
    isFault: isFault(finding) && isOpen(finding),
    tone: finding.fails ? 'bad' : 'warn',
    tags: [input, change, accepted && 'accepted'].filter((tag) => tag !== undefined),
    picture: view.picture.id,
    ...chainOnCards({ chain, isLoop, isUnordered: kind === 'race' || kind === 'unproven' }, cardOf),
    remarks: [...findingNotes(finding), ...(accepted ? [`accepted: ${accepted.reason}`] : [])],
    edits: distinctBy(edits, ({ place }) => place),
  };
}

/** A fixed finding is of the earlier revision, which is not drawn. Its objects are shown where they are now. */
function fixedFindingOf({ phase, kind, code, chain, input }: ReviewedFinding, view: PhaseViewBuilder): PageFinding {
  return {
    kind: 'fixed',
    code,
    change: 'fixed',
    tone: 'good',
    picture: view.picture.id,
    message: `the ${phase} no longer has this ${kind === 'deadlock' || kind === 'race' ? kind : 'advisory'}`,
    tags: input === undefined ? [] : [input],
    ...chainOnCards({ chain, isLoop: false }, (object) => view.find(object)),
    hops: [],
  };
}

/** Marks the objects that moved, and draws the waits between the first few objects of either side. */
function reorderingOf(reordering: Reordering, view: PhaseViewBuilder): PageFinding {
  const { objects, nowWaitsFor, noLongerWaitsFor, moved } = reordering;
  for (const { object, from } of moved)
    view.picture.cards[view.cardOf(object)]!.moved = from ? `moved from ${barrierLabel(from)}` : 'moved';
  const isAdded = nowWaitsFor.length > 0;
  const others = isAdded ? nowWaitsFor : noLongerWaitsFor;
  const movedObjects = new Set(moved.map(({ object }) => object));
  const [waiters = [], awaited = []] = [objects, others].map((side) =>
    side
      .toSorted((a, b) => Number(movedObjects.has(b)) - Number(movedObjects.has(a)))
      .slice(0, MOST_PER_SIDE)
      .map((object) => view.cardOf(object)),
  );
  // Each card gets an arrow, since one for each pair would hide the cards.
  const hops = Array.from({ length: Math.max(waiters.length, awaited.length) }, (_, index) => {
    const [from, to] = [waiters, awaited].map((side) => side[Math.min(index, side.length - 1)]!) as [number, number];
    return { from, to, label: '', steps: isAdded ? [0] : [] };
  });
  const { id: picture, input } = view.picture;
  return {
    kind: 'reordered',
    change: 'reordered',
    tone: 'busy',
    picture,
    isLoop: false,
    steps: [],
    hops,
    message: reorderingInWords(reordering),
    tags: input === undefined ? [] : [input],
    cards: [...waiters, ...awaited],
  };
}
