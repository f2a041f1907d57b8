// The short forms of a check's result: one line for each cause, and one for its remedy.
import { originOfFinding } from '../check/findings/finding.ts';
import type { Reordering } from '../check/findings/order-changes.ts';
import type { ReviewedFinding } from '../check/review.ts';
import { distinct, groupBy } from '../model/collections.ts';
import { isLearned } from '../model/graph.ts';
import type { Note } from '../model/need.ts';
import { nameOf, type Origin } from '../model/object.ts';
import { counted, listedUpTo } from '../model/phrases.ts';
import { guessInWords, reorderingInWords } from './findings-wording.ts';

export interface Item {
  readonly text: string;
  readonly origin?: Origin;
  readonly help?: string;
}

const MOST_NAMED = 3;
const MOST_EXTERNALS = 6;

/** Adds remarks in one parenthesis. If the text ends in one, they go into that. */
function withRemarks(text: string, remarks: readonly string[]): string {
  if (remarks.length === 0) return text;
  const opened = /\s\([^()]*\)$/.test(text) ? `${text.slice(0, -1)}; ` : `${text} (`;
  return `${opened}${remarks.join('; ')})`;
}

/** `others` are further findings of the same cause, which the line counts. */
export function briefFinding(finding: ReviewedFinding, others: readonly ReviewedFinding[] = []): Item {
  const { kind, code, phase, chain, accepted, applicationHealth } = finding;
  const stuck = distinct([finding, ...others].flatMap(({ needers }) => needers.map(({ key }) => key)));
  const health = applicationHealth === undefined ? '' : ` with Application health ${applicationHealth ? 'on' : 'off'}`;
  // A loop of stated orders may be drawn from any of its objects.
  const link = (code === 'order-cycle' && chain.find(({ imposedBy }) => imposedBy === 'author')) || chain[0];
  const remarks = [
    ...(chain.some(isLearned) ? ['learned'] : []),
    ...(stuck.length > 1 ? [`and ${stuck.length - 1} more like it`] : []),
  ];
  const what = (link?.text ?? finding.message).replace(/\.$/, '');
  const text = `${kind}[${code}] in ${phase}${health}: ${withRemarks(what, remarks)}.${accepted ? ` ${accepted.reason}` : ''}`;
  return { text, origin: originOfFinding(finding) };
}

/** Gives a fault once if several entry points have it from the same lines, as the overlays of one base do. */
export function withoutRepeats(findings: readonly ReviewedFinding[]): ReviewedFinding[] {
  const seen = new Map<string, number>();
  const causeOf = ({ kind, code, phase, chain, fails, input }: ReviewedFinding): string => {
    const cause = JSON.stringify([kind, code, phase, fails, chain.map(({ origin, text }) => origin ?? text)]);
    // One template can give several faults within one entry point, and those stay apart.
    const count = (seen.get(`${input} ${cause}`) ?? 0) + 1;
    seen.set(`${input} ${cause}`, count);
    return `${count} ${cause}`;
  };
  return [...groupBy(findings, causeOf).values()].map((same) => {
    const inputs = distinct(same.flatMap(({ input }) => input ?? []));
    return { ...same[0]!, input: listedUpTo(inputs, 1) || undefined };
  });
}

export function faultItem(finding: ReviewedFinding): Item {
  const item = briefFinding(finding);
  return { ...item, text: finding.input ? `${item.text} In ${finding.input}.` : item.text, help: finding.help };
}

export function adviceItems(advice: readonly ReviewedFinding[]): Item[] {
  const causes = groupBy(advice, ({ kind, code, phase }) => `${kind} ${code} ${phase}`);
  return [...causes.values()].map(([first, ...others]) => {
    const { guess, help } = first!;
    return { ...briefFinding(first!, others), help: guess ? guessInWords(guess) : help };
  });
}

export function reorderingItem(reordering: Reordering): Item {
  return { text: reorderingInWords(reordering) };
}

export function itemOf({ message, object, origin = object?.origin }: Note): Item {
  return { text: message, origin };
}

/** Says of an unread source what a change did to it. */
export function unreadItem(note: Note): Item {
  const { change, changedFiles: files = [], message } = note;
  if (change === 'new') return { ...itemOf(note), text: `(new) ${message}` };
  if (files.length === 0) return itemOf(note);
  return { ...itemOf(note), text: `The change to ${listedUpTo(files, MOST_NAMED)} was not checked. ${message}` };
}

/** One line for each code, unless there are so few notes that each can have its own. */
export function byCause(notes: readonly Note[], room: number, item = itemOf): Item[] {
  if (notes.length <= room) return notes.map(item);
  return [...groupBy(notes, ({ code }) => code).values()].map(([first, ...others]) => {
    const one = item(first!);
    return others.length > 0 ? { ...one, text: `${others.length + 1} like this: ${one.text}` } : one;
  });
}

/** Sources that have not been fetched share one remedy, so they share one line. */
export function unreadItems(notes: readonly Note[], room: number): Item[] {
  const unfetched = notes.filter(({ code }) => code === 'not-fetched');
  if (unfetched.length < 2) return byCause(notes, room, unreadItem);
  const names = distinct(unfetched.flatMap(({ object, origin }) => (object ? nameOf(object) : (origin?.file ?? []))));
  const files = distinct(unfetched.flatMap(({ changedFiles = [] }) => changedFiles));
  const change = files.length > 0 ? `The change to ${listedUpTo(files, MOST_NAMED)} was not checked. ` : '';
  const text = `${change}${counted(unfetched.length, 'source')} have not been fetched, for ${listedUpTo(names, MOST_NAMED)}.`;
  const help = 'add --fetch, or give their folders under `charts` or `repositories` in tideway.yaml.';
  const others = notes.filter((note) => !unfetched.includes(note));
  return [...byCause(others, room - 1, unreadItem), { text, help }];
}

const EXTERNALS = new Map([
  ['external-object', 'Not in the input, and taken to be there'],
  ['external-kind', 'Kinds whose CRD is not in the input, and is taken to be there'],
]);

/** One line for each code, so that a hundred external Secrets do not hide one manual approval. */
export function assumptionItems(assumed: readonly Note[]): Item[] {
  return [...groupBy(assumed, ({ code, external }) => `${code} ${!!external}`).values()].flatMap((notes): Item[] => {
    const names = distinct(notes.flatMap(({ external }) => external ?? []));
    if (names.length === 0) return byCause(notes, 1);
    return [{ text: `${EXTERNALS.get(notes[0]!.code)}: ${listedUpTo(names, MOST_EXTERNALS)}.` }];
  });
}
