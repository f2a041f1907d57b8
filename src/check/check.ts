import { DEPLOYERS } from '../deployers/index.ts';
import type { Acceptance } from '../model/acceptance.ts';
import type { Graph, Phase } from '../model/graph.ts';
import type { Note } from '../model/need.ts';
import { throwIfAny } from '../model/problem.ts';
import type { DeployerName, Stack } from '../model/stack.ts';
import type { Needs } from '../needs/find-needs.ts';
import { validateTree } from '../revision/validate.ts';
import { acceptanceProblems, accepts, knownFaultTest, type KnownFaults } from './findings/accepted.ts';
import { collectFindings, compareFindings } from './findings/collect.ts';
import type { Finding } from './findings/finding.ts';
import { reorderings, type Reordering } from './findings/order-changes.ts';
import { helpFor } from './fixes/help.ts';
import { FixSearch } from './fixes/search.ts';
import { Checker, type CheckerOptions } from './phases/checker.ts';
import { severityOf } from './phases/symptoms.ts';

export interface CheckTreeOptions extends CheckerOptions {
  /** By default install and teardown, and with `before` the update too. */
  readonly phases?: readonly Phase[];
  readonly accept?: readonly Acceptance[];
  readonly baseline?: KnownFaults & { readonly file: string };
}

export interface CheckResult {
  readonly deployer: DeployerName;
  readonly objects: number;
  /** The gravest first. */
  readonly findings: readonly Finding[];
  /** The graph of each phase that was checked. Where Argo CD's setup is unknown, a finding may be of another. */
  readonly graphs: ReadonlyMap<Phase, Graph>;
  readonly assumed: readonly Note[];
  /** What is amiss in the manifests, without being a fault of order. */
  readonly warnings: readonly Note[];
  readonly idleRules: Needs['unusedRules'];
  /** With `before`. */
  readonly reordered?: readonly Reordering[];
}

/** Checks a tree of stacks. Throws an `InputError` for what its deployer would refuse to read. */
export function checkTree(root: Stack, options: CheckTreeOptions): CheckResult {
  const checker = new Checker(root, options);
  const { knowledge, objects } = checker.subject;
  const { problems, warnings } = validateTree(root);
  throwIfAny([...problems, ...knowledge.problems, ...acceptanceProblems(options.accept ?? [])]);

  const phases = options.phases ?? checker.phases;
  const earlier = options.before && new Checker(options.before, { ...options, before: undefined });
  const current = phases.flatMap((phase) => collectFindings(checker, phase));
  const found = earlier ? compareFindings(current, earlier, phases) : current;
  const isBaselined = knownFaultTest(options.baseline ?? { deadlock: [], race: [] });
  const fixSearch = new FixSearch(checker);
  const findings = found
    .sort((a, b) => urgencyOf(b.finding) - urgencyOf(a.finding))
    .map(({ finding, cause }): Finding => {
      if (finding.change === 'fixed') return finding;
      const accepted = options.accept?.find((acceptance) => accepts(acceptance, finding));
      if (accepted) return { ...finding, accepted };
      if (options.baseline && isBaselined(finding)) {
        return {
          ...finding,
          accepted: { reason: 'It is in the baseline.', origin: { file: options.baseline.file, line: 1 } },
        };
      }
      return cause ? { ...finding, ...helpFor(cause, checker, fixSearch) } : finding;
    });

  const analyses = phases.map((phase) => checker.resultsOf(phase)[0]!.analysis);
  return {
    deployer: root.deployer,
    objects: objects.length,
    findings,
    graphs: new Map(analyses.map(({ phase, graph }) => [phase, graph])),
    assumed: [
      ...(phases.includes('install')
        ? (DEPLOYERS[root.deployer].unknownSettings?.notes(root, options.settings) ?? [])
        : []),
      ...analyses.flatMap(({ plan }) => plan.assumed),
      ...knowledge.assumed,
    ],
    warnings,
    idleRules: knowledge.unusedRules,
    reordered:
      earlier &&
      analyses
        .filter(({ phase }) => phase !== 'update')
        .flatMap((analysis) =>
          reorderings(
            { root: earlier.root, analysis: earlier.resultsOf(analysis.phase)[0]!.analysis },
            { root, analysis },
          ),
        ),
  };
}

function urgencyOf({ kind, change }: Finding): number {
  return severityOf(kind) - 10 * ['new', 'unchanged', 'fixed'].indexOf(change ?? 'new');
}
