import { isOpen, originOfFinding } from '../check/findings/finding.ts';
import { isFault } from '../check/phases/symptoms.ts';
import type { Review } from '../check/review.ts';
import type { Note } from '../model/need.ts';
import type { Origin } from '../model/object.ts';
import { findingMessageLines, reorderingInWords, summaryOf } from './findings-wording.ts';
import { plain } from './text-format.ts';

/** Workflow commands, which GitHub Actions shows as annotations on the lines concerned. */
export function findingsGithub(review: Review): string[] {
  const { word, sentence } = summaryOf(review);
  const note = ({ code, message, object, origin = object?.origin }: Note): string =>
    command('warning', code, [message], origin);
  return [
    ...review.findings.filter(isOpen).map((finding) => {
      const { kind, code, message, fails } = finding;
      const level = fails ? 'error' : isFault(finding) ? 'warning' : 'notice';
      return command(level, `${kind}[${code}]: ${message}`, findingMessageLines(finding), originOfFinding(finding));
    }),
    ...(review.reordered ?? []).map((one) =>
      command('notice', 'reordered', [reorderingInWords(one)], one.objects[0]?.origin),
    ),
    ...[...review.unread, ...review.warnings].map(note),
    `${word}: ${sentence}`,
  ];
}

function command(level: string, title: string, lines: readonly string[], origin: Origin | undefined): string {
  const escaped = (text: string, special: RegExp): string => text.replace(special, encodeURIComponent);
  const properties = Object.entries({ ...origin, title }).map(
    ([key, value]) => `${key}=${escaped(plain(`${value}`), /[%:,]/g)}`,
  );
  return `::${level} ${properties.join(',')}::${escaped(lines.map(plain).join('\n'), /[%\n]/g)}`;
}
