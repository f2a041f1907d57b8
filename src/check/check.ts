import { deployerOfStack, DEPLOYERS, treeOrderOf } from '../deployers/index.ts';
import type { Acceptance } from '../model/acceptance.ts';
import { pushTo } from '../model/collections.ts';
import type { Graph, Phase } from '../model/graph.ts';
import type { Note } from '../model/need.ts';
import { throwIfAny } from '../model/problem.ts';
import type { SeveritySetting } from '../model/severity.ts';
import { stacksByObject, type DeployerName, type Stack } from '../model/stack.ts';
import type { Absence } from '../needs/absences.ts';
import type { Needs } from '../needs/find-needs.ts';
import { validateTree } from '../revision/validate.ts';
import {
  acceptanceProblems,
  accepts,
  knownFaultsOf,
  knownFaultTest,
  signaturesIn,
  type KnownFaults,
} from './findings/accepted.ts';
import { installFindingOf, withUpdate } from './findings/both-phases.ts';
import { findingOf } from './findings/describe.ts';
import type { Finding } from './findings/finding.ts';
import { reorderings, type Reordering } from './findings/order-changes.ts';
import { isFolded, levelOf } from './findings/severity.ts';
import { cliqueFindings, refusedChangeFindings } from './findings/single-object.ts';
import { wholeClusterTest } from './findings/whole-cluster.ts';
import { helpFor } from './fixes/help.ts';
import type { Mistake } from './mistakes/mistake.ts';
import { mistakeFindings, withoutRefuted } from './mistakes/mistakes.ts';
import { absenceMistakes, type Surroundings } from './mistakes/not-on-cluster.ts';
import { topologyMistakes } from './mistakes/topology.ts';
import type { PhaseAnalysis } from './phases/analysis.ts';
import { Checker, type CheckerOptions } from './phases/checker.ts';
import { groupSymptoms, isFault, severityOf, type SymptomGroup } from './phases/symptoms.ts';

export interface CheckTreeOptions extends CheckerOptions {
  /** By default install and teardown, and the update too with `before`, or if the snapshot has any of the objects. */
  readonly phases?: readonly Phase[];
  readonly accept?: readonly Acceptance[];
  readonly severity?: readonly SeveritySetting[];
  readonly mistakes?: readonly Mistake[];
  readonly surroundings?: Surroundings;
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
  const earlier = checker.ofEarlierRevision();
  const current = phases.flatMap((phase) => collectFindings(checker, phase));
  const found = earlier ? compareFindings(current, earlier, phases) : current;
  const isBaselined = knownFaultTest(options.baseline ?? { deadlock: [], race: [] });
  const isOfWholeCluster = wholeClusterTest(root, knowledge);
  const absent = absenceMistakes(
    unexplained(checker, phases, current),
    earlier?.subject.knowledge.absences,
    options.surroundings,
  );
  const ofTopology = topologyMistakes(objects, earlier?.subject.objects, options.snapshot);
  const mistakes = [...(options.mistakes ?? []), ...absent, ...ofTopology];
  const graded = [...findingsOfMistakes(checker, phases, mistakes), ...found].flatMap(
    ({ finding, cause }): FindingWithCause | [] => {
      const level = levelOf(finding, options.severity ?? []);
      if (level === 'off') return [];
      const accepted = finding.change === 'fixed' ? undefined : options.accept?.find((one) => accepts(one, finding));
      const judged = { ...finding, level, accepted, wholeCluster: isOfWholeCluster(finding) || undefined };
      // The search for a fix is costly, and a folded finding shows none.
      return { finding: judged, cause: isFolded(judged, { phase: options.phases?.[0] }) ? undefined : cause };
    },
  );
  const listed = joinPhases(graded)
    .sort((a, b) => urgencyOf(b.finding) - urgencyOf(a.finding))
    .map(({ finding, cause }): FindingWithCause => {
      if (finding.change === 'fixed' || finding.accepted) return { finding };
      if (options.baseline && isBaselined(finding)) {
        const origin = { file: options.baseline.file, line: 1 };
        return { finding: { ...finding, accepted: { reason: 'It is in the baseline.', origin } } };
      }
      return { finding, cause };
    });
  const help = helpFor(
    listed.flatMap(({ cause }) => (cause ? [cause] : [])),
    checker,
  );
  const findings = listed.map(({ finding, cause }) => (cause ? { ...finding, ...help.get(cause) } : finding));

  const analyses = phases.map((phase) => checker.analysisOf(phase));
  const { unknownSettings } = DEPLOYERS[root.deployer];
  const settingsNotes = (phases.includes('install') && unknownSettings?.notes(root, options.settings)) || [];
  return {
    deployer: root.deployer,
    objects: objects.length,
    findings,
    graphs: new Map(analyses.map((analysis) => [analysis.phase, enforcedGraphOf(root, analysis)])),
    assumed: withoutRefuted(
      [...settingsNotes, ...analyses.flatMap(({ plan }) => plan.assumed), ...knowledge.assumed],
      options.mistakes,
    ),
    warnings,
    idleRules: knowledge.unusedRules,
    reordered:
      earlier &&
      analyses
        .filter(({ phase }) => phase !== 'update' && earlier.root !== root)
        .flatMap((analysis) =>
          reorderings({ root: earlier.root, analysis: earlier.analysisOf(analysis.phase) }, { root, analysis }),
        ),
  };
}

/** Returns what the update from `before` runs into, with no help and no comparison. */
export function updateFindings(root: Stack, options: CheckerOptions): Finding[] {
  return collectFindings(new Checker(root, options), 'update').map(({ finding }) => finding);
}

/** Returns what the snapshot alone shows of the update from `before`, or of the install, with no help. */
export function snapshotFindings(root: Stack, options: CheckerOptions): Finding[] {
  const checker = new Checker(root, options);
  const { absences, bystanders = [] } = checker.subject.knowledge;
  const ofTopology = topologyMistakes(checker.subject.objects, [], options.snapshot);
  if (absences.length + bystanders.length + ofTopology.length === 0) return [];
  const phase = options.before ? 'update' : 'install';
  const found = collectFindings(checker, phase);
  return [
    ...findingsOfMistakes(checker, [phase], [...absenceMistakes(unexplained(checker, [phase], found)), ...ofTopology]),
    ...found.filter(({ finding }) => finding.objects.some((object) => options.snapshot?.recordOf(object))),
  ].map(({ finding }) => finding);
}

/** Leaves out the absences of objects that no phase writes, and those of keys that the update's own finding names. */
function unexplained(checker: Checker, phases: readonly Phase[], found: readonly FindingWithCause[]): Absence[] {
  const plans = phases.filter((phase) => phase !== 'teardown').map((phase) => checker.analysisOf(phase).plan);
  const ofKeys = found
    .map(({ finding }) => finding)
    .filter(({ code }) => ['missing-content', 'dropped-while-needed'].includes(code));
  return checker.subject.knowledge.absences.filter(
    ({ subject, sought }) =>
      plans.some((plan) => plan.lifecyclesOf(subject).length > 0) &&
      !ofKeys.some(
        ({ needers, needed }) =>
          needers.includes(subject) && needed.some(({ type, name }) => type === sought.type && name === sought.name),
      ),
  );
}

/** Tideway keeps each window open with a gate, so what it does is in the gates alone. */
function enforcedGraphOf(root: Stack, { graph, network }: PhaseAnalysis): Graph {
  return treeOrderOf(root) ? { events: graph.events, goal: graph.goal, gates: network.gates, windows: [] } : graph;
}

function urgencyOf({ kind, code, change }: Finding): number {
  const losesData = code === 'data-loss' && isFault({ kind });
  return severityOf(kind) + (losesData ? 2 : 0) - 10 * ['new', 'unchanged', 'fixed'].indexOf(change ?? 'new');
}

/** A finding, and the symptoms from which its help is worked out. */
interface FindingWithCause {
  readonly finding: Finding;
  readonly cause?: SymptomGroup;
}

/** Shows a cause of both install and update once, unless the two differ in whether they are new, fail or are accepted. */
function joinPhases(found: readonly FindingWithCause[]): FindingWithCause[] {
  const all = found.map(({ finding }) => finding);
  const repeats = new Map<Finding, Finding[]>();
  const own = found.filter(({ finding }) => {
    const install = installFindingOf(finding, all);
    if (!install) return true;
    if (isFault(install) && !isFault(finding)) return false;
    const isAlike = (['change', 'level', 'accepted'] as const).every((field) => install[field] === finding[field]);
    if (isAlike) pushTo(repeats, install, finding);
    return !isAlike;
  });
  return own.map(({ finding, cause }) => ({ finding: withUpdate(finding, repeats.get(finding) ?? []), cause }));
}

/** A mistake stops an install and an update alike. One that is only advice is given for the first that is checked. */
function findingsOfMistakes(
  checker: Checker,
  phases: readonly Phase[],
  mistakes: readonly Mistake[] = [],
): FindingWithCause[] {
  const { root, options } = checker;
  return phases
    .filter((phase) => phase !== 'teardown')
    .flatMap((phase, index) => {
      const context = { root, phase, graph: checker.analysisOf(phase).graph, isReview: options.before !== undefined };
      return mistakeFindings(mistakes, context).flatMap((finding) =>
        index === 0 || isFault(finding) ? { finding } : [],
      );
    });
}

/** Returns the findings of one phase. A cause that shows under both variants of the settings is reported once. */
function collectFindings(checker: Checker, phase: Phase): FindingWithCause[] {
  const { root } = checker;
  const runs = checker.resultsOf(phase);
  const deployerOf = ([{ needer }]: SymptomGroup): DeployerName =>
    deployerOfStack(root, stacksByObject(root).get(needer) ?? root).name;
  const found = runs.flatMap(({ symptoms, applicationHealth }, index) => {
    const other = new Set(runs[1 - index]?.symptoms.map(({ kind, signature }) => `${kind} ${signature}`));
    return groupSymptoms(symptoms).flatMap((cause): FindingWithCause[] => {
      const finding = findingOf(cause, deployerOf(cause));
      if (!cause.some(({ kind, signature }) => other.has(`${kind} ${signature}`))) {
        return [{ finding: { ...finding, applicationHealth }, cause }];
      }
      return index === 0 ? [{ finding, cause }] : [];
    });
  });
  const { graph } = checker.analysisOf(phase);
  const cliques = phase === 'install' ? cliqueFindings(root, graph) : [];
  const immutable = phase === 'update' ? refusedChangeFindings(checker.analysisOf(phase)) : [];
  return [...found, ...[...cliques, ...immutable].map((finding) => ({ finding }))];
}

/** Marks findings as new or unchanged, and adds those that are fixed. */
function compareFindings(
  found: readonly FindingWithCause[],
  earlier: Checker,
  phases: readonly Phase[],
): FindingWithCause[] {
  const former = earlier.phases.flatMap((phase) => collectFindings(earlier, phase)).map(({ finding }) => finding);
  const current = found.map(({ finding }) => finding);
  // A fault of the update is old if applying the earlier revision over itself had it too.
  const hasUpdateFault = current.some((finding) => finding.phase === 'update' && isFault(finding));
  const again = hasUpdateFault ? collectFindings(earlier, 'update').map(({ finding }) => finding) : [];
  const wasFault = knownFaultTest(knownFaultsOf([...former, ...again]));
  const [before, now, faultsNow] = [signaturesIn(former), signaturesIn(current), signaturesIn(current.filter(isFault))];
  const isFixed = (finding: Finding): boolean =>
    !finding.signatures.some((one) => (isFault(finding) ? faultsNow : now).has(one));

  return [
    ...found.map(({ finding, cause }): FindingWithCause => {
      const isOld = isFault(finding)
        ? wasFault(finding)
        : finding.signatures.every((one) => before.has(one.replace(/^update/, 'install')));
      return { finding: { ...finding, change: isOld ? 'unchanged' : 'new' }, cause };
    }),
    ...former
      .filter((finding) => phases.includes(finding.phase) && isFixed(finding))
      .map((finding): FindingWithCause => ({ finding: { ...finding, change: 'fixed' } })),
  ];
}
