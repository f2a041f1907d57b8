import { counterpartOf } from '../../kube/field-path.ts';
import { parseJqPath, parsePointer, type FieldSelector } from '../../kube/field-selector.ts';
import { APPLICATION } from '../../kube/gitops-types.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { ownedPaths } from '../../kube/managed-fields.ts';
import { matchesGlob } from '../../model/glob.ts';
import {
  isRecord,
  listAt,
  recordAt,
  textAt,
  textsAt,
  toJsonText,
  valueAt,
  type Json,
  type JsonObject,
} from '../../model/json.ts';
import { originOf, type KubeObject } from '../../model/object.ts';
import { problemAt, type Problem } from '../../model/problem.ts';

const LISTS = [
  { field: 'jsonPointers', parse: parsePointer, advice: 'begin it with a slash' },
  { field: 'jqPathExpressions', parse: parseJqPath, advice: 'use fields, [], [N], | and select with ==, !=, and, or' },
];

/** The entries of an Application's `ignoreDifferences` that are about an object. */
export function ignoredBy(application: KubeObject | undefined, object: KubeObject): Json[] {
  return rulesOf(application).filter(
    (rule) =>
      matchesGlob(textAt(rule, 'group') ?? '', object.group) &&
      matchesGlob(textAt(rule, 'kind') ?? '', object.kind) &&
      (['name', 'namespace'] as const).every((field) => (textAt(rule, field) || object[field]) === object[field]),
  );
}

/** Reports paths that cannot be parsed. Skipping one would overwrite the field that it is meant to protect. */
export function ignoreProblems(application: KubeObject): Problem[] {
  return rulesOf(application).flatMap((rule, place) =>
    LISTS.flatMap(({ field, parse, advice }) =>
      textsAt(rule, field).flatMap((text, index) => {
        if (parse(text)) return [];
        const origin = originOf({ object: application, path: ['spec', 'ignoreDifferences', place, field, index] });
        return problemAt(origin, `this entry of ${field} cannot be read; ${advice}`);
      }),
    ),
  );
}

/** The body with the live object's values in the ignored fields. */
export function withIgnored(body: JsonObject, live: LiveObject, rules: readonly Json[]): JsonObject {
  const stated = rules.flatMap((rule) => LISTS.flatMap(({ field, parse }) => textsAt(rule, field).map(parse)));
  const managers = rules.flatMap((rule) => textsAt(rule, 'managedFieldsManagers'));
  const managed = (live.metadata.managedFields ?? [])
    .filter(({ manager }) => managers.includes(manager))
    .flatMap(ownedPaths);
  const paths = [...stated.filter((path) => path !== undefined), ...managed];
  return paths.reduce((result, path) => recordAt(overlaid(result, live, path, false)), body);
}

function rulesOf(application: KubeObject | undefined): readonly Json[] {
  return application?.type === APPLICATION ? listAt(application.body, 'spec', 'ignoreDifferences') : [];
}

/**
 * Copies live values at a path into the manifest. Undeclared fields are added only inside a list, which an apply may
 * replace.
 */
function overlaid(
  declared: Json | undefined,
  live: Json | undefined,
  [step, ...rest]: readonly FieldSelector[],
  inList: boolean,
): Json | undefined {
  if (declared === undefined && !inList) return undefined;
  if (step === undefined) return live ?? declared;
  if (typeof step !== 'string' && 'test' in step)
    return step.test(declared ?? live) ? overlaid(declared, live, rest, inList) : declared;
  const picks = (key: string | number): boolean => typeof step !== 'string' || step === String(key);
  if (Array.isArray(declared) && Array.isArray(live)) {
    const others = declared.map((item, at) => counterpartOf(item, at, live));
    const items = declared.map((item, at) => (picks(at) ? overlaid(item, others[at], rest, true)! : item));
    const present = new Set([...items, ...others].map(toJsonText));
    const isIgnoredWhole = (item: Json, at: number): boolean =>
      picks(at) && rest.every((next) => typeof next !== 'string' && 'test' in next && next.test(item));
    return [...items, ...live.filter((item, at) => isIgnoredWhole(item, at) && !present.has(toJsonText(item)))];
  }
  if (!isRecord(live) || !isRecord(declared)) return declared;
  const fields = Object.keys(live)
    .filter(picks)
    .map((key) => [key, overlaid(valueAt(declared, key), live[key], rest, inList)]);
  return { ...declared, ...(Object.fromEntries(fields.filter(([, value]) => value !== undefined)) as JsonObject) };
}
