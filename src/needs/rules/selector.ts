import { compile } from '../../cel/expression.ts';
import { hasLabels } from '../../kube/label-selector.ts';
import { isGlob, matchesGlob } from '../../model/glob.ts';
import { textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { installedBy } from './installers.ts';
import type { Rule, Selector } from './rule.ts';

export const MATCH_VARIABLES = ['self'];
export const NEEDS_VARIABLES = ['self', 'other'];

export function matchesAny(globs: string | readonly string[] | undefined, text: string): boolean {
  if (globs === undefined) return true;
  return typeof globs === 'string' ? matchesGlob(globs, text) : globs.some((glob) => matchesGlob(glob, text));
}

export function selectsType(selector: Selector, type: { group: string; kind: string }): boolean {
  return matchesAny(selector.kind, type.kind) && matchesAny(selector.group, type.group);
}

/** With a `subject`, `where` sees it as `self` and the candidate as `other`. An expression that fails is false. */
export function selects(selector: Selector, candidate: KubeObject, subject?: KubeObject): boolean {
  const { name, namespace, labels, installs, where } = selector;
  if (!selectsType(selector, candidate) || !matchesAny(name, candidate.name)) return false;
  if (!matchesAny(namespace, candidate.namespace) || (labels && !hasLabels(candidate.labels, labels))) return false;
  if (installs !== undefined && !installedBy(candidate).some((chart) => matchesAny(installs, chart))) return false;
  if (where === undefined) return true;
  const result = subject
    ? compile(where, NEEDS_VARIABLES).evaluate({ self: withIdentity(subject), other: withIdentity(candidate) })
    : compile(where, MATCH_VARIABLES).evaluate({ self: withIdentity(candidate) });
  return 'value' in result && result.value === true;
}

/** Evaluates an expression to a list of names, which is empty if the expression fails. */
export function namesFrom(expression: string, object: KubeObject): string[] {
  const result = compile(expression, MATCH_VARIABLES).evaluate({ self: withIdentity(object) });
  const values: unknown[] = 'value' in result ? [result.value].flat() : [];
  return values.filter((value): value is string => typeof value === 'string' && value !== '');
}

/** Returns the manifest with its namespace filled in, as the cluster would store it. */
function withIdentity({ body, namespace, name }: KubeObject): KubeObject['body'] {
  if (namespace === '' || textAt(body, 'metadata', 'namespace') === namespace) return body;
  return { ...body, metadata: { ...(body.metadata as object), name, namespace } };
}

export function rulesAbout(object: KubeObject, rules: readonly Rule[]): Rule[] {
  return rules.filter((rule) => selects(rule.match, object));
}

/** Whether a selector's field names exactly one value. */
export function isExact(globs: string | readonly string[] | undefined): globs is string {
  return typeof globs === 'string' && !isGlob(globs);
}
