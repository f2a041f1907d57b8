import { cliqueOrderProblems, fieldProblems } from '../cliques/model/validate.ts';
import { hookTypesOf } from '../deployers/argocd/annotations.ts';
import { ignoreProblems } from '../deployers/argocd/ignore-differences.ts';
import { ruleForAnnotation } from '../deployers/contract/annotation-rule.ts';
import type { Deployer, Operation } from '../deployers/contract/deployer.ts';
import { DEPLOYERS, treeOrderOf } from '../deployers/index.ts';
import { TIDEWAY_ANNOTATIONS } from '../deployers/tideway/annotations.ts';
import { isHook, isWritten, stagesOf } from '../deployers/tideway/hook-annotations.ts';
import { groupBy } from '../model/collections.ts';
import { toJsonText } from '../model/json.ts';
import type { Note } from '../model/need.ts';
import { annotationPlace, fullNameOf, originOf, type KubeObject, type Origin } from '../model/object.ts';
import { problemAt, type Problem } from '../model/problem.ts';
import { allStacks, objectsIn, type Stack } from '../model/stack.ts';
import { runsAsHook } from '../model/workload.ts';
import { healthCheckProblems } from '../readiness/flux-health-checks.ts';
import { entriesOfStack } from './entries-of-stack.ts';
import type { Entry } from './entry.ts';

interface ValidationResult {
  /** The deployer would refuse the input for these. */
  readonly problems: Problem[];
  /** The deployer would pass over these in silence. */
  readonly warnings: Note[];
}

/** Returns what `plan` and `apply` refuse in the manifests themselves. It needs no cluster. */
export function entryProblems(entries: readonly Entry[]): Problem[] {
  const written = entries.map(({ object }) => object).filter(isWritten);
  return [...revisionProblems(entries), ...written.flatMap(cliqueOrderProblems)];
}

/** Validates a tree for `check`, each stack as its deployer would. The order of cliques is left to the findings. */
export function validateTree(root: Stack): ValidationResult {
  if (treeOrderOf(root)) return { problems: revisionProblems(entriesOfStack(root, false)), warnings: [] };
  const result: ValidationResult = { problems: [], warnings: [] };
  const isDeclared = keyTest(() => objectsIn([root]));
  for (const stack of allStacks([root])) {
    const deployer = DEPLOYERS[stack.deployer];
    const { refusesDuplicates } = deployer.validation;
    const seen = new Map<string, KubeObject>();
    for (const object of stack.objects) {
      validateObject(object, deployer, isDeclared, result);
      // A hook often shares its name with an ordinary object, or with a hook of another stage.
      if (hookTypesOf(object) || object.name === '') continue;
      const first = seen.get(object.key)?.origin;
      if (!first) {
        seen.set(object.key, object);
        continue;
      }
      const outcome = refusesDuplicates ? 'refuses that' : 'keeps one of them at most';
      const message = `${fullNameOf(object)} is declared at ${first.file}:${first.line} too, and ${deployer.title} ${outcome}`;
      report(result, refusesDuplicates, { code: 'declared-twice', message, object, origin: object.origin });
    }
  }
  return result;
}

function revisionProblems(entries: readonly Entry[]): Problem[] {
  const isDeclared = keyTest(() => entries.map(({ object }) => object).filter(isWritten));
  const result: ValidationResult = { problems: [], warnings: [] };
  for (const { object } of entries) validateObject(object, DEPLOYERS.tideway, isDeclared, result);
  return [
    ...result.problems,
    ...entries.flatMap(({ object, opens }) =>
      opens ? [...ignoreProblems(object), ...healthCheckProblems(object)] : [],
    ),
    ...identityProblems(entries),
  ];
}

/** Finds the objects whose name is invalid or taken. */
export function identityProblems(entries: readonly Entry[]): Problem[] {
  const written = entries.filter(({ object }) => isWritten(object));
  return [...written.flatMap(({ object }) => nameProblems(object)), ...duplicateProblems(written)];
}

function validateObject(
  object: KubeObject,
  { validation }: Deployer,
  isDeclared: (key: string) => boolean,
  result: ValidationResult,
): void {
  for (const key in object.annotations) {
    const own = ruleForAnnotation(TIDEWAY_ANNOTATIONS, key);
    const rule = own ?? ruleForAnnotation(validation.annotations, key);
    for (const fault of rule?.faults?.(object, key, isDeclared) ?? []) {
      const origin = originOf(annotationPlace(object, key));
      const note = { code: 'unreadable-annotation', message: `${key}: ${fault}`, object, origin };
      report(result, own !== undefined || validation.refusesBadAnnotations, note);
    }
  }
  result.problems.push(...(validation.problems?.(object) ?? []), ...fieldProblems(object));
}

function report({ problems, warnings }: ValidationResult, isRefused: boolean, note: Note & { origin: Origin }): void {
  if (isRefused) problems.push(problemAt(note.origin, note.message));
  else warnings.push(note);
}

/** Builds the set of keys on first use, since few inputs have an annotation that asks. */
function keyTest(objects: () => readonly KubeObject[]): (key: string) => boolean {
  let keys: Set<string> | undefined;
  return (key) => (keys ??= new Set(objects().map((object) => object.key))).has(key);
}

/** The API server would refuse a bad name only in mid-run. Other groups, such as RBAC, allow more characters. */
function nameProblems(object: KubeObject): Problem[] {
  if (!['', 'apps', 'batch'].includes(object.group) || /^[a-z0-9][a-z0-9.-]{0,252}$/.test(object.name)) return [];
  const at = originOf({ object, path: ['metadata', 'name'] });
  return [problemAt(at, `the name of a ${object.kind} may have only lower-case letters, digits, dashes and dots`)];
}

const OPERATIONS: readonly Operation[] = ['install', 'upgrade', 'rollback', 'delete'];

function duplicateProblems(written: readonly Entry[]): Problem[] {
  return [...groupBy(written, ({ object }) => object.key).values()].flatMap((twins) =>
    twins.flatMap((entry, index) => {
      const rivals = twins.slice(0, index).filter(({ parent }, place) => place === 0 || parent === entry.parent);
      const rival = rivals.find((earlier) => !canCoexist(earlier, entry))?.object.origin;
      const { object } = entry;
      return rival
        ? problemAt(object.origin, `${fullNameOf(object)} is already declared at ${rival.file}:${rival.line}`)
        : [];
    }),
  );
}

/**
 * Hooks of different stages may share a name, and child stacks may share an identical object. A hook that runs
 * first may have the name of an ordinary object, which then takes its place.
 */
function canCoexist(a: Entry, b: Entry): boolean {
  const areHooks = isHook(a.object) && isHook(b.object);
  if (a.parent !== b.parent) return areHooks || toJsonText(a.object.body) === toJsonText(b.object.body);
  const [hook, other] = isHook(a.object) ? [a.object, b.object] : [b.object, a.object];
  if (isHook(hook) && !isHook(other))
    return !runsAsHook(hook) && OPERATIONS.every((operation) => stagesOf(hook, operation).every((at) => at === 'pre'));
  const meetIn = (operation: Operation): boolean =>
    stagesOf(a.object, operation).some((stage) => stagesOf(b.object, operation).includes(stage));
  return areHooks && !OPERATIONS.some(meetIn);
}
