import manifest from '../../../package.json' with { type: 'json' };
import { writeBaseline } from '../../app/baseline-file.ts';
import { checkPaths, type CheckPathsOptions } from '../../app/check.ts';
import { applyFixes } from '../../app/fix/apply-fixes.ts';
import { editableFolders } from '../../app/fix/draft.ts';
import { knownFaultsOf } from '../../check/findings/accepted.ts';
import { isOpen } from '../../check/findings/finding.ts';
import type { Review } from '../../check/review.ts';
import { STANDARD_INPUT } from '../../load/files/files.ts';
import { replaceFile } from '../../load/files/replace-file.ts';
import type { FetchSummary } from '../../load/remote/pinned-sources.ts';
import { counted } from '../../model/phrases.ts';
import { InputError } from '../../model/problem.ts';
import { DEFAULT_WIDTH } from '../../report/chain.ts';
import { fixLines } from '../../report/findings-fixed.ts';
import { findingsGithub, findingsMarkdown } from '../../report/findings-github.ts';
import { findingsJson } from '../../report/findings-json.ts';
import { findingsText, type TextStyle } from '../../report/findings-text.ts';
import { coloursFor, plain } from '../../report/text-format.ts';
import type { CheckFormat, CheckOutput } from '../options/check-outputs.ts';
import type { ReportFlag } from '../options/flags.ts';
import { printLines, printWarning } from '../terminal/output.ts';

interface Flags extends CheckPathsOptions, ReportFlag {
  readonly format: CheckFormat;
  readonly output?: readonly CheckOutput[];
  readonly fetch?: boolean;
  readonly verbose?: boolean;
  readonly fix?: boolean;
}

/** A terminal, or with neither field a file. */
type Stream = Partial<Pick<NodeJS.WriteStream, 'isTTY' | 'columns'>>;

/** The bundler defines it. */
declare const BUILD_DIGEST: string | undefined;

const NARROWEST = 60;

export async function run(paths: string[], flags: Flags): Promise<number> {
  const { phase, against, baseline: file, updateBaseline, report } = flags;
  if (updateBaseline && (file === undefined || against !== undefined || phase)) {
    throw new InputError('--update-baseline needs --baseline FILE, and takes neither --against nor --phase');
  }
  if (updateBaseline && report) throw new InputError('--update-baseline writes no report, so it takes no --report');
  if (updateBaseline && flags.output)
    throw new InputError('--update-baseline writes no result, so it takes no --output');
  if (flags.fix && (updateBaseline || paths.includes(STANDARD_INPUT)))
    throw new InputError('--fix edits files, so it takes neither standard input nor --update-baseline');
  const onFetched = flags.fetch ? printFetched : undefined;
  // A report draws the graphs, which a stored result lacks.
  const build = typeof BUILD_DIGEST === 'string' && !report ? BUILD_DIGEST : undefined;
  const review = await (flags.fix ? fixAndCheck : checkPaths)(paths, { ...flags, onFetched, build });

  if (updateBaseline) {
    const known = knownFaultsOf([...review.findings.filter(isOpen), ...review.folded]);
    writeBaseline(file!, known);
    console.error(
      `Wrote ${counted(known.deadlock.length + known.race.length, 'entry', 'entries')} to ${plain(file!)}.`,
    );
    return 0;
  }
  printLines(await resultLines(review, flags, process.stdout));
  for (const { format, file } of flags.output ?? []) {
    replaceFile(file, (await resultLines(review, { ...flags, format }, {})).map((line) => `${line}\n`).join(''));
  }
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

function styleFor(stream: Stream, { verbose, fix }: Flags): TextStyle {
  const width = Math.max(stream.columns || DEFAULT_WIDTH, NARROWEST);
  return { colours: coloursFor(stream), width, verbose, hasFixed: fix };
}

async function resultLines(review: Review, flags: Flags, stream: Stream): Promise<string[]> {
  const { format } = flags;
  const json = (value: unknown): string[] => [JSON.stringify(value, undefined, 2)];
  if (format === 'text') return findingsText(review, styleFor(stream, flags));
  if (format === 'json') return json(findingsJson(review));
  if (format === 'github') return findingsGithub(review);
  if (format === 'markdown') return findingsMarkdown(review);
  // GitHub ignores SARIF's `suppressions`, and would open an alert for each accepted finding.
  const findings = review.findings.filter(({ accepted }) => format === 'sarif' || !accepted);
  const { findingsSarif } = await import('../../report/findings-sarif.ts');
  return json(findingsSarif({ ...review, findings }, manifest.version));
}

function printFetched({ lockFile, downloaded, added, dropped, failures }: FetchSummary): void {
  for (const failure of failures) printWarning(failure);
  const changes = [
    added > 0 && `added ${counted(added, 'pin')}`,
    dropped > 0 && `dropped ${counted(dropped, 'unused pin')}`,
  ].filter(Boolean);
  if (downloaded > 0) console.error(`Fetched ${counted(downloaded, 'source')}.`);
  if (changes.length > 0) console.error(`Wrote ${plain(lockFile)}: ${changes.join(', ')}. Commit it.`);
}
