import { isOpen } from '../check/findings/finding.ts';
import type { Patch } from '../check/fixes/field-changes.ts';
import { isFault } from '../check/phases/symptoms.ts';
import { isEmpty, isNewFault, newPartOf, type Review, type ReviewedFinding } from '../check/review.ts';
import { groupBy } from '../model/collections.ts';
import { counted } from '../model/phrases.ts';
import { chainLines, placeOf, wrapped } from './chain.ts';
import {
  adviceItems,
  assumptionItems,
  briefFinding,
  byCause,
  faultItem,
  itemOf,
  reorderingItem,
  unreadItem,
  unreadItems,
  withoutRepeats,
  type Item,
} from './findings-brief.ts';
import { coverageInWords, findingNotes, foldedLines, summaryOf } from './findings-wording.ts';
import { bulleted, capped, plain, type Colours } from './text-format.ts';

export interface TextStyle {
  readonly colours: Colours;
  readonly width: number;
  /** Draw every finding in full, and list every note, whether or not the change has to do with it. */
  readonly verbose?: boolean;
  /** Set after `--fix`, which is then not suggested. */
  readonly hasFixed?: boolean;
}

/** Faults are drawn in full while they fit in this many lines. */
const ROOM_FOR_FAULTS = 36;
const ALWAYS_DRAWN = 2;
const MOST_DIFF_LINES = 24;
/** The most items of each list. With their remedies, headings and the summary they take at most 40 lines. */
const MOST = { faults: 25, reordered: 8, advice: 3, warnings: 3, unread: 5, assumed: 4, fixed: 3 };
/** A cause that is longer is cut short, since a tool's error can fill a screen. */
const LONGEST_CAUSE = 300;

export function findingsText(review: Review, style: TextStyle): string[] {
  const part = newPartOf(review);
  if (review.reordered && !style.verbose && isEmpty(part)) return [summaryLines(review, style).join('; ')];
  const blocks = style.verbose ? allBlocks(review, style) : briefBlocks(part, review, style);
  return [
    ...blocks.flatMap((lines) => (lines.length > 0 ? [...lines, ''] : [])),
    ...hints(part, style).map((hint) => style.colours.dim(hint)),
    ...summaryLines(review, style),
  ];
}

function allBlocks({ findings, reordered = [], warnings, unread, assumed }: Review, style: TextStyle): string[][] {
  const closed = groupBy(
    findings.filter((finding) => !isOpen(finding)),
    ({ accepted }) => (accepted ? 'accepted' : 'fixed'),
  );
  return [
    ...findings.filter(isOpen).map((finding) => findingLines(finding, style)),
    section('reordered', reordered.map(reorderingItem), style),
    ...[...closed].map(([title, members]) =>
      section(
        title,
        members.map((one) => briefFinding(one)),
        style,
      ),
    ),
    section('warnings', warnings.map(itemOf), style),
    section('unread', unread.map(unreadItem), style),
    section('assumed', assumed.map(itemOf), style),
  ];
}

function briefBlocks(part: Review, whole: Review, style: TextStyle): string[][] {
  const { findings, reordered = [], warnings, assumed } = part;
  const faults = withoutRepeats(findings.filter(isNewFault)).sort((a, b) => +b.fails - +a.fails);
  let room = ROOM_FOR_FAULTS;
  const drawn = faults
    .map((finding) => findingLines(finding, style))
    .filter(({ length }, index) => (room -= length + 1) >= 0 || index < ALWAYS_DRAWN);
  const advice = findings.filter((finding) => isOpen(finding) && !isNewFault(finding));
  const fixed = whole.findings.filter((finding) => finding.change === 'fixed' && isFault(finding));
  // A source that cannot be built has a finding, which says the same.
  const reported = new Set(findings.filter(isOpen).flatMap(({ needers }) => needers.map(({ key }) => key)));
  const unread = part.unread.filter(({ object, defect }) => !(defect && object && reported.has(object.key)));
  return [
    ...drawn,
    section('further faults', faults.slice(drawn.length).map(faultItem), style, MOST.faults),
    section('reordered', reordered.map(reorderingItem), style, MOST.reordered),
    section(
      'fixed',
      fixed.map((one) => briefFinding(one)),
      style,
      MOST.fixed,
    ),
    section('advice', adviceItems(advice), style, MOST.advice),
    section('warnings', byCause(warnings, MOST.warnings), style, MOST.warnings),
    section('unread', unreadItems(unread, MOST.unread), style, MOST.unread),
    section('assumed', assumptionItems(assumed), style, MOST.assumed),
  ];
}

export function findingLines(finding: ReviewedFinding, style: TextStyle): string[] {
  const { colours, width } = style;
  const { kind, code, message, input, change, chain, isLoop, help, fails, patch } = finding;
  const paint = fails ? colours.red : colours.yellow;
  const where = `${input === undefined ? '' : `, in ${input}`}${change ? ` (${change})` : ''}`;
  const labelled = (label: string, text: string): string[] =>
    wrapped(text, width - 8).map((line, index) =>
      index === 0 ? `  ${colours.bold(label)}: ${line}` : `        ${line}`,
    );
  const closing = [
    ...findingNotes(finding).flatMap((remark) => labelled('note', remark)),
    ...(help ? labelled('help', help) : []),
  ];
  return [
    colours.bold(`${paint(`${kind}[${code}]`)}: ${plain(message + where)}`),
    '',
    ...chainLines(chain, isLoop, colours, width),
    ...(closing.length > 0 ? ['', ...closing] : []),
    ...(patch?.diff.length ? ['', ...diffLines(patch, style)] : []),
  ];
}

export function diffLines({ diff }: Patch, { colours, verbose }: TextStyle): string[] {
  const painted = diff.map((line) => {
    const paint = /^(--- |\+\+\+ |@@ )/.test(line) ? colours.dim : line.startsWith('+') ? colours.green : colours.red;
    return `  ${paint(plain(line))}`;
  });
  return capped(painted, verbose ? Infinity : MOST_DIFF_LINES, '  ', ' lines; --verbose shows them');
}

/** Without `most`, it lists every item and wraps it. With it, an item and its remedy take one line each. */
export function section(title: string, items: readonly Item[], { colours, width }: TextStyle, most?: number): string[] {
  if (items.length === 0) return [];
  const shortened = (text: string): string[] =>
    most === undefined ? wrapped(text, width - 4) : [cutInTheMiddle(plain(text))];
  const lines = items.slice(0, most).flatMap(({ text, origin, help }) => {
    const body = shortened(text);
    if (origin) body.push(`${body.pop()}  ${colours.cyan(placeOf(origin))}`);
    return bulleted([...body, ...(help ? [`${colours.bold('help')}: ${plain(help)}`] : [])]);
  });
  const hidden = items.length - (most ?? Infinity);
  const rest = hidden > 0 ? colours.dim(` (${counted(hidden, 'more', 'more')} with --verbose)`) : '';
  return [`${colours.bold(title)}${rest}:`, ...lines];
}

/** A message begins with what is wrong and ends with what to do. */
function cutInTheMiddle(text: string): string {
  const half = LONGEST_CAUSE / 2;
  return text.length > LONGEST_CAUSE ? `${text.slice(0, half)}…${text.slice(-half)}` : text;
}

function hints(part: Review, { hasFixed }: TextStyle): string[] {
  const faults = part.findings.filter(isNewFault);
  const why = faults.some(({ level }) => level === 'warning')
    ? '`severity` in tideway.yaml keeps a fault from failing the check.'
    : 'A teardown race fails the check only with --strict or --phase teardown.';
  const canFix = !hasFixed && faults.some(({ patch }) => patch?.obstacles.length === 0);
  const more = `For more on a finding, run \`tideway explain ${(faults.find(({ fails }) => fails) ?? faults[0])?.code}\`.`;
  return [
    ...foldedLines(part),
    ...(!part.fails && faults.length > 0 ? [why] : []),
    ...(faults.length > 0 ? [`${more}${canFix ? ' To make the edits, add --fix.' : ''}`] : []),
  ];
}

function summaryLines(review: Review, { colours }: TextStyle): string[] {
  const { word, sentence } = summaryOf(review);
  const paint = review.fails ? colours.red : word === 'ok' ? colours.green : colours.yellow;
  const entries = review.checked.length > 1 ? `; ${counted(review.checked.length, 'entry point')}` : '';
  return [`${colours.bold(paint(word))}: ${sentence}${entries}`, ...coverageInWords(review)];
}
