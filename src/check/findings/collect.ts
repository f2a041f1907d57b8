import { deployerOfStack } from '../../deployers/index.ts';
import type { Phase } from '../../model/graph.ts';
import { stacksByObject, type DeployerName } from '../../model/stack.ts';
import type { Checker } from '../phases/checker.ts';
import { groupSymptoms, isFault, type SymptomGroup } from '../phases/symptoms.ts';
import { knownFaultsOf, knownFaultTest } from './accepted.ts';
import { cliqueFindings } from './cliques.ts';
import { findingOf } from './describe.ts';
import type { Finding } from './finding.ts';
import { immutableFindings } from './immutable-fields.ts';

/** A finding, and the symptoms from which its help is worked out. */
export interface FindingWithCause {
  readonly finding: Finding;
  readonly cause?: SymptomGroup;
}

/** Returns the findings of one phase. A cause that shows under both variants of the settings is reported once. */
export function collectFindings(checker: Checker, phase: Phase): FindingWithCause[] {
  const { root, options: premises } = checker;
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
  if (phase === 'install') found.push(...cliqueFindings(root, runs[0]!.analysis.graph).map((finding) => ({ finding })));
  if (phase !== 'update' || !premises.before) return found;
  return [
    ...found,
    ...immutableFindings(premises.before, root, runs[0]!.analysis.graph).map((finding) => ({ finding })),
  ];
}

/** Marks findings as new or unchanged, and adds those that are fixed. */
export function compareFindings(
  found: readonly FindingWithCause[],
  earlier: Checker,
  phases: readonly Phase[],
): FindingWithCause[] {
  const former = earlier.phases.flatMap((phase) => collectFindings(earlier, phase)).map(({ finding }) => finding);
  const current = found.map(({ finding }) => finding);
  const wasFault = knownFaultTest(knownFaultsOf(former));
  const [before, now, faultsNow] = [signaturesIn(former), signaturesIn(current), signaturesIn(current.filter(isFault))];
  // An update applies what an install does, so it can meet the same cause again.
  const repeatsInstall = ({ phase, signatures }: Finding): boolean =>
    phase === 'update' && signatures.every((one) => faultsNow.has(one.replace(phase, 'install')));
  const isFixed = (finding: Finding): boolean =>
    !finding.signatures.some((one) => (isFault(finding) ? faultsNow : now).has(one));

  return [
    ...found
      .filter(({ finding }) => !repeatsInstall(finding))
      .map(({ finding, cause }): FindingWithCause => {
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

function signaturesIn(findings: readonly Finding[]): Set<string> {
  return new Set(findings.flatMap(({ signatures }) => signatures));
}
