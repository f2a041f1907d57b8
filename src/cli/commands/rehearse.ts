import { loadDesired } from '../../app/request/load-desired.ts';
import { chartOptionsOf } from '../../load/config/chart-options.ts';
import { shippedRules } from '../../load/config/shipped-rules.ts';
import { loadWarnings } from '../../load/result/result.ts';
import { rehearse, type Rehearsal } from '../../rehearse/rehearse.ts';
import { explanationJson, explanationLines } from '../../report/holdups.ts';
import { timelineJson, timelineLines } from '../../report/rehearsal.ts';
import { refusalJson, refusalLines, warningLines } from '../../report/run.ts';
import type { Colours } from '../../report/text-format.ts';
import type { FormatFlag, RenderFlags, ReportFlag } from '../options/flags.ts';
import { printResult, printWarning } from '../terminal/output.ts';

type Flags = RenderFlags & FormatFlag & ReportFlag & { readonly namespace: string; readonly then?: string[] };

export async function run(paths: string[], flags: Flags): Promise<number> {
  const { namespace, rules, root, then } = flags;
  const loaded = [];
  for (const each of then ? [paths, then] : [paths]) {
    const options = { paths: each, namespace, follow: true, rules, root, ...chartOptionsOf(flags) };
    const revision = await loadDesired(options, flags.order);
    loadWarnings(revision.input.messages).forEach(printWarning);
    revision.warnings.forEach(printWarning);
    loaded.push(revision);
  }
  const revisions = loaded.map(({ desired }) => desired);
  const rehearsal = await rehearse({ namespace, name: 'rehearsal' }, revisions, shippedRules());
  printResult(flags, rehearsalJson(rehearsal), (colours) => rehearsalLines(rehearsal, colours));
  if (flags.report) {
    const { writeReport, rehearsalReport } = await import('../terminal/report-file.ts');
    const title = [...paths, ...(then ? ['→', ...then] : [])].join(' ');
    const remarks = loaded.map(({ input }) => input.messages);
    writeReport(flags.report, rehearsalReport(rehearsal, { title, remarks }));
  }
  return rehearsal.hasFinished ? 0 : 1;
}

function rehearsalJson({ outcomes, refusal, hasFinished }: Rehearsal): object {
  const phases = outcomes.map((outcome) => ({
    ...timelineJson(outcome),
    warnings: outcome.prepared.warnings.map(({ message }) => message),
    holdups: outcome.explanation && explanationJson(outcome.explanation),
  }));
  return { finished: hasFinished, phases, findings: refusal ? refusalJson(refusal) : [] };
}

function rehearsalLines({ outcomes, refusal, hasFinished }: Rehearsal, colours: Colours): string[] {
  const phases = outcomes.flatMap((outcome) => [
    ...outcome.prepared.warnings.flatMap((warning) => warningLines(warning, colours)),
    ...timelineLines(outcome, colours),
    ...(outcome.explanation ? explanationLines(outcome.explanation, colours) : []),
    '',
  ]);
  const verdict = hasFinished ? colours.green('Every phase finished.') : colours.red('The rehearsal did not finish.');
  return [...phases, ...(refusal ? refusalLines(refusal, colours, ['no-wait']) : []), verdict];
}
