import type { RemedyInput } from '../../deployers/contract/deployer.ts';
import { effectiveEdits, withEdits, type Edit } from '../../deployers/contract/edit.ts';
import { cached } from '../../model/collections.ts';
import type { Phase } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import { stacksByObject, type Stack } from '../../model/stack.ts';
import { reasonOf } from '../../prove/describe-waits.ts';
import { Checker } from '../phases/checker.ts';
import { isFault, severityOf, type Symptom, type SymptomGroup } from '../phases/symptoms.ts';
import { overtakenHooks, type Overtaking } from './lost-order.ts';
import { REMEDIES, type Remedy } from './remedies.ts';
import { isUnchanged, UNDOINGS } from './stated-order.ts';

/** Edits that remove a finding and add no fault to its phase. They may add faults to other phases. */
export interface FixCandidate {
  readonly remedy: Remedy;
  readonly edits: readonly Edit[];
  readonly trial: Checker;
  /** The faults that they add to other phases. */
  readonly breaks: readonly Symptom[];
  readonly advice: readonly Symptom[];
  /** Set if a rollout no longer waits for a Job that ran before it. Such edits are never a fix. */
  readonly overtakes?: Overtaking;
  /** Set if `trial` also has the fixes of other findings. */
  readonly isJoint?: boolean;
}

export interface SearchResult {
  /** The smallest candidate that breaks nothing. */
  readonly fix?: FixCandidate;
  readonly candidates: readonly FixCandidate[];
  readonly isComplete: boolean;
}

/** Each round of edits can uncover the next stuck object, so a fix may take several. */
const MAX_ROUNDS = 6;
/** Bounds the search over all findings, in objects examined. A small input gets some hundreds of trials. */
export const WORK_BUDGET = 40_000;
const TRIAL_OVERHEAD = 50;
/** Undoing what a change did to the order comes before any other edit. */
const TIERS = [
  UNDOINGS.map((edits): Remedy => ({ tier: 0, edits })),
  ...[0, 1, 2].map((tier) => REMEDIES.filter((one) => one.tier === tier)),
];
const REORDERING = REMEDIES.filter(({ tier }) => tier === 0);

/** Finds fixes by editing a copy of the stacks and checking it again. */
export class FixSearch {
  readonly #original: Checker;
  readonly #known = new Map<Phase, Map<string, number>>();
  readonly #budget: { work: number };

  constructor(original: Checker, budget = { work: WORK_BUDGET }) {
    this.#budget = budget;
    this.#original = original;
  }

  search(cause: SymptomGroup): SearchResult {
    const candidates: FixCandidate[] = [];
    const { before } = this.#original.options;
    // Of two edits that serve, the one to an object that the change has touched wins.
    const weightOf = ({ object }: Edit): number => (before && isUnchanged(object, before) ? 1.25 : 1);
    // An edit that a later round replaces is a sign that the remedy did not fit.
    const cost = ({ edits, advice }: FixCandidate): number =>
      effectiveEdits(edits).reduce((sum, edit) => sum + weightOf(edit), advice.length > 0 ? 2.5 : 0) +
      (edits.length - effectiveEdits(edits).length) / 100;
    for (const tier of TIERS) {
      let fix: FixCandidate | undefined;
      for (const remedy of this.#budget.work > 0 ? tier : []) {
        const candidate = this.#tryRemedy(cause, remedy, remedy.movesWave || tier === TIERS[0] ? [] : REORDERING);
        if (!candidate) continue;
        candidates.push(candidate);
        if (isSound(candidate) && (!fix || cost(candidate) < cost(fix))) fix = candidate;
        if (fix && cost(fix) === 1) break;
      }
      if (fix) return { fix, candidates, isComplete: this.#budget.work > 0 };
    }
    return { candidates, isComplete: this.#budget.work > 0 };
  }

  /** Returns the fewest further edits, other than of waves, that repair what a candidate breaks. */
  complete(cause: SymptomGroup, { breaks, trial }: FixCandidate): FixCandidate | undefined {
    const others = REMEDIES.filter(({ movesWave }) => !movesWave);
    return others
      .flatMap((remedy) => this.#tryRemedy([...breaks, ...cause], remedy, others, trial) ?? [])
      .filter(isSound)
      .sort(byEditCount)[0];
  }

  /** Applies a remedy until no symptom of the phase is left. After the first round, `helpers` may be used too. */
  #tryRemedy(
    symptoms: readonly Symptom[],
    remedy: Remedy,
    helpers: readonly Remedy[],
    start = this.#original,
  ): FixCandidate | undefined {
    const { phase } = symptoms[0]!.analysis;
    const own = new Set(symptoms.map(({ signature }) => signature));
    const counts = (one: Symptom): boolean => (isFault(one) && own.has(one.signature)) || this.isNew(one);
    const edits: Edit[] = [];
    let trial = start;
    let left = symptoms.filter(({ analysis }) => analysis.phase === phase);
    for (let round = 0; round < MAX_ROUNDS && this.#budget.work > 0; round++) {
      const next = editsFor(trial, left, round > 0 ? [remedy, ...helpers] : [remedy], edits);
      if (next.length === 0) return undefined;
      edits.push(...next);
      this.#budget.work -= trial.subject.objects.length + TRIAL_OVERHEAD;
      trial = new Checker(withEdits(trial.root, next), trial.options);
      if (trial.subject.knowledge.problems.length > 0) return undefined;
      left = trial.symptomsOf(phase).filter((one) => isFault(one) && counts(one));
      if (left.length > 0) continue;
      const added = trial.phases.flatMap((each) => trial.symptomsOf(each)).filter(counts);
      const [breaks, advice] = [added.filter(isFault), added.filter((one) => !isFault(one))];
      return { remedy, edits, trial, breaks, advice, overtakes: overtakenHooks(this.#original, trial, phase) };
    }
    return undefined;
  }

  /** Whether the original lacks the symptom, or has it in a milder form. */
  isNew({ analysis: { phase }, signature, kind }: Symptom): boolean {
    const known = cached(this.#known, phase, () => {
      const symptoms = this.#original.symptomsOf(phase).sort((a, b) => severityOf(a.kind) - severityOf(b.kind));
      return new Map(symptoms.map((one) => [one.signature, severityOf(one.kind)]));
    });
    return severityOf(kind) > (known.get(signature) ?? -1);
  }
}

function isSound({ breaks, overtakes }: FixCandidate): boolean {
  return breaks.length === 0 && !overtakes;
}

export function byEditCount(a: FixCandidate, b: FixCandidate): number {
  return effectiveEdits(a.edits).length - effectiveEdits(b.edits).length;
}

/** Returns, for each symptom, the new edits of the first remedy that has any. */
function editsFor(
  checker: Checker,
  symptoms: readonly Symptom[],
  remedies: readonly Remedy[],
  made: readonly Edit[],
): Edit[] {
  const identify = ({ object, field, says }: Edit): string => `${object.key} ${field} ${says}`;
  const done = new Set(made.map(identify));
  const freshEdits = (input: RemedyInput): Edit[] => {
    for (const { edits } of remedies) {
      const fresh = edits(input).filter((edit) => !done.has(identify(edit)));
      if (fresh.length > 0) return fresh;
    }
    return [];
  };
  return effectiveEdits(symptoms.flatMap((symptom) => remedyInputOf(checker, symptom) ?? []).flatMap(freshEdits));
}

/** Returns nothing for a symptom whose objects are not in the tree, such as pruned ones. */
export function remedyInputOf({ root, options: { before } }: Checker, symptom: Symptom): RemedyInput | undefined {
  const { needer, code } = symptom;
  const { plan, phase } = symptom.analysis;
  const { waits } = symptom.fault;
  const [needed = needer] = symptom.needed;
  const stacks = stacksByObject(root);
  if (!stacks.has(needer) || !stacks.has(needed)) return undefined;
  const stackOf = (object: KubeObject): Stack => stacks.get(object) ?? root;
  const withOwners = (object: KubeObject): KubeObject[] => {
    const { owner } = stackOf(object);
    return owner ? [object, ...withOwners(owner)] : [object];
  };
  const others = withOwners(needed);
  const [lowest] = withOwners(needer).flatMap((own) => {
    const other = others.find((candidate) => stackOf(candidate) === stackOf(own));
    return other ? { stack: stackOf(own), needer: own, needed: other } : [];
  });
  const common = lowest?.needer === lowest?.needed ? undefined : lowest;
  const [reason, missesWindow] = [reasonOf(waits[0]!), waits[0]!.gate.window !== undefined];
  return { plan, phase, code, waits, reason, missesWindow, needer, needed, stackOf, common, before };
}
