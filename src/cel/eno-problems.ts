import { parseGoDuration } from '../model/duration.ts';
import * as eno from '../model/eno/annotations.ts';
import { isPatch, operationsOf } from '../model/eno/patch.ts';
import { textAt, valueAt, type Json, type Path } from '../model/json.ts';
import { annotationPlace, originOf, type Manifest } from '../model/object.ts';
import { problemAt, type Problem } from '../model/problem.ts';
import { didYouMean } from '../model/spelling.ts';
import { readOverrides } from './overrides.ts';
const STRATEGIES = ['orphan', 'foreground', 'background'];
const SWITCHES = [eno.DISABLE_UPDATES, eno.DISABLE_RECONCILIATION, eno.REPLACE, eno.USE_DEFAULT_INTERVAL];
const NAMES = [
  ...[...eno.INHERITED, eno.OVERRIDES, eno.FAIL_OPEN].map((key) => key.slice(eno.ENO_PREFIX.length)),
  ...['readiness', 'readiness-group', 'deletion-group'],
];
/** These belong on Compositions and their inputs, which an output may well be. */
const ELSEWHERE = /^(readiness-.*|revision|owner|input-key|cleanup)$/;
const OPERANDS = new Map(
  Object.entries({ add: 'value', replace: 'value', test: 'value', copy: 'from', move: 'from', remove: 'path' }),
);
const POINTER = /^(\/([^/~]|~[01])*)+$/;

/** Validates a Patch, and the Eno annotations that say how an object is written. */
export function enoProblems(object: Manifest): Problem[] {
  const problems = isPatch(object) ? patchProblems(object) : [];
  for (const key in object.annotations) {
    for (const fault of enoAnnotationErrors(key, object.annotations[key]!)) {
      problems.push(problemAt(originOf(annotationPlace(object, key)), `${key}: ${fault}`));
    }
  }
  return problems;
}

export function enoAnnotationErrors(key: string, value: string): string[] {
  if (!key.startsWith(eno.ENO_PREFIX)) return [];
  const unless = (isGood: boolean, advice: string): string[] => (isGood ? [] : [`unknown value "${value}"${advice}`]);
  const name = key.slice(eno.ENO_PREFIX.length);
  if (SWITCHES.includes(key)) return unless(value === 'true' || value === 'false', '; write true or false');
  switch (key) {
    case eno.OVERRIDES:
      return readOverrides(value).faults;
    case eno.FAIL_OPEN:
      return unless([...eno.TRUE_WORDS, ...eno.FALSE_WORDS].includes(value), '; write true or false');
    case eno.RECONCILE_INTERVAL:
      return unless(parseGoDuration(value) !== undefined, '; write a duration such as 30s or 5m');
    case eno.DELETION_STRATEGY:
      return unless(STRATEGIES.includes(value.toLowerCase()), `; write ${STRATEGIES.join(', ')}`);
    default: {
      const guess = NAMES.includes(name) || ELSEWHERE.test(name) ? '' : didYouMean(name, NAMES);
      return guess ? [`unknown annotation${guess}`] : [];
    }
  }
}

function patchProblems(object: Manifest): Problem[] {
  const at = (path: Path, message: string): Problem =>
    problemAt(originOf({ object, path: ['patch', ...path] }), `Patch ${object.name}: ${message}`);
  const missing = ['apiVersion', 'kind'].filter((field) => !textAt(object.body, 'patch', field));
  const isList = Array.isArray(valueAt(object.body, 'patch', 'ops') ?? []);
  return [
    ...missing.map((field) => at([field], `patch.${field} must name the ${field} of its target`)),
    ...(isList ? [] : [at(['ops'], 'patch.ops must be a list of RFC 6902 operations')]),
    ...operationsOf(object).flatMap((operation, index) => {
      const fault = operationFault(operation);
      return fault ? at(['ops', index], `operation ${index + 1} ${fault}`) : [];
    }),
  ];
}

function operationFault(operation: Json): string | undefined {
  const operand = OPERANDS.get(textAt(operation, 'op') ?? '');
  if (!operand) return `needs an "op" among ${[...OPERANDS.keys()].join(', ')}`;
  const pointers = operand === 'from' ? ['path', 'from'] : ['path'];
  const bad = pointers.find((field) => !POINTER.test(textAt(operation, field) ?? ''));
  if (bad) return `needs a "${bad}" such as /spec/replicas`;
  return valueAt(operation, operand) === undefined ? `needs a "${operand}"` : undefined;
}
