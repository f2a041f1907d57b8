import { isOpen, originOfFinding } from '../check/findings/finding.ts';
import type { Reordering } from '../check/findings/order-changes.ts';
import { isFault } from '../check/phases/symptoms.ts';
import type { Review, ReviewedFinding } from '../check/review.ts';
import { distinct, groupBy } from '../model/collections.ts';
import type { Note } from '../model/need.ts';
import type { Origin } from '../model/object.ts';
import { chainLines, placeOf, wrapped } from './chain.ts';
import { findingNotes, foldedLines, reorderingInWords, summaryOf } from './findings-wording.ts';
import { bulleted, counted, plain, type Colours } from './text-format.ts';

interface TextStyle {
  readonly colours: Colours;
  readonly width: number;
  /** Draw every finding in full, and list every assumption. */
  readonly verbose?: boolean;
}

const MOST_IN_FULL = 25;
const MOST_IN_BRIEF = 8;
const MOST_ASSUMPTIONS_OF_A_KIND = 2;

export function findingsText(review: Review, style: TextStyle): string[] {
  const { findings, warnings, unread, assumed, reordered = [] } = review;
  const inFull = new Set(style.verbose ? findings.filter(isOpen) : findings.filter(isNewFault).slice(0, MOST_IN_FULL));
  const rest = groupBy(
    findings.filter((finding) => !inFull.has(finding)),
    sectionOf,
  );
  const blocks = [
    ...[...inFull].map((finding) => findingLines(finding, style)),
    section('reordered', reordered.map(reorderingItem), style, Infinity),
    ...[...rest].map(([title, members]) => section(title, members.map(briefFinding), style)),
    section('warnings', warnings.map(itemOf), style, 50),
    section('unread', unread.map(itemOf), style, 50),
    assumptions(assumed, style),
  ];
  return [...blocks.flatMap((lines) => (lines.length > 0 ? [...lines, ''] : [])), ...summaryLines(review, style)];
}

export function findingLines(finding: ReviewedFinding, { colours, width }: TextStyle): string[] {
  const { kind, code, message, input, change, chain, isLoop, help, fails } = finding;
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
  ];
}

export function isNewFault(finding: ReviewedFinding): boolean {
  return finding.fails || (isFault(finding) && isOpen(finding) && finding.change !== 'unchanged');
}

function sectionOf(finding: ReviewedFinding): string {
  if (finding.accepted) return 'accepted';
  if (finding.change === 'fixed' || finding.change === 'unchanged') return finding.change;
  return isFault(finding) ? 'further faults' : 'advice';
}

export interface Item {
  readonly text: string;
  readonly origin?: Origin;
}

export function briefFinding(finding: ReviewedFinding): Item {
  const { kind, code, phase, chain, needers, accepted, applicationHealth } = finding;
  const others = needers.length > 1 ? ` (and ${needers.length - 1} more like it)` : '';
  const health = applicationHealth === undefined ? '' : ` with Application health ${applicationHealth ? 'on' : 'off'}`;
  const text = `${kind}[${code}] in ${phase}${health}: ${chain[0]?.text ?? finding.message}${others}.${accepted ? ` ${accepted.reason}` : ''}`;
  return { text, origin: originOfFinding(finding) };
}

export function reorderingItem(reordering: Reordering): Item {
  return { text: reorderingInWords(reordering) };
}

export function itemOf({ message, object, origin = object?.origin }: Note): Item {
  return { text: message, origin };
}

function section(
  title: string,
  items: readonly Item[],
  style: TextStyle,
  most = MOST_IN_BRIEF,
  total = items.length,
): string[] {
  if (total === 0) return [];
  const { colours, width, verbose } = style;
  const shown = verbose ? items : items.slice(0, most);
  const lines = shown.flatMap(({ text, origin }) => {
    const place = origin ? placeOf(origin) : '';
    const body = wrapped(text, width - 4);
    if (place && body.at(-1)!.length + place.length + 2 <= width - 4)
      body.push(`${body.pop()}  ${colours.cyan(place)}`);
    else if (place) body.push(colours.cyan(place));
    return bulleted(body);
  });
  const hidden = total - shown.length;
  return [
    colours.bold(`${title}:`),
    ...lines,
    ...(hidden > 0 ? [colours.dim(`    and ${counted(hidden, 'more', 'more')}; --verbose lists them`)] : []),
  ];
}

const EXTERNALS = new Map([
  ['external-object', 'Not in the input, and taken to be there'],
  ['external-kind', 'Kinds whose CRD is not in the input, and is taken to be there'],
]);

/** Lists a few assumptions of each code, so that a hundred external Secrets do not hide one manual approval. */
function assumptions(assumed: readonly Note[], style: TextStyle): string[] {
  if (style.verbose) return section('assumed', assumed.map(itemOf), style);
  let hidden = 0;
  const firstOf = <T>(items: readonly T[], most: number): T[] => {
    hidden += Math.max(items.length - most, 0);
    return items.slice(0, most);
  };
  const items = [...groupBy(assumed, ({ code, external }) => `${code} ${!!external}`).values()].flatMap(
    (notes): Item[] => {
      const names = distinct(notes.flatMap(({ external }) => external ?? []));
      if (names.length === 0) return firstOf(notes, MOST_ASSUMPTIONS_OF_A_KIND).map(itemOf);
      const rest = names.length > MOST_IN_BRIEF ? ', ...' : '.';
      return [{ text: `${EXTERNALS.get(notes[0]!.code)}: ${firstOf(names, MOST_IN_BRIEF).join(', ')}${rest}` }];
    },
  );
  return section('assumed', items, style, Infinity, items.length + hidden);
}

function summaryLines(review: Review, { colours }: TextStyle): string[] {
  const { word, sentence } = summaryOf(review);
  const paint = review.fails ? colours.red : word === 'ok' ? colours.green : colours.yellow;
  const faults = review.findings.filter((finding) => isFault(finding) && isOpen(finding));
  const passes = !review.fails && faults.length > 0;
  const why = faults.some(({ level }) => level === 'warning')
    ? '`severity` in tideway.yaml keeps a fault from failing the check.'
    : review.reordered
      ? 'Only new faults fail the check.'
      : 'A teardown race fails the check only with --strict or --phase teardown.';
  const hints = [
    ...foldedLines(review),
    ...(passes ? [why] : []),
    ...(faults[0] ? [`For more on a finding, run \`tideway explain ${faults[0].code}\`.`] : []),
  ];
  const entries = review.checked.length > 1 ? `; ${counted(review.checked.length, 'entry point')}` : '';
  return [...hints.map((hint) => colours.dim(hint)), `${colours.bold(paint(word))}: ${sentence}${entries}`];
}
