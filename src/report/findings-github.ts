import { isOpen, originOfFinding } from '../check/findings/finding.ts';
import { isFault } from '../check/phases/symptoms.ts';
import { isEmpty, isNewFault, newPartOf, type Review, type ReviewedFinding } from '../check/review.ts';
import type { Note } from '../model/need.ts';
import type { Origin } from '../model/object.ts';
import { DEFAULT_WIDTH, placeOf } from './chain.ts';
import { briefFinding, itemOf, reorderingItem, unreadItem, withoutRepeats, type Item } from './findings-brief.ts';
import { findingLines } from './findings-text.ts';
import { coverageInWords, findingMessageLines, foldedLines, reorderingInWords, summaryOf } from './findings-wording.ts';
import { capped, coloursFor, plain } from './text-format.ts';

/** GitHub refuses a comment of more than 65,536 characters. */
const LONGEST_COMMENT = 64_000;
const MOST_ITEMS = 30;

/** A pull request comment. For a change, it holds what is new and what is fixed. */
export function findingsMarkdown(review: Review): string[] {
  const { word, sentence } = summaryOf(review);
  const summary = `${escaped([sentence, ...coverageInWords(review)].join('; '))}.`;
  const part = newPartOf(review);
  if (review.reordered && isEmpty(part)) return [`**Tideway: ${word}.** ${summary}`];
  const { findings, reordered = [], unread, warnings, assumed } = part;
  const brief = (some: readonly ReviewedFinding[]): Item[] => some.map((one) => briefFinding(one));
  const fixed = brief(review.findings.filter((one) => one.change === 'fixed' && isFault(one)));
  const advice = brief(findings.filter((one) => isOpen(one) && !isNewFault(one)));
  const accepted = brief(findings.filter((one) => one.accepted));
  const blocks = [
    [`### Tideway: ${word}`, '', summary],
    ...withoutRepeats(findings.filter(isNewFault)).map(fenced),
    foldedLines(part).map(escaped),
    list('Order', reordered.map(reorderingItem)),
    (review.reordered ? list : folded)('Unread', unread.map(unreadItem)),
    list('Fixed', fixed),
    list('Warnings', warnings.map(itemOf)),
    folded('Advice', advice),
    folded('Accepted', accepted),
    folded('Assumed', assumed.map(itemOf)),
  ].filter((lines) => lines.length > 0);

  let room = LONGEST_COMMENT;
  const fitting = blocks.filter((lines) => (room -= lines.join('\n').length + 2) > 0);
  const cut =
    fitting.length < blocks.length ? [['The rest does not fit in a comment. Run `tideway check` to see it.']] : [];
  return [...fitting, ...cut].flatMap((lines) => [...lines, '']).slice(0, -1);
}

function fenced(finding: ReviewedFinding): string[] {
  const lines = findingLines(finding, { colours: coloursFor({}, {}), width: DEFAULT_WIDTH - 10 });
  const runs = lines.join('').match(/`+/g) ?? [];
  const fence = '`'.repeat(Math.max(2, ...runs.map(({ length }) => length)) + 1);
  return [`${fence}text`, ...lines, fence];
}

function itemLines(items: readonly Item[]): string[] {
  const lines = items.map(({ text, origin }) => `- ${escaped(text)}${origin ? ` (${escaped(placeOf(origin))})` : ''}`);
  return capped(lines, MOST_ITEMS, '- ');
}

function list(title: string, items: readonly Item[]): string[] {
  return items.length === 0 ? [] : [`**${title}**`, '', ...itemLines(items)];
}

function folded(title: string, items: readonly Item[]): string[] {
  return items.length === 0
    ? []
    : [`<details><summary>${title} (${items.length})</summary>`, '', ...itemLines(items), '', '</details>'];
}

function escaped(text: string): string {
  return plain(text)
    .replace(/[\\`*_[\]<>|~&#$]/g, '\\$&')
    .replaceAll('@', '@\u200B');
}

/** Workflow commands, which GitHub Actions shows as annotations on the lines concerned. */
export function findingsGithub(review: Review): string[] {
  const { word, sentence } = summaryOf(review);
  const { findings, unread, warnings } = newPartOf(review);
  const noted = ({ code }: Note, { text, origin }: Item): string => command('warning', code, [text], origin);
  return [
    ...withoutRepeats(findings.filter(isOpen)).map((finding) => {
      const { kind, code, message, severity } = finding;
      const level = severity === 'note' ? 'notice' : severity;
      return command(level, `${kind}[${code}]: ${message}`, findingMessageLines(finding), originOfFinding(finding));
    }),
    ...(review.reordered ?? []).map((one) =>
      command('notice', 'reordered', [reorderingInWords(one)], one.objects[0]?.origin),
    ),
    ...unread.map((note) => noted(note, unreadItem(note))),
    ...warnings.map((note) => noted(note, itemOf(note))),
    `${word}: ${[sentence, ...coverageInWords(review)].join('; ')}`,
  ];
}

function command(level: string, title: string, lines: readonly string[], origin: Origin | undefined): string {
  const escaped = (text: string, special: RegExp): string => text.replace(special, encodeURIComponent);
  const properties = Object.entries({ ...origin, title }).map(
    ([key, value]) => `${key}=${escaped(plain(`${value}`), /[%:,]/g)}`,
  );
  return `::${level} ${properties.join(',')}::${escaped(lines.map(plain).join('\n'), /[%\n]/g)}`;
}
