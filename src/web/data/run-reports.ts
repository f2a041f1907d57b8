import type { Rejected } from '../../engine/diff/preview.ts';
import type { Deadlocked } from '../../engine/prepare/prepared-run.ts';
import { sentenceMaskerFor } from '../../engine/prepare/run-maskers.ts';
import type { RunOutcome } from '../../engine/run.ts';
import type { Masker } from '../../kube/secrets/mask.ts';
import { formatDuration } from '../../model/duration.ts';
import type { Note } from '../../model/need.ts';
import { counted, listed } from '../../model/phrases.ts';
import type { Rehearsal } from '../../rehearse/rehearse.ts';
import type { Report } from './page-data.ts';
import { maskerForObjects, mergeContents, noteSectionOf, type ReportContents } from './report-contents.ts';
import { oppositePhaseContents, plannedContents, runContents } from './stack-contents.ts';
import { timelineChartOf } from './timeline-chart.ts';

interface RunReportInput {
  readonly title: string;
  readonly remarks: readonly { readonly assumed: readonly Note[]; readonly unread: readonly Note[] }[];
}

const RESULTS = {
  ready: { word: 'Ready', tone: 'good' },
  applied: { word: 'applied', tone: 'warn' },
  deleted: { word: 'deleted', tone: 'good' },
  failed: { word: 'failed', tone: 'bad' },
  timeout: { word: 'timed out', tone: 'bad' },
  interrupted: { word: 'interrupted', tone: 'warn' },
} as const;

export function rehearsalReport({ outcomes, refusal, hasFinished }: Rehearsal, input: RunReportInput): Report {
  const timelines = outcomes.map((outcome) => timelineChartOf(outcome, 'simulated'));
  const parts = outcomes.map((outcome) => runContents(outcome)).concat(refusal ? plannedContents(refusal.layout) : []);
  const plans = [...outcomes.map(({ prepared }) => prepared), refusal].flatMap((run) => run?.layout.plan.input ?? []);
  const times = listed(timelines.map(({ picture, duration }) => `${picture} ${formatDuration(duration)}`));
  const verdict: Report['verdict'] = hasFinished
    ? { word: 'finished', tone: 'good', sentence: `${times}, all simulated` }
    : { word: refusal ? 'deadlock' : 'stuck', tone: 'bad', sentence: `the ${plans.at(-1)!.phase} does not finish` };
  const mask = maskerForObjects(plans.flatMap(({ objects }) => objects));
  return { ...reportOn(input, parts, mask), source: 'rehearse', verdict, timelines };
}

export function outcomeReport(
  outcome: RunOutcome,
  input: RunReportInput,
  endedAt: number,
  kubectlFlags: string[],
): Report {
  const { prepared, result, message } = outcome;
  const mask = sentenceMaskerFor(prepared);
  const chart = timelineChartOf(outcome, 'measured', endedAt);
  const contents = runContents(outcome, kubectlFlags);
  const scope = `revision ${prepared.revision.number}, ${counted(contents.pictures[0]!.objects!.inPhase, 'object')}`;
  const sentence = `${scope}, ${formatDuration(chart.duration)}${message ? `: ${mask(message)}` : ''}`;
  const parts = [contents, oppositePhaseContents(prepared)];
  return { ...reportOn(input, parts, mask), verdict: { ...RESULTS[result], sentence }, timelines: [chart] };
}

export function refusalReport(refusal: Deadlocked | Rejected, input: RunReportInput): Report {
  const { layout, phase } = refusal;
  const changes = 'changes' in refusal ? refusal.changes : undefined;
  const report = reportOn(input, [plannedContents(layout, changes)], maskerForObjects(layout.plan.input.objects));
  const cause = changes ? `the dry run rejected ${counted(changes.length, 'object')}` : `the ${phase} cannot finish`;
  return { ...report, verdict: { word: 'refused', tone: 'bad', sentence: `${cause}, so nothing was changed` } };
}

function reportOn({ title, remarks }: RunReportInput, parts: ReportContents[], mask: Masker): Omit<Report, 'verdict'> {
  const notes = remarks.flatMap(({ unread, assumed }) => [
    noteSectionOf('Unread', unread),
    noteSectionOf('Assumed', assumed),
  ]);
  return { title, source: 'apply', timelines: [], ...mergeContents([{ notes }, ...parts], mask) };
}
