// Finds the workload behind a field manager. A client's default manager is the name of its program.
import { GENERIC_MANAGER } from '../../diagnose/live/find-operator.ts';
import { LONG_RUNNING } from '../../diagnose/live/object-state.ts';
import type { ExistingObject } from '../../diagnose/live/observed-object.ts';
import { cached } from '../../model/collections.ts';
import { listAt, textAt, textsAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { imageNamesOf, workloadOf, type Workload } from '../../model/workload.ts';
import { RBAC_TYPES, WRITE_VERBS } from '../../needs/kubernetes/rbac.ts';
import type { ObservedCluster } from './observed-cluster.ts';

interface Writers {
  /** Set if one workload alone both runs a program of the manager's name and may write the object. */
  readonly certain?: ExistingObject;
  /** Otherwise, the workloads that show one of the two signs. */
  readonly alike: readonly ExistingObject[];
}

interface Program extends Workload {
  readonly object: ExistingObject;
  readonly names: readonly string[];
  /** The API groups that its RBAC names for writing. */
  readonly groups: ReadonlySet<string>;
}

export class Workloads {
  readonly #cluster: ObservedCluster;
  readonly #programs: readonly Program[];
  readonly #found = new Map<string, Writers>();

  constructor(cluster: ObservedCluster) {
    const { rbac } = (this.#cluster = cluster);
    this.#programs = LONG_RUNNING.flatMap((type) => cluster.ofType(type)).map((object) => {
      const workload = workloadOf(object)!;
      const rules = rbac.grantsOf(workload).flatMap((grant) => rbac.writeRulesOf(grant));
      const groups = new Set(rules.flatMap((rule) => textsAt(rule, 'apiGroups')));
      return { ...workload, object, names: programNamesOf(workload), groups };
    });
  }

  /** The workloads whose RBAC names an API group for writing. Rights on every group belong to an administrator. */
  withRightsOn(group: string): ExistingObject[] {
    return this.#programs.filter(({ groups }) => groups.has(group)).map(({ object }) => object);
  }

  hasNamesake(workload: KubeObject): boolean {
    return this.#programs.some(({ object }) => object.name === workload.name && object !== workload);
  }

  behind(managers: readonly string[], subject: KubeObject, verbs = WRITE_VERBS): Writers {
    const { type, group, namespace } = subject;
    return cached(this.#found, JSON.stringify([managers, type, namespace, verbs]), () => {
      const { rbac, known } = this.#cluster;
      const plural = known.index.pluralOf(subject);
      const mayWrite = (program: Program): boolean =>
        [plural, `${plural}/status`].some((resource) =>
          rbac.grantsOf(program).some((grant) => rbac.allows(grant, { verbs, group, resource, namespace })),
        );
      // Every Kubebuilder project calls its program `manager`, so such a name counts only with rights on this group.
      const isNamed = ({ names, groups }: Program): boolean =>
        managers.some((manager) => names.includes(manager) && (groups.has(group) || !GENERIC_MANAGER.test(manager)));
      const named = this.#programs.filter(isNamed);
      const both = named.filter(mayWrite);
      if (both.length === 1 && this.#cluster.hasAll(...LONG_RUNNING, ...RBAC_TYPES))
        return { certain: both[0]!.object, alike: [] };
      const entitled = this.#programs.filter((program) => program.groups.has(group) && mayWrite(program));
      return { alike: ([both, entitled, named].find(({ length }) => length > 0) ?? []).map(({ object }) => object) };
    });
  }
}

/** An image's entry point is not in the manifest, so the names of the image, container and workload stand in for it. */
function programNamesOf(workload: Workload): string[] {
  const own = listAt(workload.spec, 'containers').flatMap((container) => [
    textAt(container, 'name'),
    textAt(container, 'command', 0)?.replace(/^.*\//, ''),
  ]);
  return [workload.object.name, ...imageNamesOf(workload), ...own.filter((name) => name !== undefined)];
}
