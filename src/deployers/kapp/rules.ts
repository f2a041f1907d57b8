import { CRD, typeDefinedBy } from '../../kube/crd.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { listAt, textAt, textsAt, valueAt, type Json } from '../../model/json.ts';
import { annotationPlace, type KubeObject, type Place } from '../../model/object.ts';
import type { AnnotationRule } from '../contract/annotation-rule.ts';

export const CHANGE_GROUP = 'kapp.k14s.io/change-group';
export const CHANGE_RULE = 'kapp.k14s.io/change-rule';
export const KAPP_CONFIG = 'Config.kapp.k14s.io';

export type Verb = 'upsert' | 'delete';

/** A parsed change rule, such as "upsert after upserting GROUP". */
export interface ChangeRule {
  readonly verb: Verb;
  readonly before: boolean;
  readonly groupVerb: Verb;
  readonly group: string;
  /** `ignoreIfCyclical` */
  readonly optional: boolean;
  readonly because: string;
  /** Absent for one of kapp's default rules. */
  readonly at?: Place;
}

export interface Ordering {
  readonly groups: readonly string[];
  readonly rules: readonly ChangeRule[];
}

const RULE = /^(upsert|delete) (before|after) (upserting|deleting) (\S+)$/;

function parseRule(text: string, details: Pick<ChangeRule, 'optional' | 'because' | 'at'>): ChangeRule[] {
  const [, verb, side, groupVerb, group] = RULE.exec(text) ?? [];
  if (group === undefined) return [];
  const target = { groupVerb: groupVerb === 'deleting' ? 'delete' : 'upsert', group } as const;
  return [{ verb: verb as Verb, before: side === 'before', ...target, ...details }];
}

function annotationsLike(object: KubeObject, name: string): [string, string][] {
  return Object.entries(object.annotations).filter(([key]) => key === name || key.startsWith(`${name}.`));
}

const RULE_SYNTAX = 'write "upsert|delete before|after upserting|deleting GROUP"';

export const KAPP_ANNOTATIONS: readonly AnnotationRule[] = [
  { key: /^kapp\.k14s\.io\/change-group(\.|$)/, affectsOrder: true },
  {
    key: /^kapp\.k14s\.io\/change-rule(\.|$)/,
    affectsOrder: true,
    faults: ({ annotations }, key) => (RULE.test(annotations[key] ?? '') ? [] : [RULE_SYNTAX]),
  },
];

/** Returns the change groups and rules that the object gets from its annotations and from kapp Configs. */
export function statedOrdering(object: KubeObject, configs: readonly KubeObject[]): Ordering {
  const groups = annotationsLike(object, CHANGE_GROUP).map(([, name]) => name);
  const rules = annotationsLike(object, CHANGE_RULE).flatMap(([key, text]) =>
    parseRule(text, { optional: false, because: `It says "${text}".`, at: annotationPlace(object, key) }),
  );
  for (const config of configs) {
    const binds = (binding: Json): boolean => matchesAnyOf(binding, object);
    for (const binding of listAt(config.body, 'changeGroupBindings').filter(binds))
      groups.push(textAt(binding, 'name') ?? '');
    listAt(config.body, 'changeRuleBindings').forEach((binding, index) => {
      const optional = valueAt(binding, 'ignoreIfCyclical') === true;
      const at = { object: config, path: ['changeRuleBindings', index] };
      for (const text of binds(binding) ? textsAt(binding, 'rules') : []) {
        rules.push(...parseRule(text, { optional, because: `A kapp Config says "${text}".`, at }));
      }
    });
  }
  return {
    groups: groups.map((name) => filledIn(name, object)),
    rules: rules.map((rule) => ({ ...rule, group: filledIn(rule.group, object) })),
  };
}

function filledIn(name: string, { group, kind, name: own, namespace, body }: KubeObject): string {
  const values: Record<string, string | undefined> = {
    'api-group': group,
    kind,
    name: own,
    namespace,
    'crd-group': textAt(body, 'spec', 'group'),
    'crd-kind': textAt(body, 'spec', 'names', 'kind'),
  };
  return name.replace(/\{([a-z-]+)\}/g, (whole, key: string) => values[key] ?? whole);
}

export function matchesAnyOf(binding: Json, object: KubeObject): boolean {
  return listAt(binding, 'resourceMatchers').some((matcher) => matches(matcher, object));
}

function matches(matcher: Json | undefined, object: KubeObject): boolean {
  const [[type, spec] = ['', null]] = Object.entries((matcher ?? {}) as Record<string, Json>);
  const is = (field: string, value: string | undefined): boolean => (textAt(spec, field) ?? '') === value;
  switch (type) {
    case 'allMatcher':
      return true;
    case 'anyMatcher':
      return listAt(spec, 'matchers').some((inner) => matches(inner, object));
    case 'andMatcher':
      return listAt(spec, 'matchers').every((inner) => matches(inner, object));
    case 'notMatcher':
      return !matches(valueAt(spec, 'matcher'), object);
    case 'apiGroupKindMatcher':
      return is('apiGroup', object.group) && is('kind', object.kind);
    case 'apiVersionKindMatcher':
      return is('apiVersion', textAt(object.body, 'apiVersion')) && is('kind', object.kind);
    case 'kindNamespaceNameMatcher':
      return is('kind', object.kind) && is('namespace', object.namespace) && is('name', object.name);
    case 'hasAnnotationMatcher':
      return textsAt(spec, 'keys').every((key) => key in object.annotations);
    case 'hasNamespaceMatcher':
      return (
        object.namespace !== '' &&
        (listAt(spec, 'names').length === 0 || listAt(spec, 'names').includes(object.namespace))
      );
    case 'customResourceMatcher':
      return object.group.includes('.') && !object.group.endsWith('.k8s.io');
    default:
      return false;
  }
}

const GROUP = 'change-groups.kapp.k14s.io/';

/** kapp compares exact versions. It lists StorageClass under a version that does not exist, so that never matches. */
const POD_RELATED = new Set([
  ...['ResourceQuota', 'LimitRange', 'ServiceAccount', 'Secret', 'ConfigMap'].map((kind) => `v1/${kind}`),
  ...['networking.k8s.io/v1/NetworkPolicy', 'policy/v1beta1/PodSecurityPolicy', 'policy/v1beta1/PodDisruptionBudget'],
  ...['v1alpha1', 'v1beta1', 'v1'].map((version) => `scheduling.k8s.io/${version}/PriorityClass`),
  ...['v1alpha1', 'v1beta1'].map((version) => `node.k8s.io/${version}/RuntimeClass`),
]);

export function defaultOrdering(object: KubeObject): Ordering {
  const { type, kind, group, namespace, name } = object;
  const isRbac = group === 'rbac.authorization.k8s.io';
  const isBinding = isRbac && kind.endsWith('Binding');
  const isStorage = type === 'PersistentVolume' || type === 'PersistentVolumeClaim';
  const isPodRelated = POD_RELATED.has(`${textAt(object.body, 'apiVersion')}/${kind}`);
  const isPackage = type === 'App.kappctrl.k14s.io' || type === 'PackageInstall.packaging.carvel.dev';
  const optsIn = !('kapp.k14s.io/disable-default-change-group-and-rules' in object.annotations);

  const groups = [
    type === CRD && 'crds',
    type === CRD && `crds-${typeDefinedBy(object)}`,
    type === 'Namespace' && `namespaces-${name}`,
    isStorage && 'storage',
    isRbac && 'rbac',
    isRbac && !isBinding && 'rbac-roles',
    isPodRelated && 'pod-related',
    isPackage && 'packages',
  ];
  const required = [
    isCustom(object) && `upsert after upserting crds-${type}`,
    namespace !== '' && `upsert after upserting namespaces-${namespace}`,
  ];
  const optional = [
    isCustom(object) ? 'delete before deleting crds' : type !== CRD && 'delete after deleting crds',
    type === 'ServiceAccount' && `delete before deleting namespaces-${namespace}`,
    isBinding && 'upsert after upserting rbac-roles',
    (isRbac || type === 'ServiceAccount') && 'upsert before upserting packages',
    (isRbac || type === 'ServiceAccount') && 'delete after deleting packages',
  ];
  const isOther = namespace !== '' && !isRbac && !isStorage && !isPodRelated;
  const always = isOther ? ['rbac', 'storage', 'pod-related'].map((first) => `upsert after upserting ${first}`) : [];
  return {
    groups: groups.flatMap((suffix) => (suffix ? GROUP + suffix : [])),
    rules: [...rulesOf(optsIn ? required : [], false), ...rulesOf([...(optsIn ? optional : []), ...always], true)],
  };
}

function rulesOf(texts: readonly (string | false)[], optional: boolean): ChangeRule[] {
  return texts.flatMap((text) => {
    if (!text) return [];
    return parseRule(text.replace(/\S+$/, `${GROUP}$&`), { optional, because: `By default, kapp says "${text}".` });
  });
}
