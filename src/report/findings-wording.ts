import { isOpen, type Finding } from '../check/findings/finding.ts';
import type { Reordering } from '../check/findings/order-changes.ts';
import { isFault } from '../check/phases/symptoms.ts';
import { isNewFault, type Review, type SnapshotUse } from '../check/review.ts';
import { DEPLOYERS } from '../deployers/index.ts';
import { distinct } from '../model/collections.ts';
import type { Guess } from '../model/graph.ts';
import { describeUnseen } from '../kube/snapshot/snapshot.ts';
import { counted, listed, namesOf, pluralOfKind } from '../model/phrases.ts';
import { plain } from './text-format.ts';

/** Sums up a check in a word and a sentence. A check with unread sources is never `ok`. */
export function summaryOf(review: Review): { word: string; sentence: string } {
  const { verdict, findings, objects, unread, under, reordered } = review;
  const count = (noun: string, test: (finding: Finding) => boolean, plural?: string): string[] => {
    const { length } = findings.filter(test);
    return length > 0 ? [counted(length, noun, plural)] : [];
  };
  const faults = ['deadlock', 'race'].flatMap((kind) => count(kind, (one) => one.kind === kind && isOpen(one)));
  const scope = `${counted(objects, 'object')}${unread.length > 0 ? ' read' : ''} under ${under}`;
  const changes = (['new', 'unchanged', 'fixed'] as const).flatMap((change) =>
    count(change, (one) => isFault(one) && one.change === change && !one.accepted, change),
  );
  const parts = [
    `${listed(faults) || 'no deadlock or race'} in ${scope}${reordered && changes.length > 0 ? ` (${changes.join(', ')})` : ''}`,
    ...count('accepted', (one) => !!one.accepted, 'accepted'),
    ...count('advisory', (one) => !isFault(one) && isOpen(one), 'advisories'),
    ...(unread.length > 0 ? [`${counted(unread.length, 'source')} unread`] : []),
  ];
  const isOld = reordered && verdict !== 'ok' && !findings.some(isNewFault);
  const word = isOld ? 'no new fault' : verdict === 'ok' && unread.length > 0 ? 'incomplete' : verdict;
  return { word, sentence: parts.join('; ') };
}

/** Returns the line of coverage, or none for plain files of known kinds, and then a line for each snapshot. */
export function coverageInWords({ coverage, snapshots }: Review): string[] {
  const { releases, read, partlyRead, kindsWithoutProvider } = coverage;
  const kinds = kindsWithoutProvider.length;
  const inPart = partlyRead > 0 ? `, and ${partlyRead} in part` : '';
  const parts = [
    ...(releases > 0 ? [`read ${read} of ${counted(releases, 'release')}${inPart}`] : []),
    ...(kinds > 0 ? [`${counted(kinds, 'kind has', 'kinds have')} no known provider`] : []),
  ];
  return [...(parts.length > 0 ? [parts.join('; ')] : []), ...snapshots.map(snapshotInWords)];
}

const UNITS = Object.entries({ day: 86_400, hour: 3600, minute: 60 });

function snapshotInWords({ file, ageSeconds, unseen }: SnapshotUse): string {
  const [unit, seconds] = UNITS.find(([, length]) => ageSeconds >= 2 * length) ?? ['second', 1];
  const more = unseen.length > 1 ? ` and ${unseen.length - 1} more` : '';
  const gaps = unseen[0] ? `, and could not see ${plain(describeUnseen(unseen[0]))}${more}` : '';
  return `the snapshot ${plain(file)} is ${counted(Math.floor(ageSeconds / seconds), unit)} old${gaps}`;
}

/** Returns the one line that stands for all findings about deleting a whole cluster, if there are any. */
export function foldedLines({ folded }: Review): string[] {
  const { length } = folded.filter(({ change }) => change !== 'unchanged');
  if (length === 0) return [];
  return [`Deleting the whole cluster's root has ${counted(length, 'finding')}; --phase teardown shows them.`];
}

export function guessInWords({ claim, settle }: Guess): string {
  return `this rests on a guess. ${claim} ${settle}`;
}

export function findingNotes({ chain, needers, needed, applicationHealth, guess }: Finding): string[] {
  const named = new Set(chain.flatMap(({ objects }) => objects));
  const [stuck = [], wanted = []] = [needers, needed].map((objects) => objects.filter((object) => !named.has(object)));
  const alike = [
    ...(stuck.length > 0 ? [`holds up ${namesOf(stuck)}`] : []),
    ...(wanted.length > 0 ? [`involves ${namesOf(wanted)}`] : []),
  ];
  const health = applicationHealth
    ? 'this depends on Application health being enabled in Argo CD, which makes waves wait for child Applications.'
    : "this holds only while Application health is not enabled, as is Argo CD's default.";
  return [
    ...(guess ? [guessInWords(guess)] : []),
    ...(alike.length > 0 ? [`the same cause also ${alike.join(', and ')}.`] : []),
    ...(applicationHealth === undefined ? [] : [`${health} To say which, give your argocd-cm as input.`]),
  ];
}

export function findingMessageLines(finding: Finding): string[] {
  const links = finding.chain.map(
    ({ text, origin, because }) =>
      `${text}${origin ? ` (${origin.file}:${origin.line})` : ''}.${because && ` ${because}`}`,
  );
  return [
    ...links,
    ...findingNotes(finding).map((remark) => `note: ${remark}`),
    ...(finding.help ? [`help: ${finding.help}`] : []),
  ];
}

export function reorderingInWords(reordering: Reordering): string {
  const { phase, deployer, objects, nowWaitsFor, noLongerWaitsFor, formerly, waitsUntilDone } = reordering;
  const kinds = distinct(objects.map(({ kind }) => kind));
  const isOne = objects.length === 1;
  const subject = isOne
    ? namesOf(objects)
    : counted(objects.length, '', kinds.length > 1 ? 'objects' : pluralOfKind(kinds[0]!));
  const which = isOne ? '' : `: ${namesOf(objects, undefined, kinds.length > 1)}`;
  const waits = isOne ? 'waits' : 'wait';
  const others = formerly ? nowWaitsFor : noLongerWaitsFor;
  const state = phase === 'teardown' ? 'gone' : DEPLOYERS[deployer].readyWord;
  const until = (name: string): string =>
    waitsUntilDone ? `until ${name} ${others.length === 1 ? 'is' : 'are'} ${state}` : `for ${name}`;
  if (!formerly) return `${phase}: ${subject} no longer ${waits} ${until(namesOf(others))}${which}`;
  const reversal = formerly === 'reversed' ? ', which is the other way round' : '';
  if (formerly !== 'together')
    return `${phase}: ${subject} now ${waits} ${until(namesOf(nowWaitsFor))}${reversal}${which}`;
  const began = phase !== 'teardown' ? 'started' : isOne ? 'was deleted' : 'were deleted';
  const together = `${began} together with ${namesOf(nowWaitsFor)}`;
  const pronoun = nowWaitsFor.length === 1 ? 'it' : waitsUntilDone ? 'they' : 'them';
  return `${phase}: ${subject}${isOne ? `, which ${together},` : ` that ${together}`} now ${waits} ${until(pronoun)}${which}`;
}
