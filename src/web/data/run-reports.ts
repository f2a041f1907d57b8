import type { Deadlocked } from '../../engine/prepare/prepared-run.ts';
import { sentenceMaskerFor } from '../../engine/prepare/run-maskers.ts';
import type { RunOutcome } from '../../engine/run.ts';
import { formatDuration } from '../../model/duration.ts';
import type { Note } from '../../model/need.ts';
import { listed } from '../../model/phrases.ts';
import type { Rehearsal } from '../../rehearse/rehearse.ts';
import { counted } from '../../report/terminal.ts';
import { notesOf } from './check-report.ts';
import { maskerAmong } from './mask-secrets.ts';
import type { Notes, Report } from './page-data.ts';
import { joined, oppositePart, plannedPart, walkedPart } from './stack-contents.ts';
import { chartOf } from './timeline-chart.ts';

export interface Occasion {
  readonly title: string;
  /** The notes from loading each revision. */
  readonly remarks: readonly { readonly assumed: readonly Note[]; readonly unread: readonly Note[] }[];
}

const RESULTS = {
  ready: { word: 'Ready', tone: 'good' },
  deleted: { word: 'deleted', tone: 'good' },
  failed: { word: 'failed', tone: 'bad' },
  timeout: { word: 'timed out', tone: 'bad' },
  interrupted: { word: 'interrupted', tone: 'warn' },
} as const;

export function rehearsalReport({ outcomes, refusal, hasFinished }: Rehearsal, input: Occasion): Report {
  const timelines = outcomes.map((outcome) => chartOf(outcome, 'simulated'));
  const parts = [...outcomes.map((outcome) => walkedPart(outcome)), ...(refusal ? [plannedPart(refusal.layout)] : [])];
  const layouts = [...outcomes.map(({ prepared }) => prepared.layout), ...(refusal ? [refusal.layout] : [])];
  const times = listed(timelines.map(({ picture, duration }) => `${picture} ${formatDuration(duration)}`));
  const stuck = `the ${parts.at(-1)!.pictures[0]!.phase} does not finish`;
  return {
    title: input.title,
    source: 'rehearse',
    verdict: hasFinished
      ? { word: 'finished', tone: 'good', sentence: `${times}, all simulated` }
      : { word: refusal ? 'deadlock' : 'stuck', tone: 'bad', sentence: stuck },
    ...joined(parts, maskerAmong(layouts.flatMap(({ plan }) => plan.scene.objects)), readingNotes(input)),
    timelines,
  };
}

export function outcomeReport(outcome: RunOutcome, input: Occasion, endedAt: number, kubectlFlags: string[]): Report {
  const { prepared, result, message } = outcome;
  const chart = chartOf(outcome, 'measured', endedAt);
  const scope = `revision ${prepared.revision.number}, ${counted(chart.bars.length, 'object')}`;
  return {
    title: input.title,
    source: 'apply',
    verdict: {
      ...RESULTS[result],
      sentence: `${scope}, ${formatDuration(chart.duration)}${message ? `: ${sentenceMaskerFor(prepared)(message)}` : ''}`,
    },
    ...joined(
      [walkedPart(outcome, kubectlFlags), oppositePart(prepared)],
      sentenceMaskerFor(prepared),
      readingNotes(input),
    ),
    timelines: [chart],
  };
}

export function refusalReport({ layout, phase }: Pick<Deadlocked, 'layout' | 'phase'>, input: Occasion): Report {
  return {
    title: input.title,
    source: 'apply',
    verdict: { word: 'refused', tone: 'bad', sentence: `the ${phase} cannot finish, so nothing was changed` },
    ...joined([plannedPart(layout)], maskerAmong(layout.plan.scene.objects), readingNotes(input)),
    timelines: [],
  };
}

function readingNotes({ remarks }: Occasion): Notes[] {
  return remarks.flatMap(({ unread, assumed }) => [notesOf('Unread', unread), notesOf('Assumed', assumed)]);
}
