import manifest from '../../../package.json' with { type: 'json' };
import { writeBaseline } from '../../app/baseline-file.ts';
import { checkPaths, type CheckPathsOptions } from '../../app/check.ts';
import { knownFaultsOf } from '../../check/findings/accepted.ts';
import { isOpen } from '../../check/findings/finding.ts';
import type { Review } from '../../check/review.ts';
import { InputError } from '../../model/problem.ts';
import { DEFAULT_WIDTH } from '../../report/chain.ts';
import { findingsGithub, findingsMarkdown } from '../../report/findings-github.ts';
import { findingsJson } from '../../report/findings-json.ts';
import { findingsText } from '../../report/findings-text.ts';
import { coloursFor, counted, plain } from '../../report/text-format.ts';
import type { ReportFlag } from '../options/flags.ts';
import { printJson, printLines } from '../terminal/output.ts';

interface Flags extends CheckPathsOptions, ReportFlag {
  readonly format: 'text' | 'json' | 'sarif' | 'github' | 'markdown';
  readonly verbose?: boolean;
}

const NARROWEST = 60;

export async function run(paths: string[], flags: Flags): Promise<number> {
  const { phase, against, baseline: file, updateBaseline, report } = flags;
  if (phase === 'update' && against === undefined)
    throw new InputError('--phase update needs --against, for the revision to update from');
  if (updateBaseline && (file === undefined || against !== undefined || phase)) {
    throw new InputError('--update-baseline needs --baseline FILE, and takes neither --against nor --phase');
  }
  if (updateBaseline && report) throw new InputError('--update-baseline writes no report, so it takes no --report');
  const review = await checkPaths(paths, flags);

  if (updateBaseline) {
    const known = knownFaultsOf([...review.findings.filter(isOpen), ...review.folded]);
    writeBaseline(file!, known);
    console.error(
      `Wrote ${counted(known.deadlock.length + known.race.length, 'entry', 'entries')} to ${plain(file!)}.`,
    );
    return 0;
  }
  await print(review, flags);
  if (report) {
    const { writeReport, checkReport } = await import('../terminal/report-file.ts');
    writeReport(
      report,
      checkReport(review, [paths.join(' ') || '.', ...(against === undefined ? [] : ['against', against])].join(' ')),
    );
  }
  return review.fails ? 1 : 0;
}

async function print(review: Review, { format, verbose }: Flags): Promise<void> {
  const width = Math.max(process.stdout.columns || DEFAULT_WIDTH, NARROWEST);
  if (format === 'text') printLines(findingsText(review, { colours: coloursFor(process.stdout), width, verbose }));
  else if (format === 'json') printJson(findingsJson(review));
  else if (format === 'sarif')
    printJson((await import('../../report/findings-sarif.ts')).findingsSarif(review, manifest.version));
  else printLines(format === 'github' ? findingsGithub(review) : findingsMarkdown(review));
}
