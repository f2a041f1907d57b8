import { describeCosts, describeEdits, type Edit } from '../../deployers/contract/edit.ts';
import { ALL_DEPLOYERS } from '../../deployers/index.ts';
import { distinct } from '../../model/collections.ts';
import type { Phase } from '../../model/graph.ts';
import { nameOf } from '../../model/object.ts';
import { namesOf } from '../../model/phrases.ts';
import type { Finding } from '../findings/finding.ts';
import type { Checker } from '../phases/checker.ts';
import { contestedIn } from '../phases/guesses.ts';
import type { Symptom, SymptomGroup } from '../phases/symptoms.ts';
import { adviceOn, adviceWithoutEdit } from './advice.ts';
import { cautionOnClaims } from './early-hooks.ts';
import { needsJointSearch, searchJointly } from './joint-search.ts';
import { describeLostOrder } from './lost-order.ts';
import { byEditCount, remedyInputOf, FixSearch, type FixCandidate, type SearchResult } from './search.ts';

type Help = Pick<Finding, 'help' | 'fix'>;

/** Returns the help for each cause. The earlier ones are served first if the search for fixes reaches its limit. */
export function helpFor(causes: readonly SymptomGroup[], checker: Checker): Map<SymptomGroup, Help> {
  const advice = new Map(causes.map((cause) => [cause, adviceWithoutEdit(cause, checker)]));
  const fixable = causes.filter((cause) => advice.get(cause) === undefined);
  const joint = needsJointSearch(checker, fixable) ? searchJointly(checker, fixable) : undefined;
  const fixSearch = new FixSearch(checker);
  return new Map(
    [...advice].map(([cause, help]) => [
      cause,
      help === undefined
        ? helpWithEdit(cause, joint?.get(cause) ?? fixSearch.search(cause), checker, fixSearch)
        : { help },
    ]),
  );
}

function helpWithEdit(cause: SymptomGroup, result: SearchResult, checker: Checker, fixSearch: FixSearch): Help {
  const [symptom] = cause;
  const { fix } = result;
  const move = conflictingMove(result);
  if (move) {
    const ways = 'That takes keeping an object, a delete hook, or moving the shared object to an earlier stack.';
    const help = `${tradeOff(symptom, move)} No wave number satisfies both: see \`tideway explain wave-conflict\`. ${ways}`;
    const cure = fix ?? fixSearch.complete(cause, move);
    if (!cure) return { help };
    const edits = fix ? fix.edits : [...move.edits, ...cure.edits];
    const here = `Here, ${fix ? '' : 'make that move and '}${describeEdits(cure.edits)}`;
    return { help: `${help} ${here}. ${howChecked(cure, checker)}.${costsOf(edits, cure, checker)}`, fix: edits };
  }
  if (!fix) return { help: helpWithoutFix(cause, result) };
  const retries = fix.advice.some(({ kind }) => kind === 'retry') ? '; it then leans on retries' : '';
  const remarks = costsOf(fix.edits, fix, checker) + cautionOn(fix, symptom, checker);
  return { help: `${describeEdits(fix.edits)}. ${howChecked(fix, checker)}${retries}.${remarks}`, fix: fix.edits };
}

/** If every move of a wave trades one fault for another, returns the smallest, or rather one that leaves only a race. */
function conflictingMove({ candidates, isComplete }: SearchResult): FixCandidate | undefined {
  const moves = candidates.filter(({ remedy, overtakes }) => remedy.movesWave && !overtakes);
  if (!isComplete || moves.some(({ breaks }) => breaks.length === 0)) return undefined;
  const hasDeadlock = ({ breaks }: FixCandidate): boolean => breaks.some(({ kind }) => kind === 'deadlock');
  return moves.sort((a, b) => +hasDeadlock(a) - +hasDeadlock(b) || byEditCount(a, b))[0];
}

function helpWithoutFix(cause: SymptomGroup, { candidates, isComplete }: SearchResult): string {
  const [symptom] = cause;
  const bySize = candidates.toSorted(byEditCount);
  const later = bySize.find(({ overtakes, breaks }) => overtakes && breaks.length === 0);
  if (later) {
    const [hooks, rollout] = [namesOf(later.overtakes!.hooks), namesOf(later.overtakes!.rollout)];
    const keep = `install ${namesOf(distinct(cause.flatMap(({ needed }) => needed)))} first, in a release or stack of its own`;
    const otherwise = `Only if ${rollout} may start without it in the ${symptom.analysis.phase}, ${describeEdits(later.edits)}`;
    return `to keep ${hooks} before the rollout, ${keep}. ${otherwise}.`;
  }
  const partial = bySize.find(({ overtakes }) => !overtakes);
  if (partial) return `${tradeOff(symptom, partial)} No edit was found that passes both.`;
  if (contestedIn(symptom.fault)) return adviceOn(symptom);
  const why = isComplete
    ? 'No edit was found that Tideway could check.'
    : 'The search for an edit stopped at its limit.';
  return `${adviceOn(symptom)} ${why}`;
}

function howChecked({ isJoint }: FixCandidate, { phases }: Checker): string {
  return `Checked in ${phases.length > 2 ? 'all three' : 'both'} phases${isJoint ? ', with the other fixes' : ''}`;
}

/** Says what the edits give up. Each sentence has a space before it. */
function costsOf(edits: readonly Edit[], { trial, isJoint }: FixCandidate, checker: Checker): string {
  const costs = describeCosts(edits);
  // What is kept has no order of deletion, which its own cost says already.
  const phases: Phase[] = costs.length > 0 ? ['install'] : ['install', 'teardown'];
  const order = describeLostOrder(checker, trial, phases, isJoint ? edits.map(({ object }) => object) : undefined);
  return [...order, ...costs].map((cost) => ` ${cost}`).join('');
}

function tradeOff({ analysis }: Symptom, { edits, breaks }: FixCandidate): string {
  const { kind, needer, needed, analysis: other } = breaks.find((one) => one.kind === 'deadlock') ?? breaks[0]!;
  const harm = `${kind === 'deadlock' ? 'deadlocks' : 'races'}: ${nameOf(needer)}${needed[0] ? ` needs ${nameOf(needed[0])}` : ' is stuck'}`;
  return `to let the ${analysis.phase} finish, ${describeEdits(edits)}; but the ${other.phase} then ${harm}.`;
}

function cautionOn({ edits }: FixCandidate, symptom: Symptom, checker: Checker): string {
  const input = remedyInputOf(checker, symptom);
  const sources = [cautionOnClaims, ...ALL_DEPLOYERS.map(({ remedies }) => remedies.caution)];
  const cautions = input ? sources.flatMap((caution) => caution?.(input, edits) ?? []) : [];
  return cautions.map((caution) => ` ${caution}`).join('');
}
