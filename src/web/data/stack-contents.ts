import type { PlannedChange } from '../../engine/diff/changes.ts';
import type { RunExplanation, RunProgress } from '../../engine/explain-unfinished.ts';
import { loopsOf, type PreparedRun } from '../../engine/prepare/prepared-run.ts';
import { buildRunGraph, type RunGraph } from '../../engine/prepare/run-graph.ts';
import { nameOf } from '../../model/object.ts';
import { linkOf } from '../../prove/describe-waits.ts';
import type { Progress } from '../../prove/progress.ts';
import type { EntryState } from '../../revision/state.ts';
import { chainOnCards, stuckFinding } from './chain-findings.ts';
import type { NoteSection, PageFinding } from './page-data.ts';
import { PhaseViewBuilder } from './phase-view.ts';
import { noteSectionOf, type ReportContents } from './report-contents.ts';

const MOST_BLOCKERS = 50;

interface RunSnapshot extends RunProgress {
  readonly states: readonly EntryState[];
  readonly explanation?: RunExplanation;
}

function viewOf({ plan: { events, goal, input }, network }: RunGraph, progress?: Progress): PhaseViewBuilder {
  return new PhaseViewBuilder({ events, goal, gates: network.gates, windows: [] }, { phase: input.phase, progress });
}

export function runContents(run: RunSnapshot, kubectlFlags: readonly string[] = []): ReportContents {
  const { prepared, walk, reasons, states, explanation } = run;
  const view = viewOf(prepared.layout, walk.progress);
  const { cards, id: picture } = view.picture;
  const recorded = new Map(prepared.revision.entries.map(({ object }, index) => [object, states[index]!]));
  for (const { object, event } of view.lifecycles.all) {
    const card = cards[view.cardAt(event)!]!;
    const { error, unverified } = recorded.get(object) ?? {};
    if (card.state === 'ready' && unverified) Object.assign(card, { state: 'unverified', note: unverified });
    else if (card.state !== 'ready' && card.state !== 'gone') {
      card.note = error ?? reasons.get(object);
      if (error) card.state = 'failed';
    }
  }
  const cardOf = view.find.bind(view);
  const blockers = (explanation?.holdups ?? []).slice(0, MOST_BLOCKERS).map(({ object, reason, chain, diagnosis }) => {
    const hasFailed = recorded.get(object)?.error !== undefined || diagnosis?.state === 'failed';
    const text = `${nameOf(object)}: ${reason}`;
    const own = linkOf({ step: 'ready', object }, { text }, { kind: 'need', because: '', imposedBy: '' });
    return stuckFinding(text, [...chain, own], diagnosis, { picture, cardOf, hasFailed, kubectlFlags });
  });
  const warnings = prepared.warnings.map(({ message, chain = [] }): PageFinding => ({
    kind: 'warning',
    tone: 'warn',
    message,
    picture,
    ...chainOnCards({ chain, isLoop: chain.length > 1 }, cardOf),
  }));
  const unverified = [...recorded].flatMap(([object, { unverified: why }]) =>
    why ? { object, message: `${nameOf(object)}: ${why}` } : [],
  );
  const notes = [noteSectionOf('Unverified', unverified), ...notesOn(prepared.layout)];
  return { pictures: [view.picture], findings: [...blockers, ...warnings], notes };
}

/** Shows a run that has not begun, with its deadlocks and the changes that were rejected. */
export function plannedContents(layout: RunGraph, changes: readonly PlannedChange[] = []): ReportContents {
  const view = viewOf(layout);
  const { id: picture, phase } = view.picture;
  const message = `${phase} cannot finish under Tideway`;
  const findings = loopsOf(layout).map((chain): PageFinding => ({
    kind: 'deadlock',
    isFault: true,
    tone: 'bad',
    message,
    picture,
    ...chainOnCards({ chain, isLoop: chain.length > 1 }, (object) => view.cardOf(object)),
  }));
  for (const {
    lifecycle: { object },
    rejection,
  } of changes) {
    Object.assign(view.picture.cards[view.cardOf(object)]!, { state: 'failed', note: rejection });
    const link = linkOf(
      { step: 'applied', object },
      { text: `${nameOf(object)}: ${rejection}` },
      { kind: 'need', because: '', imposedBy: '' },
    );
    findings.push({
      kind: 'rejected',
      isFault: true,
      tone: 'bad',
      message: `the change to ${nameOf(object)} is rejected`,
      picture,
      ...chainOnCards({ chain: [link], isLoop: false }, (named) => view.cardOf(named)),
    });
  }
  return { pictures: [view.picture], findings, notes: notesOn(layout) };
}

/** Shows the teardown of a stack that is being applied, or the install of one that is being deleted. */
export function oppositePhaseContents({ id, revision, operation, layout }: PreparedRun): ReportContents {
  const situation = { id, contents: revision, knowledge: layout.plan.input.knowledge };
  return plannedContents(buildRunGraph(situation, operation === 'delete' ? 'install' : 'delete'));
}

function notesOn({ plan, kept }: RunGraph): NoteSection[] {
  const stays = [...kept].map(([object, why]) => ({
    object,
    message: `${nameOf(object)} stays in the ${plan.input.phase}: ${why}`,
  }));
  return [noteSectionOf('Kept', stays), noteSectionOf('Assumed', [...plan.assumed, ...plan.input.knowledge.assumed])];
}
