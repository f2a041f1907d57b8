import type { Phase } from '../../model/graph.ts';
import { knownFaultsOf, recogniser } from '../findings/accepted.ts';
import { foundIn, type Found } from '../findings/collect.ts';
import { isFault, type Finding } from '../findings/finding.ts';
import type { Examination } from '../phases/checker.ts';

/** Marks findings as new or unchanged, and adds those that are fixed. */
export function compared(found: readonly Found[], earlier: Examination, phases: readonly Phase[]): Found[] {
  const former = earlier.phases.flatMap((phase) => foundIn(earlier, phase)).map(({ finding }) => finding);
  const current = found.map(({ finding }) => finding);
  const wasFault = recogniser(knownFaultsOf(former));
  const [before, now, faultsNow] = [signaturesIn(former), signaturesIn(current), signaturesIn(current.filter(isFault))];
  // An update applies what an install does, so it can meet the same cause again.
  const repeatsInstall = ({ phase, signatures }: Finding): boolean =>
    phase === 'update' && signatures.every((one) => faultsNow.has(one.replace(phase, 'install')));
  const isFixed = (finding: Finding): boolean =>
    !finding.signatures.some((one) => (isFault(finding) ? faultsNow : now).has(one));

  return [
    ...found
      .filter(({ finding }) => !repeatsInstall(finding))
      .map(({ finding, cause }): Found => {
        const isOld = isFault(finding)
          ? wasFault(finding)
          : finding.signatures.every((one) => before.has(one.replace(/^update/, 'install')));
        return { finding: { ...finding, change: isOld ? 'unchanged' : 'new' }, cause };
      }),
    ...former
      .filter((finding) => phases.includes(finding.phase) && isFixed(finding))
      .map((finding): Found => ({ finding: { ...finding, change: 'fixed' } })),
  ];
}

function signaturesIn(findings: readonly Finding[]): Set<string> {
  return new Set(findings.flatMap(({ signatures }) => signatures));
}
