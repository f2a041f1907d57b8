import { enoProblems } from '../cel/eno-problems.ts';
import { fieldProblems } from '../cliques/model/validate.ts';
import { hookTypesOf } from '../deployers/argocd/annotations.ts';
import { DEPLOYER_TITLES } from '../deployers/contract/deployer.ts';
import { markProblems, ownMarkProblems } from '../deployers/tideway/annotations.ts';
import type { Note } from '../model/need.ts';
import { fullNameOf, type KubeObject } from '../model/object.ts';
import { problemAt, type Problem } from '../model/problem.ts';
import { allStacks, type DeployerName, type Stack } from '../model/stack.ts';
import { expressionProblems } from '../readiness/policy.ts';
import { duplicateProblems } from '../revision/duplicates.ts';

/** The prefixes of the annotations that each tool reads. */
const MARKS: Partial<Record<DeployerName, RegExp>> = {
  argocd: /^(argocd\.argoproj\.io|helm\.sh)\//,
  helm: /^helm\.sh\//,
  kapp: /^kapp\.k14s\.io\//,
  eno: /^eno\.azure\.io\//,
};
/** These refuse the whole input for a mark that they cannot read. */
const STRICT_WITH_MARKS: readonly DeployerName[] = ['tideway', 'kapp', 'eno'];
/** These refuse two manifests of one object. The others let one of them win. */
const STRICT_WITH_TWINS: readonly DeployerName[] = ['kapp'];

/** What is amiss in the manifests themselves: an error where the deployer would refuse it, and else a warning. */
export function inputFaults(root: Stack): { problems: Problem[]; warnings: Note[] } {
  const stacks = allStacks([root]);
  let keys: Set<string> | undefined;
  const isDeclared = (key: string): boolean =>
    (keys ??= new Set(stacks.flatMap(({ objects }) => objects.map((object) => object.key)))).has(key);
  const problems: Problem[] = [];
  const warnings: Note[] = [];
  const report = (isFatal: boolean, code: string, object: KubeObject, problem: Problem): void => {
    const origin = { file: problem.file!, line: problem.line! };
    if (isFatal) problems.push(problem);
    else warnings.push({ code, message: problem.message, object, origin });
  };

  for (const stack of stacks) {
    const deployer = root.deployer === 'tideway' ? root.deployer : stack.deployer;
    const seen = new Map<string, KubeObject>();
    for (const object of stack.objects) {
      problems.push(...fieldProblems(object));
      if (deployer !== 'tideway') problems.push(...ownMarkProblems(object));
      if (deployer === 'tideway' || deployer === 'eno')
        problems.push(...enoProblems(object), ...expressionProblems(object));
      const marks = deployer === 'tideway' ? /^/ : MARKS[deployer];
      for (const problem of marks ? markProblems(object, isDeclared) : []) {
        if (marks!.test(problem.message))
          report(STRICT_WITH_MARKS.includes(deployer), 'unreadable-annotation', object, problem);
      }
      // A hook often shares its name with an ordinary object, or with a hook of another stage.
      if (deployer === 'tideway' || hookTypesOf(object) || object.name === '') continue;
      const twin = seen.get(object.key);
      if (!twin) seen.set(object.key, object);
      else report(STRICT_WITH_TWINS.includes(deployer), 'declared-twice', object, twinProblem(object, twin, deployer));
    }
  }
  if (root.deployer === 'tideway') {
    problems.push(
      ...duplicateProblems(stacks.flatMap(({ objects }, parent) => objects.map((object) => ({ object, parent })))),
    );
  }
  return { problems, warnings };
}

function twinProblem(object: KubeObject, { origin }: KubeObject, deployer: DeployerName): Problem {
  const outcome = STRICT_WITH_TWINS.includes(deployer) ? 'refuses that' : 'keeps one of them at most';
  const message = `${fullNameOf(object)} is declared at ${origin.file}:${origin.line} too, and ${DEPLOYER_TITLES[deployer]} ${outcome}`;
  return problemAt(object.origin, message);
}
