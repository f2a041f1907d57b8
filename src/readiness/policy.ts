import { compile, compileErrorOf, type Expression } from '../cel/expression.ts';
import type { Json } from '../model/json.ts';
import { annotationPlace, originOf, type KubeObject } from '../model/object.ts';
import { problemAt, type Problem } from '../model/problem.ts';
import type { CrdHints } from './crd-hints.ts';
import { compileHealthCheck, type HealthCheck } from './flux-health-checks.ts';

export const READY_WHEN = 'tideway.dev/ready-when';
export const FAILED_WHEN = 'tideway.dev/failed-when';
const ENO_CHECK = /^eno\.azure\.io\/readiness(-(?!group$).*)?$/;

/** Eno's readiness checks may refer to `composition`, which is always blank here. */
const VARIABLES = ['self', 'composition'];

export interface Check extends Expression {
  /** The name of the shipped rule that states it. Users did not write its CEL, and are not shown it. */
  readonly shippedRule?: string;
}

/** Expressions replace the rule of the object's kind. */
export interface ReadinessExpressions {
  readonly readyWhen: readonly Check[];
  readonly failedWhen: readonly Check[];
  readonly healthCheck?: HealthCheck;
}

/** How one object's readiness is judged. */
export interface ReadinessPolicy extends ReadinessExpressions {
  readonly crd: CrdHints;
  /** A pod that is a hook has to finish, and not merely to run. */
  readonly mustFinish?: boolean;
}

export const DEFAULT_POLICY: ReadinessPolicy = { readyWhen: [], failedWhen: [], crd: { status: 'none' } };

interface ReadinessRule {
  readonly name: string;
  readonly source?: string;
  readonly readyWhen?: string;
  readonly failedWhen?: string;
}

function checksOf({ annotations }: KubeObject): string[] {
  return Object.keys(annotations).filter((key) => key === READY_WHEN || ENO_CHECK.test(key));
}

export function expressionProblems(object: KubeObject): Problem[] {
  return [...checksOf(object), FAILED_WHEN].flatMap((key) => {
    const fault = key in object.annotations && compileErrorOf(object.annotations[key]!, VARIABLES);
    return fault ? problemAt(originOf(annotationPlace(object, key)), `${key}: ${fault}`) : [];
  });
}

/** Compiles an object's expressions. Annotations come first, then Flux's `healthCheckExprs`, then the last rule. */
export function expressionsOf(
  object: KubeObject,
  rules: readonly ReadinessRule[],
  fluxEntry?: Json,
): ReadinessExpressions {
  const annotated = (keys: string[]): Check[] =>
    keys.flatMap((key) => (key in object.annotations ? compile(object.annotations[key]!, VARIABLES) : []));
  const ruled = (field: 'readyWhen' | 'failedWhen'): Check[] => {
    const rule = rules.findLast((each) => each[field]);
    const shippedRule = rule?.source === 'shipped' ? rule.name : undefined;
    return rule ? [{ ...compile(rule[field]!, VARIABLES), shippedRule }] : [];
  };
  const [readyWhen, failedWhen] = [annotated(checksOf(object)), annotated([FAILED_WHEN])];
  if (readyWhen.length > 0) return { readyWhen, failedWhen };
  if (fluxEntry) return { readyWhen, failedWhen, healthCheck: compileHealthCheck(fluxEntry) };
  return { readyWhen: ruled('readyWhen'), failedWhen: failedWhen.length > 0 ? failedWhen : ruled('failedWhen') };
}
