import { enoProblems } from '../../cel/eno-problems.ts';
import { ignoreProblems } from '../../deployers/argocd/ignore-differences.ts';
import { isWritten } from '../../deployers/own/bring-up.ts';
import { isHook, stagesOf, type Operation } from '../../deployers/own/hook-marks.ts';
import { markProblems } from '../../deployers/own/mark-problems.ts';
import { cliqueSetProblems } from '../../model/cliques/problems.ts';
import { groupBy } from '../../model/collections.ts';
import { fullNameOf, originOf, type KubeObject } from '../../model/object.ts';
import { problemAt, type Problem } from '../../model/problem.ts';
import { expressionProblems } from '../../readiness/policy.ts';
import { bodyDigestOf, type Entry } from '../revision.ts';

const OPERATIONS: readonly Operation[] = ['install', 'upgrade', 'rollback', 'delete'];

/** What is wrong with the declared objects themselves. It needs no cluster. */
export function entryProblems(entries: readonly Entry[]): Problem[] {
  const written = entries.filter(({ object }) => isWritten(object));
  const byKey = groupBy(written, ({ object }) => object.key);
  const isDeclared = (key: string): boolean => byKey.has(key);
  return [
    ...entries.flatMap(({ object }) => [
      ...markProblems(object, isDeclared),
      ...expressionProblems(object),
      ...enoProblems(object),
    ]),
    ...entries.flatMap(({ object, opens }) => (opens ? ignoreProblems(object) : [])),
    ...written.flatMap(({ object }) => [...nameProblems(object), ...cliqueSetProblems(object)]),
    ...[...byKey.values()].flatMap((twins) => (twins.length > 1 ? twinProblems(twins) : [])),
  ];
}

/** The server would refuse it only in mid-run. Other groups have freer names, as RBAC does. */
function nameProblems(object: KubeObject): Problem[] {
  if (!['', 'apps', 'batch'].includes(object.group) || /^[a-z0-9][a-z0-9.-]{0,252}$/.test(object.name)) return [];
  const at = originOf({ object, path: ['metadata', 'name'] });
  return [problemAt(at, `the name of a ${object.kind} may have only lower-case letters, digits, dashes and dots`)];
}

function twinProblems([first, ...others]: readonly Entry[]): Problem[] {
  const { file, line } = first!.object.origin;
  return others
    .filter((other) => !canCoexist(first!, other))
    .map(({ object }) => problemAt(object.origin, `${fullNameOf(object)} is already declared at ${file}:${line}`));
}

/** Hooks may take turns under one name, and child stacks may share an object on which they agree. */
function canCoexist(a: Entry, b: Entry): boolean {
  const areHooks = isHook(a.object) && isHook(b.object);
  if (a.parent !== b.parent) return areHooks || bodyDigestOf(a.object) === bodyDigestOf(b.object);
  const meetIn = (operation: Operation): boolean =>
    stagesOf(a.object, operation).some((stage) => stagesOf(b.object, operation).includes(stage));
  return areHooks && !OPERATIONS.some(meetIn);
}
