import type { Graph, Phase } from '../model/graph.ts';
import type { Note } from '../model/need.ts';
import { throwIfAny } from '../model/problem.ts';
import type { Settings } from '../model/settings.ts';
import type { DeployerName, Stack } from '../model/stack.ts';
import type { Rule } from '../needs/rule.ts';
import { analyse, subjectOf } from './analysis.ts';
import { setupsFor } from './application-health.ts';
import { causesIn } from './causes.ts';
import { findingOf } from './describe.ts';
import type { Finding } from './finding.ts';

export interface CheckOptions {
  /** The shipped rules, and then the user's. */
  readonly rules: readonly Rule[];
  readonly settings: Settings;
  /** Install and teardown by default. */
  readonly phases?: readonly Phase[];
}

export interface CheckResult {
  readonly deployer: DeployerName;
  readonly objects: number;
  readonly findings: readonly Finding[];
  /** The graph of each phase that was checked. Where Argo CD's setup is unknown, a finding may be of another. */
  readonly graphs: ReadonlyMap<Phase, Graph>;
  readonly assumed: readonly Note[];
}

/** Checks a tree of stacks. Throws an `InputError` if its annotations cannot be obeyed. */
export function check(root: Stack, { rules, settings, phases = ['install', 'teardown'] }: CheckOptions): CheckResult {
  const subject = subjectOf(root, rules);
  throwIfAny(subject.knowledge.problems);
  const graphs = new Map<Phase, Graph>();
  const assumed = [...subject.knowledge.assumed];
  const findings = phases.flatMap((phase) =>
    setupsFor(root, phase, settings).flatMap((setup) => {
      const analysis = analyse(subject, phase, setup.settings);
      if (!graphs.has(phase)) graphs.set(phase, analysis.graph);
      return causesIn(analysis).map((cause) => findingOf(analysis, cause, root.deployer));
    }),
  );
  return { deployer: root.deployer, objects: subject.objects.length, findings, graphs, assumed };
}
