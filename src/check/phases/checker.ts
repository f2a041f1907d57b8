import { setupsFor } from '../../deployers/argocd/application-health.ts';
import { cached } from '../../model/collections.ts';
import type { Phase } from '../../model/graph.ts';
import type { Settings } from '../../model/settings.ts';
import type { Stack } from '../../model/stack.ts';
import type { Rule } from '../../needs/rules/rule.ts';
import { updateTree } from '../change/update-tree.ts';
import { unawaitedSymptoms } from '../unawaited.ts';
import { withBlockedRetries } from './advisory-symptoms.ts';
import { analyse, objectsIn, subjectOf, type Analysis, type Subject } from './analysis.ts';
import { withPrunedNeeds } from './pruned-needs.ts';
import { symptomOf, type Symptom } from './symptoms.ts';

export interface Premises {
  /** The shipped rules, and then the user's. */
  readonly rules: readonly Rule[];
  readonly settings: Settings;
  /** The revision that an update starts from. */
  readonly before?: Stack;
}

/** One phase under one way in which the deployer may be set up. */
export interface Run {
  readonly analysis: Analysis;
  readonly symptoms: readonly Symptom[];
  readonly applicationHealth?: boolean;
}

/** What is wrong with one tree of stacks. Each phase is worked out when it is first asked for. */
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

  /** The phases that an edit must pass. */
  get phases(): Phase[] {
    return this.premises.before ? ['install', 'update', 'teardown'] : ['install', 'teardown'];
  }

  runsOf(phase: Phase): readonly Run[] {
    return cached(this.#runs, phase, () => {
      const subject = phase === 'update' ? this.#updated() : this.subject;
      return setupsFor(this.root, phase, this.premises.settings).map(({ settings, applicationHealth }) => {
        const analysis = analyse(subject, phase, settings);
        const symptoms = symptomsIn(analysis);
        return {
          analysis,
          symptoms: phase === 'update' ? withPrunedNeeds(analysis, this.premises.rules, symptoms) : symptoms,
          applicationHealth,
        };
      });
    });
  }

  symptomsOf(phase: Phase): Symptom[] {
    return this.runsOf(phase).flatMap(({ symptoms }) => symptoms);
  }

  #updated(): Subject {
    const { before = this.root, rules } = this.premises;
    return subjectOf(updateTree(before, this.root), rules, new Set(objectsIn([before]).map(({ key }) => key)));
  }
}

function symptomsIn(analysis: Analysis): Symptom[] {
  const overruled = analysis.overruled
    .flatMap((waits) => symptomOf(analysis, { kind: 'deadlock', waits }) ?? [])
    .map((symptom): Symptom => ({ ...symptom, kind: 'warning', code: 'order-yielded' }));
  const faulty = analysis.faults.flatMap((fault) => symptomOf(analysis, fault) ?? []);
  return [...withBlockedRetries(analysis, faulty), ...unawaitedSymptoms(analysis, faulty), ...overruled];
}
