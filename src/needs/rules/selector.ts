import { compile } from '../../cel/expression.ts';
import { hasLabels } from '../../kube/label-selector.ts';
import { isGlob, matchesGlob } from '../../model/glob.ts';
import { textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { chartValuesOf } from './chart-values.ts';
import { installedBy } from './installers.ts';
import type { Rule, Selector } from './rule.ts';

export const MATCH_VARIABLES = ['self'];
export const WHERE_VARIABLES = ['self', 'namespaceObject'];
export const NEEDS_VARIABLES = [...WHERE_VARIABLES, 'other'];

export function matchesAny(globs: string | readonly string[] | undefined, text: string): boolean {
  if (globs === undefined) return true;
  return typeof globs === 'string' ? matchesGlob(globs, text) : globs.some((glob) => matchesGlob(glob, text));
}

export function selectsType(selector: Selector, type: { group: string; kind: string }): boolean {
  return matchesAny(selector.kind, type.kind) && matchesAny(selector.group, type.group);
}

/**
 * With a `subject`, `where` sees it as `self` and the candidate as `other`. `home` is the Namespace of `self`. An
 * expression that fails is false.
 */
export function selects(selector: Selector, candidate: KubeObject, subject?: KubeObject, home?: KubeObject): boolean {
  const { name, namespace, labels, installs, where } = selector;
  if (!selectsType(selector, candidate) || !matchesAny(name, candidate.name)) return false;
  if (!matchesAny(namespace, candidate.namespace) || (labels && !hasLabels(candidate.labels, labels))) return false;
  if (installs !== undefined && !installedBy(candidate).some((chart) => matchesAny(installs, chart))) return false;
  if (selector.values && !hasValues(selector, candidate)) return false;
  if (where === undefined) return true;
  const bindings = { self: withIdentity(subject ?? candidate), namespaceObject: home?.body ?? null };
  const result = subject
    ? compile(where, NEEDS_VARIABLES).evaluate({ ...bindings, other: withIdentity(candidate) })
    : compile(where, WHERE_VARIABLES).evaluate(bindings);
  return 'value' in result && result.value === true;
}

function hasValues({ installs, values = {} }: Selector, installer: KubeObject): boolean {
  const given = chartValuesOf(installer, (chart) => matchesAny(installs, chart));
  return (
    !!given &&
    Object.entries(values).every(([path, wanted]) => [wanted].flat().some((one) => one === (given.at(path) ?? null)))
  );
}

/** Lists the paths that a selector took to be unset, although values outside the manifest may set them. */
export function unseenValues({ installs, values }: Selector, installer: KubeObject): string[] {
  const given = values && chartValuesOf(installer, (chart) => matchesAny(installs, chart));
  return given?.hasMore ? Object.keys(values!).filter((path) => given.at(path) === undefined) : [];
}

/** Evaluates an expression to a list, which is empty if the expression fails. */
export function valuesFrom(expression: string, object: KubeObject): unknown[] {
  const result = compile(expression, MATCH_VARIABLES).evaluate({ self: withIdentity(object) });
  return 'value' in result ? [result.value].flat() : [];
}

export function namesFrom(expression: string, object: KubeObject): string[] {
  return valuesFrom(expression, object).filter((value): value is string => typeof value === 'string' && value !== '');
}

/** The API groups, as globs, whose kinds a rule says that an object installs. */
export function groupsProvidedBy(provider: KubeObject, { provides }: Rule): string[] {
  return [...(provides?.groups ?? []), ...(provides?.groupsFrom ? namesFrom(provides.groupsFrom, provider) : [])];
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
