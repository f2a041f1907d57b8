import { matchesLabelSelector } from '../../kube/label-selector.ts';
import { cached, distinct, pushTo } from '../../model/collections.ts';
import { listAt, textAt, textsAt, type Json } from '../../model/json.ts';
import { anyOf, type NeedCondition } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Workload } from '../../model/workload.ts';
import { keyIn, type ObjectIndex } from '../builder/object-index.ts';
import { UNKNOWN } from '../shell/state.ts';

const GROUP = 'rbac.authorization.k8s.io';
export const BINDING_TYPES = [`RoleBinding.${GROUP}`, `ClusterRoleBinding.${GROUP}`];
export const RBAC_TYPES = [`Role.${GROUP}`, `ClusterRole.${GROUP}`, ...BINDING_TYPES];

/** Either verb lets a client change an object. */
export const WRITE_VERBS = ['update', 'patch'];

/** A binding, and the role that it names if that is in the input. */
export interface RoleGrant {
  readonly binding: KubeObject;
  readonly roles: readonly KubeObject[];
}

export function roleReferenceOf({ body }: KubeObject): { type: string; name: string } {
  return { type: `${textAt(body, 'roleRef', 'kind')}.${GROUP}`, name: textAt(body, 'roleRef', 'name') ?? '' };
}

/** The ServiceAccounts among the subjects of a binding. */
export function accountsIn({ body, home }: KubeObject): { namespace: string; name: string }[] {
  return listAt(body, 'subjects')
    .filter((subject) => textAt(subject, 'kind') === 'ServiceAccount')
    .map((subject) => ({ namespace: textAt(subject, 'namespace') || home, name: textAt(subject, 'name') ?? '' }));
}

export function accountKey({ object, account }: Workload): string {
  return keyIn(object, object.namespace, account);
}

/** One request to the API server, as RBAC sees it. */
export interface Right {
  /** Any one of them will do. */
  readonly verbs: readonly string[];
  readonly group: string;
  /** With its subresource, if any, as in `deployments/scale`. */
  readonly resource: string;
  readonly name?: string;
  /** Empty for the whole cluster. */
  readonly namespace: string;
}

/** Whether one of the role's own rules allows the request. */
export function hasRuleFor({ body }: KubeObject, { verbs, group, resource, name }: Right): boolean {
  const [, subresource] = resource.split('/');
  return listAt(body, 'rules').some((rule) => {
    const lists = (field: string, ...wanted: string[]): boolean =>
      textsAt(rule, field).some((entry) => entry === '*' || wanted.includes(entry));
    const names = textsAt(rule, 'resourceNames');
    return (
      lists('verbs', ...verbs) &&
      lists('apiGroups', group) &&
      lists('resources', resource, ...(subresource ? [`*/${subresource}`] : [])) &&
      (names.length === 0 || (name !== undefined && (names.includes(name) || name.includes(UNKNOWN))))
    );
  });
}

/** Indexes the bindings and roles of each ServiceAccount. */
export class Rbac {
  readonly #index: ObjectIndex;
  readonly #grants = new Map<string, RoleGrant[]>();
  readonly #rules = new Map<KubeObject, readonly Json[]>();

  constructor(index: ObjectIndex) {
    this.#index = index;
    for (const binding of BINDING_TYPES.flatMap((type) => index.ofType(type))) {
      const grant = this.grantBy(binding);
      for (const { namespace, name } of accountsIn(binding))
        pushTo(this.#grants, keyIn(binding, namespace, name), grant);
    }
  }

  grantBy(binding: KubeObject): RoleGrant {
    const { type, name } = roleReferenceOf(binding);
    return { binding, roles: this.#index.find(binding, type, name) };
  }

  grantsOf(workload: Workload): readonly RoleGrant[] {
    return this.#grants.get(accountKey(workload)) ?? [];
  }

  /**
   * Requires one of the bindings and one of their roles to exist. A role that is not in the input is assumed to exist.
   */
  conditionsOf(grants: readonly RoleGrant[]): NeedCondition[] {
    const bindings = anyOf(distinct(grants.map(({ binding }) => binding)), 'exists');
    if (grants.some(({ roles }) => roles.length === 0)) return [bindings];
    return [bindings, anyOf(distinct(grants.flatMap(({ roles }) => roles)), 'exists')];
  }

  /** Returns `undefined` if the answer lies in a role that is not in the input. */
  allows(grant: RoleGrant, right: Right): boolean | undefined {
    if (!['', right.namespace].includes(grant.binding.namespace)) return false;
    return grant.roles.length === 0 ? undefined : this.sourcesOf(grant).some((role) => hasRuleFor(role, right));
  }

  /** The roles whose rules a grant gives: the one that it names, and those that are aggregated into that. */
  sourcesOf({ roles }: RoleGrant): KubeObject[] {
    return roles.flatMap((role) => [role, ...this.#aggregatedInto(role)]);
  }

  /** The rules of a grant that allow changing objects. */
  writeRulesOf({ roles }: RoleGrant): readonly Json[] {
    return roles.flatMap((role) =>
      cached(this.#rules, role, () =>
        [role, ...this.#aggregatedInto(role)]
          .flatMap((source) => listAt(source.body, 'rules'))
          .filter((rule) => textsAt(rule, 'verbs').some((verb) => [...WRITE_VERBS, '*'].includes(verb))),
      ),
    );
  }

  #aggregatedInto(role: KubeObject): KubeObject[] {
    const selectors = listAt(role.body, 'aggregationRule', 'clusterRoleSelectors');
    if (selectors.length === 0) return [];
    return this.#index
      .within(role, `ClusterRole.${GROUP}`)
      .filter((other) => selectors.some((selector) => matchesLabelSelector(selector, other.labels)));
  }
}
