import { ALL_DEPLOYERS } from '../../deployers/index.ts';
import { cached } from '../../model/collections.ts';
import type { Phase } from '../../model/graph.ts';
import type { Settings } from '../../model/settings.ts';
import type { Stack } from '../../model/stack.ts';
import type { Rule } from '../../needs/rules/rule.ts';
import { unawaitedSymptoms, withBlockedRetries } from './advisory-symptoms.ts';
import { analyse, subjectOf, type Analysis, type Subject } from './analysis.ts';
import { withPrunedNeeds } from './pruned-needs.ts';
import { symptomOf, type Symptom } from './symptoms.ts';

export interface Premises {
  /** The shipped rules, and then the user's. */
  readonly rules: readonly Rule[];
  readonly settings: Settings;
  readonly before?: Stack;
}

export interface Run {
  readonly analysis: Analysis;
  readonly symptoms: readonly Symptom[];
  readonly applicationHealth?: boolean;
}

/** Checks one tree of stacks. Each phase is analysed on first use. */
export class Examination {
  readonly root: Stack;
  readonly premises: Premises;
  readonly subject: Subject;
  readonly #runs = new Map<Phase, Run[]>();

  constructor(root: Stack, premises: Premises) {
    this.root = root;
    this.premises = premises;
    this.subject = subjectOf(root, premises.rules);
  }

  get phases(): Phase[] {
    return this.premises.before ? ['install', 'update', 'teardown'] : ['install', 'teardown'];
  }

  runsOf(phase: Phase): readonly Run[] {
    return cached(this.#runs, phase, () => {
      const { before = this.root, rules } = this.premises;
      const subject = phase === 'update' ? subjectOf(this.root, rules, before) : this.subject;
      const given = this.premises.settings;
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
    return this.runsOf(phase).flatMap(({ symptoms }) => symptoms);
  }
}

function symptomsIn(analysis: Analysis): Symptom[] {
  const overruled = analysis.overruled
    .flatMap((waits) => symptomOf(analysis, { kind: 'deadlock', waits }) ?? [])
    .map((symptom): Symptom => ({ ...symptom, kind: 'warning', code: 'order-yielded' }));
  const faulty = analysis.faults.flatMap((fault) => symptomOf(analysis, fault) ?? []);
  return [...withBlockedRetries(analysis, faulty), ...unawaitedSymptoms(analysis, faulty), ...overruled];
}
