import manifest from '../../../package.json' with { type: 'json' };
import { writeBaseline } from '../../app/baseline-file.ts';
import { checkPaths, type CheckPathsOptions } from '../../app/check.ts';
import { applyFixes } from '../../app/fix/apply-fixes.ts';
import { editableFolders } from '../../app/fix/draft.ts';
import { knownFaultsOf } from '../../check/findings/accepted.ts';
import { isOpen } from '../../check/findings/finding.ts';
import type { Review } from '../../check/review.ts';
import { STANDARD_INPUT } from '../../load/files/files.ts';
import { InputError } from '../../model/problem.ts';
import { DEFAULT_WIDTH } from '../../report/chain.ts';
import { fixLines } from '../../report/findings-fixed.ts';
import { findingsGithub, findingsMarkdown } from '../../report/findings-github.ts';
import { findingsJson } from '../../report/findings-json.ts';
import { findingsText, type TextStyle } from '../../report/findings-text.ts';
import { coloursFor, counted, plain } from '../../report/text-format.ts';
import type { ReportFlag } from '../options/flags.ts';
import { printJson, printLines } from '../terminal/output.ts';

interface Flags extends CheckPathsOptions, ReportFlag {
  readonly format: 'text' | 'json' | 'sarif' | 'github' | 'markdown';
  readonly verbose?: boolean;
  readonly fix?: boolean;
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
  if (flags.fix && (updateBaseline || paths.includes(STANDARD_INPUT)))
    throw new InputError('--fix edits files, so it takes neither standard input nor --update-baseline');
  const review = await (flags.fix ? fixAndCheck : checkPaths)(paths, flags);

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

async function fixAndCheck(paths: string[], flags: Flags): Promise<Review> {
  const outcome = await applyFixes(() => checkPaths(paths, flags), editableFolders(paths, flags.root));
  // Standard output holds the result alone in a format for programs.
  const stream = flags.format === 'text' ? process.stdout : process.stderr;
  for (const line of fixLines(outcome, styleFor(stream, flags))) stream.write(`${line}\n`);
  return outcome.review;
}

function styleFor(stream: NodeJS.WriteStream, { verbose, fix }: Flags): TextStyle {
  const width = Math.max(stream.columns || DEFAULT_WIDTH, NARROWEST);
  return { colours: coloursFor(stream), width, verbose, hasFixed: fix };
}

async function print(review: Review, flags: Flags): Promise<void> {
  const { format } = flags;
  if (format === 'text') printLines(findingsText(review, styleFor(process.stdout, flags)));
  else if (format === 'json') printJson(findingsJson(review));
  else if (format === 'sarif')
    printJson((await import('../../report/findings-sarif.ts')).findingsSarif(review, manifest.version));
  else printLines(format === 'github' ? findingsGithub(review) : findingsMarkdown(review));
}
