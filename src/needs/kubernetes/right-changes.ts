import { distinct } from '../../model/collections.ts';
import { listAt, textsAt } from '../../model/json.ts';
import { anyOf, type Content, type NeedCondition } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Workload } from '../../model/workload.ts';
import type { NeedsBuilder } from '../builder/needs-builder.ts';
import { accountsIn, hasRuleFor, Rbac, type Right } from './rbac.ts';

/** One way in which an account has a right. */
interface Route {
  readonly binding: KubeObject;
  readonly role: KubeObject;
}

/** Compares what accounts may do in the two revisions of an update. */
export class RightChanges {
  readonly #builder: NeedsBuilder;
  readonly #now: Rbac;
  /** The RBAC of the earlier revision. */
  readonly before: Rbac;

  constructor(builder: NeedsBuilder, rbac: Rbac) {
    this.#builder = builder;
    this.#now = rbac;
    this.before = new Rbac(builder.formerIndex);
  }

  /** Lists what must hold for one of the workloads to have a right that the update gives, moves or takes away. */
  conditionsFor(workloads: readonly Workload[], right: Right): NeedCondition[] {
    const builder = this.#builder;
    if (!builder.options.former) return [];
    const [before, all] = [this.before, this.#now].map((rbac) => routesTo(rbac, workloads, right));
    if (!before || !all) return [];
    const now = all.filter(({ binding, role }) => !builder.isLeaving(binding) && !builder.isLeaving(role));
    const stays = (old: Route): boolean =>
      now.some(({ binding, role }) => binding.key === old.binding.key && role.key === old.role.key);
    if (before.some(stays)) return [];

    const current = (part: keyof Route): KubeObject[] =>
      distinct([...before, ...now].flatMap((route) => builder.currentOf(route[part])));
    return [
      builder.withContent(anyOf(current('binding'), 'exists'), subjectAmong(workloads)),
      builder.withContent(anyOf(current('role'), 'exists'), ruleFor(right)),
    ].filter(({ targets }) => targets.length > 0);
  }

  /** Returns the first right that a role of the workload gains, for a workload whose requests cannot be read. */
  firstGainOf(workload: Workload): Right | undefined {
    const { namespace } = workload.object;
    return this.#now
      .grantsOf(workload)
      .flatMap(({ roles }) => roles.filter((role) => this.#builder.formerOf(role)))
      .flatMap(({ body }) => listAt(body, 'rules'))
      .flatMap((rule) => {
        const [[group = ''], [name]] = [textsAt(rule, 'apiGroups'), textsAt(rule, 'resourceNames')];
        return textsAt(rule, 'resources').flatMap((resource) =>
          textsAt(rule, 'verbs').map((verb): Right => ({ verbs: [verb], group, resource, name, namespace })),
        );
      })
      .find((right) => routesTo(this.before, [workload], right)?.length === 0);
  }
}

/** Returns `undefined` if a role that is not in the input may give the right. */
function routesTo(rbac: Rbac, workloads: readonly Workload[], right: Right): Route[] | undefined {
  const grants = workloads.flatMap((workload) => rbac.grantsOf(workload));
  const possible = grants.filter((grant) => rbac.allows(grant, right) !== false);
  if (possible.some(({ roles }) => roles.length === 0)) return undefined;
  return possible.flatMap((grant) =>
    rbac.sourcesOf(grant).flatMap((role) => (hasRuleFor(role, right) ? { binding: grant.binding, role } : [])),
  );
}

export function subjectAmong(workloads: readonly Workload[]): Content {
  return {
    name: `the subject ${workloads[0]?.account}`,
    isIn: (binding) =>
      accountsIn(binding).some(({ namespace, name }) =>
        workloads.some(({ object, account }) => account === name && object.namespace === namespace),
      ),
  };
}

function ruleFor(right: Right): Content {
  return { name: `a rule to ${right.verbs[0]} ${right.resource}`, isIn: (role) => hasRuleFor(role, right) };
}
