import { isCustom } from '../../kube/group-kind.ts';
import { cached, distinct, pushTo } from '../../model/collections.ts';
import { textAt, textsAt } from '../../model/json.ts';
import { anyOf, type NeedCondition } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Workload } from '../../model/workload.ts';
import { keyIn, type ObjectIndex } from '../builder/object-index.ts';
import type { Rbac, RoleGrant } from './rbac.ts';

interface Right {
  readonly workload: Workload;
  readonly grant: RoleGrant;
  readonly resources: ReadonlySet<string>;
}

/** The long-running workloads whose RBAC lets them update a kind. */
interface Candidates {
  /** What must hold for one of them to work: first the workload, then its ServiceAccount and RBAC. */
  readonly conditions: NeedCondition[];
  /** Whether they may write the kind's status or finalizers, which a mere client of the kind has no use for. */
  readonly reports: boolean;
}

/** Finds the workloads that may be the operator of an object, by their RBAC. */
export class Operators {
  readonly #index: ObjectIndex;
  readonly #rbac: Rbac;
  readonly #rightsByGroup = new Map<string, Right[]>();
  readonly #writable = new Map<RoleGrant, Map<string, Set<string>>>();
  readonly #found = new Map<string, Candidates>();

  constructor(index: ObjectIndex, rbac: Rbac) {
    this.#index = index;
    this.#rbac = rbac;
    for (const workload of index.workloads) {
      if (workload.runs !== 'service') continue;
      for (const grant of rbac.grantsOf(workload)) {
        for (const [group, resources] of this.#writableBy(grant))
          pushTo(this.#rightsByGroup, keyIn(grant.binding, grant.binding.namespace, group), {
            workload,
            grant,
            resources,
          });
      }
    }
  }

  of(object: KubeObject): Candidates {
    return cached(this.#found, keyIn(object, object.namespace, object.type, object.home), () => {
      // Rights on every API group belong to an administrator, and do not show who reconciles a kind.
      const rights = this.#rightsOver(object, object.group);
      const plural = this.#index.pluralOf(object);
      const status = [`${plural}/status`, `${plural}/finalizers`, ...(isCustom(object) ? ['*', '*/status'] : [])];
      const reports = ({ resources }: Right): boolean => status.some((resource) => resources.has(resource));
      const reporters = new Set(rights.filter(reports).map(({ workload }) => workload));
      const updaters = rights.filter(({ resources }) => resources.has(plural) || resources.has('*'));
      // Many workloads may update a built-in kind, so that alone does not make one its controller.
      const chosen =
        reporters.size > 0 || !isCustom(object) ? updaters.filter(({ workload }) => reporters.has(workload)) : updaters;
      const workloads = distinct(chosen.map(({ workload }) => workload));
      if (workloads.length === 0) return { conditions: [], reports: false };
      const running = workloads.map((workload) => workload.object);
      const grants = chosen.map(({ grant }) => grant);
      return {
        conditions: [anyOf(running, 'ready'), ...this.#credentials(workloads, grants)],
        reports: reporters.size > 0,
      };
    });
  }

  /** The API groups in which a workload may write the status or finalizers of some kind. */
  groupsReconciledBy(workload: Workload): string[] {
    return this.#rbac
      .grantsOf(workload)
      .flatMap((grant) => [...this.#writableBy(grant)])
      .flatMap(([group, resources]) => ([...resources].some((one) => /\/(status|finalizers)$/.test(one)) ? group : []));
  }

  /**
   * Lists the ServiceAccount and RBAC that workloads need in order to update an object, when a rule names them as its
   * operator.
   */
  credentialsFor(workloads: readonly Workload[], object: KubeObject): NeedCondition[] {
    const plural = this.#index.pluralOf(object);
    const specific = [...this.#rightsOver(object, object.group), ...this.#rightsOver(object, '*')]
      .filter(({ resources }) => resources.has(plural) || resources.has('*'))
      .filter(({ workload }) => workloads.some((named) => named.object === workload.object))
      .map(({ grant }) => grant);
    const admin = workloads
      .flatMap((workload) => this.#rbac.grantsOf(workload))
      .filter(({ binding }) => textAt(binding.body, 'roleRef', 'name') === 'cluster-admin');
    const grants = [...specific, ...admin];
    return grants.length > 0 ? this.#credentials(workloads, grants) : [];
  }

  /** The resources that a grant allows changing, by API group. */
  #writableBy(grant: RoleGrant): ReadonlyMap<string, ReadonlySet<string>> {
    return cached(this.#writable, grant, () => {
      const byGroup = new Map<string, Set<string>>();
      for (const rule of this.#rbac.writeRulesOf(grant)) {
        for (const group of textsAt(rule, 'apiGroups')) {
          const resources = cached(byGroup, group, () => new Set<string>());
          for (const resource of textsAt(rule, 'resources')) resources.add(resource);
        }
      }
      return byGroup;
    });
  }

  #rightsOver(object: KubeObject, group: string): Right[] {
    const namespaces = distinct(['', object.home]);
    return namespaces.flatMap((namespace) => this.#rightsByGroup.get(keyIn(object, namespace, group)) ?? []);
  }

  #credentials(workloads: readonly Workload[], grants: readonly RoleGrant[]): NeedCondition[] {
    const accounts = workloads.map(({ object, account }) => this.#index.find(object, 'ServiceAccount', account));
    const account = accounts.every((found) => found.length > 0) ? [anyOf(distinct(accounts.flat()), 'exists')] : [];
    return [...account, ...this.#rbac.conditionsOf(distinct(grants))];
  }
}
