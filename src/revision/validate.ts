import { enoProblems } from '../cel/eno-problems.ts';
import { cliqueSetProblems } from '../cliques/model/validate.ts';
import { ignoreProblems } from '../deployers/argocd/ignore-differences.ts';
import { markProblems } from '../deployers/tideway/annotations.ts';
import { isWritten } from '../deployers/tideway/apply-order.ts';
import { originOf, type KubeObject } from '../model/object.ts';
import { problemAt, type Problem } from '../model/problem.ts';
import { expressionProblems } from '../readiness/policy.ts';
import { duplicateProblems } from './duplicates.ts';
import type { Entry } from './entry.ts';

/** What is wrong with the declared objects themselves. It needs no cluster. */
export function entryProblems(entries: readonly Entry[]): Problem[] {
  const written = entries.filter(({ object }) => isWritten(object));
  const keys = new Set(written.map(({ object }) => object.key));
  const isDeclared = (key: string): boolean => keys.has(key);
  return [
    ...entries.flatMap(({ object }) => [
      ...markProblems(object, isDeclared),
      ...expressionProblems(object),
      ...enoProblems(object),
    ]),
    ...entries.flatMap(({ object, opens }) => (opens ? ignoreProblems(object) : [])),
    ...written.flatMap(({ object }) => [...nameProblems(object), ...cliqueSetProblems(object)]),
    ...duplicateProblems(entries),
  ];
}

/** The server would refuse it only in mid-run. Other groups have freer names, as RBAC does. */
function nameProblems(object: KubeObject): Problem[] {
  if (!['', 'apps', 'batch'].includes(object.group) || /^[a-z0-9][a-z0-9.-]{0,252}$/.test(object.name)) return [];
  const at = originOf({ object, path: ['metadata', 'name'] });
  return [problemAt(at, `the name of a ${object.kind} may have only lower-case letters, digits, dashes and dots`)];
}
