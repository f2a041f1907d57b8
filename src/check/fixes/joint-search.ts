// Fixes for a large input. Each is found on a part of it, and all are then proved together on the whole.
import { effectiveEdits, withEdits, type Edit } from '../../deployers/contract/edit.ts';
import { cached, distinct, groupBy } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import { objectsIn } from '../../model/stack.ts';
import type { PhaseAnalysis } from '../phases/analysis.ts';
import { Checker } from '../phases/checker.ts';
import { isFault, type Symptom, type SymptomGroup } from '../phases/symptoms.ts';
import { overtakenHooks } from './lost-order.ts';
import { Parts } from './parts.ts';
import { FixSearch, WORK_BUDGET, type FixCandidate, type SearchResult } from './search.ts';

/** About this many trials find one fix. */
const USUAL_TRIALS = 10;
/** Bounds the search over all parts, in objects examined. */
const PARTS_BUDGET = 200_000;
/** A proof that fails is repeated without the fixes that it blames. */
const MOST_PROOFS = 3;

interface Proposal {
  readonly cause: SymptomGroup;
  readonly result: SearchResult;
  readonly fix: FixCandidate;
  /** The keys of the objects in its part. */
  readonly keys: ReadonlySet<string>;
}

/** Whether a search on the whole input is likely to stop at its limit. A snapshot cannot be cut into parts. */
export function needsJointSearch({ subject, options }: Checker, causes: readonly SymptomGroup[]): boolean {
  return !options.snapshot && subject.objects.length * causes.length * USUAL_TRIALS > WORK_BUDGET;
}

/** Returns the causes that get a fix in this way. The others are left to a search on the whole input. */
export function searchJointly(whole: Checker, causes: readonly SymptomGroup[]): Map<SymptomGroup, SearchResult> {
  const search = new FixSearch(whole);
  const byKey = groupBy(objectsIn([whole.root]), ({ key }) => key);
  // A later round edits a copy, which keeps the origin of its object.
  const onOriginal = (edit: Edit): Edit => ({
    ...edit,
    object: byKey.get(edit.object.key)!.find(({ origin }) => origin === edit.object.origin)!,
  });
  let proposals = withoutRivals(proposalsFor(whole, causes));
  for (let proof = 0; proof < MOST_PROOFS && proposals.length > 0; proof++) {
    const edits = proposals.flatMap(({ fix }) => fix.edits).map(onOriginal);
    const trial = new Checker(withEdits(whole.root, edits), whole.options);
    if (trial.subject.knowledge.problems.length > 0) break;
    const own = new Set(proposals.flatMap(({ cause }) => cause.map(({ signature }) => signature)));
    const added = trial.phases
      .flatMap((phase) => trial.symptomsOf(phase))
      .filter((one) => (isFault(one) && own.has(one.signature)) || search.isNew(one));
    const phases = distinct(proposals.map(({ cause }) => cause[0].analysis.phase));
    const harmed = [
      ...added.filter(isFault).flatMap(objectsOf),
      ...phases.flatMap((phase) => overtakenHooks(whole, trial, phase)?.hooks ?? []),
    ];
    if (harmed.length === 0) {
      const isJoint = proposals.length > 1;
      return new Map(
        proposals.map(({ cause, result, fix, keys }) => {
          const advice = added.filter((one) => objectsOf(one).some(({ key }) => keys.has(key)));
          return [cause, { ...result, fix: { ...fix, trial, advice, isJoint } }];
        }),
      );
    }
    const spared = proposals.filter(({ keys }) => !harmed.some(({ key }) => keys.has(key)));
    if (spared.length === proposals.length) break;
    proposals = spared;
  }
  return new Map();
}

function objectsOf({ needer, needed }: Symptom): KubeObject[] {
  return [needer, ...needed];
}

function proposalsFor(whole: Checker, causes: readonly SymptomGroup[]): Proposal[] {
  const parts = new Map<PhaseAnalysis, Parts>();
  const budget = { work: PARTS_BUDGET };
  return causes.flatMap((cause): Proposal | [] => {
    if (budget.work <= 0) return [];
    const { analysis } = cause[0];
    const part = cached(parts, analysis, () => new Parts(whole, analysis)).around(cause);
    const keys = new Set(objectsIn([part.root]).map(({ key }) => key));
    if (2 * keys.size > whole.subject.objects.length) return [];
    budget.work -= keys.size;
    const shown = groupBy(part.symptomsOf(analysis.phase).filter(isFault), ({ signature }) => signature);
    const signatures = distinct(cause.map(({ signature }) => signature));
    const [first, ...others] = signatures.flatMap((signature) => shown.get(signature) ?? []);
    if (!first || !signatures.every((signature) => shown.has(signature))) return [];
    const result = new FixSearch(part, budget).search([first, ...others]);
    // What an edit does to a stack was worked out from the part, and may not suit the whole.
    const { fix } = result;
    return fix && !fix.edits.some(({ restack }) => restack) ? { cause, result, fix, keys } : [];
  });
}

/** Drops each proposal that sets a field otherwise than an earlier one, since the proof would not cover both. */
function withoutRivals(proposals: readonly Proposal[]): Proposal[] {
  const made = new Map<string, string | undefined>();
  return proposals.filter(({ fix }) => {
    const settings = effectiveEdits(fix.edits).map(({ object, field, says }) => ({
      at: `${object.key} ${field}`,
      says,
    }));
    if (settings.some(({ at, says }) => made.has(at) && made.get(at) !== says)) return false;
    for (const { at, says } of settings) made.set(at, says);
    return true;
  });
}
