import type { Phase } from '../../model/graph.ts';
import type { DeployerName } from '../../model/stack.ts';
import { stacksByObject } from '../fixes/situation.ts';
import type { Examination } from '../phases/checker.ts';
import { causesOf, type Cause } from '../phases/symptoms.ts';
import { cliqueFindings } from './cliques.ts';
import { findingOf } from './describe.ts';
import type { Finding } from './finding.ts';
import { immutableFindings } from './immutable-fields.ts';

/** A finding, and the symptoms from which its help is worked out. */
export interface Found {
  readonly finding: Finding;
  readonly cause?: Cause;
}

/** Where Argo CD's setup is unknown, a cause that shows in both setups is found once, and depends on neither. */
export function foundIn(examination: Examination, phase: Phase): Found[] {
  const { root, premises } = examination;
  const runs = examination.runsOf(phase);
  const deployerOf = ([{ needer }]: Cause): DeployerName =>
    root.deployer === 'tideway' ? root.deployer : (stacksByObject(root).get(needer) ?? root).deployer;
  const found = runs.flatMap(({ symptoms, applicationHealth }, index) => {
    const other = new Set(runs[1 - index]?.symptoms.map(({ kind, signature }) => `${kind} ${signature}`));
    return causesOf(symptoms).flatMap((cause): Found[] => {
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
