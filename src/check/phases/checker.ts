import { ALL_DEPLOYERS } from '../../deployers/index.ts';
import { cached } from '../../model/collections.ts';
import type { Phase } from '../../model/graph.ts';
import type { Settings } from '../../model/settings.ts';
import type { Stack } from '../../model/stack.ts';
import type { Rule } from '../../needs/rules/rule.ts';
import { unawaitedSymptoms, withBlockedRetries } from './advisory-symptoms.ts';
import { analyse, checkedTreeOf, type CheckedTree, type PhaseAnalysis } from './analysis.ts';
import { withPrunedNeeds } from './pruned-needs.ts';
import { symptomOf, type Symptom } from './symptoms.ts';

export interface CheckerOptions {
  /** The shipped rules, and then the user's. */
  readonly rules: readonly Rule[];
  readonly settings: Settings;
  readonly before?: Stack;
}

export interface PhaseResult {
  readonly analysis: PhaseAnalysis;
  readonly symptoms: readonly Symptom[];
  readonly applicationHealth?: boolean;
}

/** Checks one tree of stacks. Each phase is analysed on first use. */
export class Checker {
  readonly root: Stack;
  readonly options: CheckerOptions;
  readonly subject: CheckedTree;
  readonly #runs = new Map<Phase, PhaseResult[]>();

  constructor(root: Stack, premises: CheckerOptions) {
    this.root = root;
    this.options = premises;
    this.subject = checkedTreeOf(root, premises.rules);
  }

  get phases(): Phase[] {
    return this.options.before ? ['install', 'update', 'teardown'] : ['install', 'teardown'];
  }

  resultsOf(phase: Phase): readonly PhaseResult[] {
    return cached(this.#runs, phase, () => {
      const { before = this.root, rules } = this.options;
      const subject = phase === 'update' ? checkedTreeOf(this.root, rules, before) : this.subject;
      const given = this.options.settings;
      const variants = ALL_DEPLOYERS.flatMap(
        ({ unknownSettings }) => unknownSettings?.variants(this.root, phase, given) ?? [],
      );
      return (variants.length > 0 ? variants : [{ settings: given }]).map(({ settings, applicationHealth }) => {
        const analysis = analyse(subject, phase, settings);
        const symptoms = symptomsIn(analysis);
        return {
          analysis,
          symptoms: phase === 'update' ? withPrunedNeeds(analysis, rules, symptoms) : symptoms,
          applicationHealth,
        };
      });
    });
  }

  symptomsOf(phase: Phase): Symptom[] {
    return this.resultsOf(phase).flatMap(({ symptoms }) => symptoms);
  }
}

function symptomsIn(analysis: PhaseAnalysis): Symptom[] {
  const overruled = analysis.overruled
    .flatMap((waits) => symptomOf(analysis, { kind: 'deadlock', waits }) ?? [])
    .map((symptom): Symptom => ({ ...symptom, kind: 'warning', code: 'order-yielded' }));
  const faulty = analysis.faults.flatMap((fault) => symptomOf(analysis, fault) ?? []);
  return [...withBlockedRetries(analysis, faulty), ...unawaitedSymptoms(analysis, faulty), ...overruled];
}
