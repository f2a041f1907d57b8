import { compile, compileErrorOf, type Expression } from '../cel/expression.ts';
import { listAt, textAt, valueAt, type Json } from '../model/json.ts';
import { annotationPlace, originOf, type KubeObject } from '../model/object.ts';
import { problemAt, type Problem } from '../model/problem.ts';
import type { StatusSupport } from './custom-resources.ts';

export const READY_WHEN = 'tideway.dev/ready-when';
export const FAILED_WHEN = 'tideway.dev/failed-when';
const ENO_CHECK = /^eno\.azure\.io\/readiness(-(?!group$).*)?$/;

/** Eno's readiness checks may refer to `composition`, which is always blank here. */
const VARIABLES = ['self', 'composition'];

/** How one object's readiness is judged. Expressions replace the rule of its kind. */
export interface ReadinessPolicy {
  readonly readyWhen: readonly Expression[];
  readonly failedWhen: readonly Expression[];
  readonly statusSupport: StatusSupport;
  /** A pod that is a hook has to finish, and not merely to run. */
  readonly mustFinish?: boolean;
}

export const DEFAULT_POLICY: ReadinessPolicy = { readyWhen: [], failedWhen: [], statusSupport: 'none' };

function checksOf({ annotations }: KubeObject): string[] {
  return Object.keys(annotations).filter((key) => key === READY_WHEN || ENO_CHECK.test(key));
}

export function expressionProblems(object: KubeObject): Problem[] {
  return [...checksOf(object), FAILED_WHEN].flatMap((key) => {
    const fault = key in object.annotations && compileErrorOf(object.annotations[key]!, VARIABLES);
    return fault ? problemAt(originOf(annotationPlace(object, key)), `${key}: ${fault}`) : [];
  });
}

/** Compiles an object's readiness expressions. Annotations take precedence over rules, and the last rule wins. */
export function expressionsOf(
  object: KubeObject,
  rules: readonly { readyWhen?: string; failedWhen?: string }[],
): Pick<ReadinessPolicy, 'readyWhen' | 'failedWhen'> {
  const stated = checksOf(object).map((key) => object.annotations[key]!);
  const ruled = (field: 'readyWhen' | 'failedWhen'): string | undefined =>
    rules.findLast((rule) => rule[field])?.[field];
  const compiled = (sources: (string | undefined)[]): Expression[] =>
    sources.flatMap((source) => (source === undefined ? [] : compile(source, VARIABLES)));
  return {
    readyWhen: compiled(stated.length > 0 ? stated : [ruled('readyWhen')]),
    failedWhen: compiled([object.annotations[FAILED_WHEN] ?? (stated.length > 0 ? undefined : ruled('failedWhen'))]),
  };
}

/** Reads from a CRD whether the objects of one of its versions get a status. */
export function statusSupportOf(crd: Json, versionName: string): StatusSupport {
  const version = listAt(crd, 'spec', 'versions').find((entry) => textAt(entry, 'name') === versionName);
  const columns = listAt(version, 'additionalPrinterColumns').map((column) => textAt(column, 'jsonPath') ?? '');
  if (columns.some((path) => /conditions\[\?\(@\.type ?== ?["'](Ready|Available)["']\)\]/.test(path)))
    return 'expected';
  return valueAt(version, 'subresources', 'status') === undefined ? 'none' : 'possible';
}
