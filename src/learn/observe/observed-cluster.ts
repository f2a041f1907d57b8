import type { ClusterInventory } from '../../cluster/inventory.ts';
import { isTerminating, present, type ExistingObject } from '../../diagnose/live/observed-object.ts';
import { cached, compareText, groupBy, pushTo } from '../../model/collections.ts';
import { recordAt } from '../../model/json.ts';
import { typeOf, type KubeObject } from '../../model/object.ts';
import { NeedsBuilder, type NeedByName } from '../../needs/builder/needs-builder.ts';
import { Rbac } from '../../needs/kubernetes/rbac.ts';
import type { Rule } from '../../needs/rules/rule.ts';
import { assess } from '../../readiness/assess.ts';
import { expressionProblems, expressionsOf } from '../../readiness/policy.ts';
import type { Readiness } from '../../readiness/readiness.ts';

/** The objects of a cluster in a fixed order, with what the known rules say of them. */
export class ObservedCluster {
  readonly objects: readonly ExistingObject[];
  readonly byType: ReadonlyMap<string, readonly ExistingObject[]>;
  readonly known: NeedsBuilder;
  readonly rbac: Rbac;
  /** Collects the references that `known` is asked for and cannot find. */
  readonly missing: NeedByName[] = [];
  readonly #complete: ReadonlySet<string>;
  readonly #byUid: ReadonlyMap<string, ExistingObject>;
  readonly #dependents = new Map<string, ExistingObject[]>();
  readonly #states = new Map<ExistingObject, Readiness['state']>();

  constructor({ listings }: ClusterInventory, rules: readonly Rule[]) {
    this.objects = listings.flatMap(({ items }) => items.map(present)).sort((a, b) => compareText(a.key, b.key));
    this.byType = groupBy(this.objects, ({ type }) => type);
    this.known = new NeedsBuilder(this.objects, { rules, onMissing: (reference) => this.missing.push(reference) });
    this.rbac = new Rbac(this.known.index);
    this.#complete = new Set(listings.filter(({ unseen }) => !unseen).map(({ type }) => typeOf(type)));
    this.#byUid = new Map(this.objects.map((object) => [object.live.metadata.uid, object]));
    for (const object of this.objects)
      for (const { uid } of object.live.metadata.ownerReferences ?? []) pushTo(this.#dependents, uid, object);
  }

  ofType(type: string): readonly ExistingObject[] {
    return this.byType.get(type) ?? [];
  }

  /** Whether every object of these types was read, so that one which was not seen is not there. */
  hasAll(...types: readonly string[]): boolean {
    return types.every((type) => this.#complete.has(type));
  }

  ownersOf({ live }: ExistingObject): ExistingObject[] {
    return (live.metadata.ownerReferences ?? []).flatMap(({ uid }) => this.#byUid.get(uid) ?? []);
  }

  dependentsOf({ live }: ExistingObject): readonly ExistingObject[] {
    return this.#dependents.get(live.metadata.uid) ?? [];
  }

  rulesAbout(object: KubeObject): readonly Rule[] {
    return this.known.rulesAbout.get(object) ?? [];
  }

  stateOf(object: ExistingObject): Readiness['state'] {
    return cached(this.#states, object, () => {
      if (expressionProblems(object).length > 0) return 'unverified';
      const policy = { ...expressionsOf(object, this.rulesAbout(object)), crd: { status: 'expected' as const } };
      return assess(object.live, policy, Infinity).state;
    });
  }

  /** Whether an operator has finished with the object, so that what it lacks now is not still to come. */
  isSettled(object: ExistingObject): boolean {
    return reportsStatus(object) && !isTerminating(object) && this.stateOf(object) === 'ready';
  }
}

export function reportsStatus({ live }: ExistingObject): boolean {
  return Object.keys(recordAt(live, 'status')).length > 0;
}
