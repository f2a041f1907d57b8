import { isOpen, originOfFinding } from '../check/findings/finding.ts';
import { isFault } from '../check/phases/symptoms.ts';
import type { Review, ReviewedFinding } from '../check/review.ts';
import type { Note } from '../model/need.ts';
import type { Origin } from '../model/object.ts';
import { DEFAULT_WIDTH, placeOf } from './chain.ts';
import { briefFinding, findingLines, isNewFault, itemOf, reorderingItem, type Item } from './findings-text.ts';
import { findingMessageLines, reorderingInWords, summaryOf } from './findings-wording.ts';
import { capped, coloursFor, plain } from './text-format.ts';

/** GitHub refuses a comment of more than 65,536 characters. */
const LONGEST_COMMENT = 64_000;
const MOST_ITEMS = 30;

/** A pull request comment: what is new in full, and the rest folded away. */
export function findingsMarkdown(review: Review): string[] {
  const { word, sentence } = summaryOf(review);
  const { findings, reordered = [], unread, warnings, assumed } = review;
  const brief = (test: (finding: ReviewedFinding) => boolean): Item[] => findings.filter(test).map(briefFinding);
  const fixed = brief((one) => one.change === 'fixed');
  const unchanged = brief((one) => isFault(one) && isOpen(one) && one.change === 'unchanged');
  const advice = brief((one) => !isFault(one) && isOpen(one));
  const accepted = brief((one) => !!one.accepted);
  const blocks = [
    [`### Tideway: ${word}`, '', `${escaped(sentence)}.`],
    list('Order', reordered.map(reorderingItem)),
    list('Unread', unread.map(itemOf)),
    ...findings.filter(isNewFault).map(fenced),
    list('Fixed', fixed),
    list('Warnings', warnings.map(itemOf)),
    folded('Unchanged', unchanged),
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
  const note = ({ code, message, object, origin = object?.origin }: Note): string =>
    command('warning', code, [message], origin);
  return [
    ...review.findings.filter(isOpen).map((finding) => {
      const { kind, code, message, severity } = finding;
      const level = severity === 'note' ? 'notice' : severity;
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
