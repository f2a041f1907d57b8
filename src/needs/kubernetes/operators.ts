import { operatorFinalizersOf } from '../../kube/finalizers.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { cached, distinct, pushTo } from '../../model/collections.ts';
import type { Reason } from '../../model/graph.ts';
import { textAt, textsAt } from '../../model/json.ts';
import { anyOf, type NeedCondition } from '../../model/need.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import type { Workload } from '../../model/workload.ts';
import { byKubernetes, byRule, provided, type NeedsBuilder } from '../builder/needs-builder.ts';
import { keyIn } from '../builder/object-index.ts';
import type { Rule } from '../rules/rule.ts';
import type { Rbac, RoleGrant } from './rbac.ts';

interface Right {
  readonly workload: Workload;
  readonly grant: RoleGrant;
  readonly resources: readonly string[];
}

/** Returns an object's known finalizer, `false` if it is known to have none, or `undefined` if nothing is known. */
export function finalizerOf(builder: NeedsBuilder, object: KubeObject): string | false | undefined {
  return operatorFinalizersOf(object.body)[0] ?? finalizerRuleOf(builder, object)?.finalizer;
}

/** The last rule wins, and the user's rules come after the shipped ones. */
function finalizerRuleOf(builder: NeedsBuilder, object: KubeObject): Rule | undefined {
  return builder.rulesAbout.get(object)?.findLast((rule) => rule.finalizer !== undefined);
}

/** Finds the operator of a custom resource: the long-running workload whose RBAC lets it update that kind. */
export class Operators {
  readonly #builder: NeedsBuilder;
  readonly #rbac: Rbac;
  readonly #rightsByGroup = new Map<string, Right[]>();
  readonly #found = new Map<string, NeedCondition[]>();

  constructor(builder: NeedsBuilder, rbac: Rbac) {
    this.#builder = builder;
    this.#rbac = rbac;
    for (const workload of builder.index.workloads) {
      if (workload.runs !== 'service') continue;
      for (const grant of rbac.grantsOf(workload)) {
        for (const rule of rbac.writeRulesOf(grant)) {
          const right = { workload, grant, resources: textsAt(rule, 'resources') };
          for (const group of textsAt(rule, 'apiGroups'))
            pushTo(this.#rightsByGroup, keyIn(grant.binding, grant.binding.namespace, group), right);
        }
      }
    }
  }

  /** Lists what must hold for an object's operator to work: first its workload, then its ServiceAccount and RBAC. */
  of(object: KubeObject): NeedCondition[] {
    return cached(this.#found, keyIn(object, object.namespace, object.type, object.home), () => {
      // Rights on every API group belong to an administrator, and do not show who reconciles a kind.
      const rights = this.#rightsOver(object, object.group);
      const plural = this.#builder.index.pluralOf(object);
      const status = [`${plural}/status`, `${plural}/finalizers`, ...(isCustom(object) ? ['*', '*/status'] : [])];
      const reports = ({ resources }: Right): boolean => resources.some((resource) => status.includes(resource));
      const reporters = new Set(rights.filter(reports).map(({ workload }) => workload));
      const updaters = rights.filter(({ resources }) => resources.includes(plural) || resources.includes('*'));
      // Many workloads may update a built-in kind, so that alone does not make one its controller.
      const chosen =
        reporters.size > 0 || !isCustom(object) ? updaters.filter(({ workload }) => reporters.has(workload)) : updaters;
      const workloads = distinct(chosen.map(({ workload }) => workload));
      if (workloads.length === 0) return [];
      const running = workloads.map((workload) => workload.object);
      const grants = chosen.map(({ grant }) => grant);
      return [anyOf(running, 'ready'), ...this.#credentials(workloads, grants)];
    });
  }

  /**
   * Lists the ServiceAccount and RBAC that workloads need in order to update an object, when a rule names them as its
   * operator.
   */
  credentialsFor(workloads: readonly Workload[], object: KubeObject): NeedCondition[] {
    const plural = this.#builder.index.pluralOf(object);
    const specific = [...this.#rightsOver(object, object.group), ...this.#rightsOver(object, '*')]
      .filter(({ resources }) => resources.includes(plural) || resources.includes('*'))
      .filter(({ workload }) => workloads.some((named) => named.object === workload.object))
      .map(({ grant }) => grant);
    const admin = workloads
      .flatMap((workload) => this.#rbac.grantsOf(workload))
      .filter(({ binding }) => textAt(binding.body, 'roleRef', 'name') === 'cluster-admin');
    const grants = [...specific, ...admin];
    return grants.length > 0 ? this.#credentials(workloads, grants) : [];
  }

  #rightsOver(object: KubeObject, group: string): Right[] {
    const namespaces = distinct(['', object.home]);
    return namespaces.flatMap((namespace) => this.#rightsByGroup.get(keyIn(object, namespace, group)) ?? []);
  }

  #credentials(workloads: readonly Workload[], grants: readonly RoleGrant[]): NeedCondition[] {
    const accounts = workloads.map(({ object, account }) =>
      this.#builder.index.find(object, 'ServiceAccount', account),
    );
    const account = accounts.every((found) => found.length > 0) ? [anyOf(distinct(accounts.flat()), 'exists')] : [];
    return [...account, ...this.#rbac.conditionsOf(grants)];
  }
}

export function operatorNeeds(builder: NeedsBuilder, operators: Operators): void {
  for (const subject of builder.index.objects) {
    const finalizer = finalizerOf(builder, subject);
    const custom = isCustom(subject);
    if (!custom && !finalizer) continue;
    const conditions = operators.of(subject);
    const installers = custom ? builder.provisions.ofKind(subject).filter(({ rule }) => rule.provides?.owned) : [];
    const working = conditions.length > 0 || installers.length === 0 ? conditions : [provided(installers)];
    const operator = working[0]?.targets;
    if (!operator?.[0] || operator.includes(subject)) continue;

    const objects = [subject, ...operator];
    const reports = byKubernetes(`${nameOf(operator[0])} is its operator, and reports its status.`, undefined, objects);
    const reason =
      finalizer === false ? reports : finalizerReason(finalizer, finalizerRuleOf(builder, subject), objects);
    const doubt = finalizer === undefined ? 'doubtful' : finalizer === false ? 'hint' : undefined;
    for (const condition of working) {
      if (custom) builder.need({ subject, to: 'ready', role: 'status', ...condition, reason: reports });
      builder.need({ subject, to: 'delete', ...condition, doubt, reason });
    }
  }
}

/** `objects` are the object with the finalizer, and then its operator. */
function finalizerReason(finalizer: string | undefined, rule: Rule | undefined, objects: KubeObject[]): Reason {
  const removal = `only its operator, ${nameOf(objects[1]!)}, removes.`;
  if (finalizer === undefined)
    return {
      ...byKubernetes(`It may carry a finalizer that ${removal}`, undefined, objects),
      code: 'possible-finalizer',
    };
  const what = `the finalizer ${finalizer}, which ${removal}`;
  if (rule?.finalizer === finalizer) return byRule({ ...rule, because: undefined }, `It gets ${what}`, objects);
  return byKubernetes(`It has ${what}`, { object: objects[0]!, path: ['metadata', 'finalizers'] }, objects);
}
