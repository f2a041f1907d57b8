import { isOpen } from '../check/findings/finding.ts';
import { isFault } from '../check/phases/symptoms.ts';
import type { Review, ReviewedFinding } from '../check/review.ts';
import type { Note } from '../model/need.ts';
import type { Origin } from '../model/object.ts';
import { DEFAULT_WIDTH, placeOf } from './chain.ts';
import { briefFinding, findingLines } from './findings-text.ts';
import { reorderingInWords, summaryOf } from './findings-wording.ts';
import { coloursFor, plain } from './text-format.ts';

/** GitHub refuses a comment of more than 65,536 characters. */
const LONGEST_COMMENT = 64_000;
const MOST_ITEMS = 30;

/** A pull request comment: what is new in full, and the rest folded away. */
export function findingsMarkdown(review: Review): string[] {
  const { word, sentence } = summaryOf(review);
  const { findings, reordered = [], unread, warnings, assumed } = review;
  const isNew = (finding: ReviewedFinding): boolean =>
    isFault(finding) && isOpen(finding) && finding.change !== 'unchanged';
  const brief = (test: (finding: ReviewedFinding) => boolean): string[] =>
    findings
      .filter(test)
      .map(briefFinding)
      .map(({ text, origin }) => item(text, origin));
  const notes = (all: readonly Note[]): string[] =>
    all.map(({ message, object, origin = object?.origin }) => item(message, origin));
  const order = reordered.map((one) => item(reorderingInWords(one)));
  const fixed = brief((one) => one.change === 'fixed');
  const unchanged = brief((one) => isFault(one) && isOpen(one) && one.change === 'unchanged');
  const advice = brief((one) => !isFault(one) && isOpen(one));
  const accepted = brief((one) => !!one.accepted);
  const blocks = [
    [`### Tideway: ${word}`, '', `${escaped(sentence)}.`],
    list('Order', order),
    list('Unread', notes(unread)),
    ...findings.filter(isNew).map(fenced),
    list('Fixed', fixed),
    list('Warnings', notes(warnings)),
    folded('Unchanged', unchanged),
    folded('Advice', advice),
    folded('Accepted', accepted),
    folded('Assumed', notes(assumed)),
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

function item(text: string, origin?: Origin): string {
  return `- ${escaped(text)}${origin ? ` (${escaped(placeOf(origin))})` : ''}`;
}

function capped(items: readonly string[]): readonly string[] {
  return items.length > MOST_ITEMS ? [...items.slice(0, MOST_ITEMS), `- and ${items.length - MOST_ITEMS} more`] : items;
}

function list(title: string, items: readonly string[]): string[] {
  return items.length === 0 ? [] : [`**${title}**`, '', ...capped(items)];
}

function folded(title: string, items: readonly string[]): string[] {
  return items.length === 0
    ? []
    : [`<details><summary>${title} (${items.length})</summary>`, '', ...capped(items), '', '</details>'];
}

function escaped(text: string): string {
  return plain(text)
    .replace(/[\\`*_[\]<>|~&#$]/g, '\\$&')
    .replaceAll('@', '@\u200B');
}
