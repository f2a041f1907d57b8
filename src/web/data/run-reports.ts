import type { Deadlocked } from '../../engine/prepare/prepared-run.ts';
import { sentenceMaskerFor } from '../../engine/prepare/run-maskers.ts';
import type { RunOutcome } from '../../engine/run.ts';
import { formatDuration } from '../../model/duration.ts';
import type { Note } from '../../model/need.ts';
import { listed } from '../../model/phrases.ts';
import type { Rehearsal } from '../../rehearse/rehearse.ts';
import { counted } from '../../report/text-format.ts';
import { noteSectionOf } from './check-report.ts';
import { maskerForObjects } from './mask-secrets.ts';
import type { NoteSection, Report } from './page-data.ts';
import { mergeContents, oppositePhaseContents, plannedContents, runContents } from './stack-contents.ts';
import { timelineChartOf } from './timeline-chart.ts';

interface RunReportInput {
  readonly title: string;
  readonly remarks: readonly { readonly assumed: readonly Note[]; readonly unread: readonly Note[] }[];
}

const RESULTS = {
  ready: { word: 'Ready', tone: 'good' },
  deleted: { word: 'deleted', tone: 'good' },
  failed: { word: 'failed', tone: 'bad' },
  timeout: { word: 'timed out', tone: 'bad' },
  interrupted: { word: 'interrupted', tone: 'warn' },
} as const;

export function rehearsalReport({ outcomes, refusal, hasFinished }: Rehearsal, input: RunReportInput): Report {
  const timelines = outcomes.map((outcome) => timelineChartOf(outcome, 'simulated'));
  const parts = [
    ...outcomes.map((outcome) => runContents(outcome)),
    ...(refusal ? [plannedContents(refusal.layout)] : []),
  ];
  const layouts = [...outcomes.map(({ prepared }) => prepared.layout), ...(refusal ? [refusal.layout] : [])];
  const times = listed(timelines.map(({ picture, duration }) => `${picture} ${formatDuration(duration)}`));
  const stuck = `the ${parts.at(-1)!.pictures[0]!.phase} does not finish`;
  return {
    title: input.title,
    source: 'rehearse',
    verdict: hasFinished
      ? { word: 'finished', tone: 'good', sentence: `${times}, all simulated` }
      : { word: refusal ? 'deadlock' : 'stuck', tone: 'bad', sentence: stuck },
    ...mergeContents(parts, maskerForObjects(layouts.flatMap(({ plan }) => plan.input.objects)), readingNotes(input)),
    timelines,
  };
}

export function outcomeReport(
  outcome: RunOutcome,
  input: RunReportInput,
  endedAt: number,
  kubectlFlags: string[],
): Report {
  const { prepared, result, message } = outcome;
  const chart = timelineChartOf(outcome, 'measured', endedAt);
  const scope = `revision ${prepared.revision.number}, ${counted(chart.bars.length, 'object')}`;
  return {
    title: input.title,
    source: 'apply',
    verdict: {
      ...RESULTS[result],
      sentence: `${scope}, ${formatDuration(chart.duration)}${message ? `: ${sentenceMaskerFor(prepared)(message)}` : ''}`,
    },
    ...mergeContents(
      [runContents(outcome, kubectlFlags), oppositePhaseContents(prepared)],
      sentenceMaskerFor(prepared),
      readingNotes(input),
    ),
    timelines: [chart],
  };
}

export function refusalReport({ layout, phase }: Pick<Deadlocked, 'layout' | 'phase'>, input: RunReportInput): Report {
  return {
    title: input.title,
    source: 'apply',
    verdict: { word: 'refused', tone: 'bad', sentence: `the ${phase} cannot finish, so nothing was changed` },
    ...mergeContents([plannedContents(layout)], maskerForObjects(layout.plan.input.objects), readingNotes(input)),
    timelines: [],
  };
}

function readingNotes({ remarks }: RunReportInput): NoteSection[] {
  return remarks.flatMap(({ unread, assumed }) => [noteSectionOf('Unread', unread), noteSectionOf('Assumed', assumed)]);
}
