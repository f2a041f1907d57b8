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
  const { fix, candidates, isComplete } = result;
  const bySize = candidates.filter(({ overtakes }) => !overtakes).sort(byEditCount);
  const hasDeadlock = ({ breaks }: FixCandidate): boolean => breaks.some(({ kind }) => kind === 'deadlock');
  // If every move trades one fault for another, prefer one that leaves only a race.
  const waves = bySize.filter(({ remedy }) => remedy.movesWave).sort((a, b) => +hasDeadlock(a) - +hasDeadlock(b));
  const isConflict = isComplete && waves.length > 0 && waves.every(({ breaks }) => breaks.length > 0);
  const checked = `Checked in ${checker.phases.length > 2 ? 'all three' : 'both'} phases${fix?.isJoint ? ', with the other fixes' : ''}`;

  const costsOf = (edits: readonly Edit[], { trial, isJoint }: FixCandidate): string => {
    const costs = describeCosts(edits);
    // What is kept has no order of deletion, which its own cost says already.
    const phases: Phase[] = costs.length > 0 ? ['install'] : ['install', 'teardown'];
    const order = describeLostOrder(checker, trial, phases, isJoint ? edits.map(({ object }) => object) : undefined);
    return [...order, ...costs].map((cost) => ` ${cost}`).join('');
  };

  if (isConflict) {
    const move = waves[0]!;
    const ways = 'That takes keeping an object, a delete hook, or moving the shared object to an earlier stack.';
    const help = `${tradeOff(symptom, move)} No wave number satisfies both: see \`tideway explain wave-conflict\`. ${ways}`;
    if (fix)
      return {
        help: `${help} Here, ${describeEdits(fix.edits)}. ${checked}.${costsOf(fix.edits, fix)}`,
        fix: fix.edits,
      };
    const rest = fixSearch.complete(cause, move);
    if (!rest) return { help };
    const edits = [...move.edits, ...rest.edits];
    return {
      help: `${help} Here, make that move and ${describeEdits(rest.edits)}. ${checked}.${costsOf(edits, rest)}`,
      fix: edits,
    };
  }
  if (fix) {
    const retries = fix.advice.some(({ kind }) => kind === 'retry') ? '; it then leans on retries' : '';
    const caution = cautionOn(fix, symptom, checker);
    return {
      help: `${describeEdits(fix.edits)}. ${checked}${retries}.${costsOf(fix.edits, fix)}${caution}`,
      fix: fix.edits,
    };
  }
  const later = candidates.filter(({ overtakes, breaks }) => overtakes && breaks.length === 0).sort(byEditCount)[0];
  if (later) {
    const [hooks, rollout] = [namesOf(later.overtakes!.hooks), namesOf(later.overtakes!.rollout)];
    const keep = `install ${namesOf(distinct(cause.flatMap(({ needed }) => needed)))} first, in a release or stack of its own`;
    const otherwise = `Only if ${rollout} may start without it in the ${symptom.analysis.phase}, ${describeEdits(later.edits)}`;
    return { help: `to keep ${hooks} before the rollout, ${keep}. ${otherwise}.` };
  }
  if (bySize[0]) return { help: `${tradeOff(symptom, bySize[0])} No edit was found that passes both.` };
  if (contestedIn(symptom.fault)) return { help: adviceOn(symptom) };
  const why = isComplete
    ? 'No edit was found that Tideway could check.'
    : 'The search for an edit stopped at its limit.';
  return { help: `${adviceOn(symptom)} ${why}` };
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
