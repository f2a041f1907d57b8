import { conventionalPlural } from '../../kube/built-in-types.ts';
import { CRD, typeDefinedBy } from '../../kube/crd.ts';
import { cached, distinct, groupBy, pushTo } from '../../model/collections.ts';
import { textAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { workloadOf, type Workload } from '../../model/workload.ts';

const NONE: readonly never[] = [];

/** The objects of the input, indexed for the look-ups that needs make. Clusters are never mixed. */
export class ObjectIndex {
  readonly workloads: readonly Workload[];
  readonly #byType: Map<string, KubeObject[]>;
  readonly #byName = new Map<string, Map<string, KubeObject[]>>();
  readonly #byNamespace = new Map<string, Map<string, KubeObject[]>>();
  readonly #definitions = new Map<string, KubeObject[]>();

  constructor(readonly objects: readonly KubeObject[]) {
    this.workloads = objects.flatMap((object) => workloadOf(object) ?? NONE);
    this.#byType = groupBy(objects, (object) => object.type);
    for (const crd of this.ofType(CRD)) pushTo(this.#definitions, typeDefinedBy(crd), crd);
  }

  ofType(type: string): readonly KubeObject[] {
    return this.#byType.get(type) ?? NONE;
  }

  /** Returns one object of each type. */
  samples(): KubeObject[] {
    return [...this.#byType.values()].map((objects) => objects[0]!);
  }

  /** Resolves a reference by name. It gives several objects only if stacks or hooks declare the same one. */
  find(from: KubeObject, type: string, name: string, namespace = from.home): readonly KubeObject[] {
    if (!this.#byType.has(type)) return NONE;
    const byName = cached(this.#byName, type, () =>
      groupBy(this.ofType(type), (object) => nameKey(object, object.namespace, object.name)),
    );
    const inNamespace = byName.get(nameKey(from, namespace, name));
    const unscoped = inNamespace ?? byName.get(nameKey(from, '', name)) ?? NONE;
    // Objects of unknown scope may share a name across stacks, so prefer those whose default namespace matches.
    if (unscoped.length < 2 || inNamespace) return unscoped;
    const nearby = unscoped.filter((object) => object.home === namespace);
    return nearby.length > 0 ? nearby : unscoped;
  }

  /** Lists the objects of a type that are in a namespace or are cluster-scoped. */
  within(from: KubeObject, type: string, namespace = from.home): readonly KubeObject[] {
    const index = cached(this.#byNamespace, type, () =>
      groupBy(this.ofType(type), (object) => keyIn(object, object.namespace)),
    );
    return distinct([namespace, '']).flatMap((scope) => index.get(keyIn(from, scope)) ?? []);
  }

  definitionsOf(object: KubeObject): readonly KubeObject[] {
    return this.#definitions.get(object.type)?.filter((crd) => crd.cluster === object.cluster) ?? NONE;
  }

  /**
   * Returns the resource name used in URLs, RBAC and webhook rules. Without a CRD it guesses the conventional plural.
   */
  pluralOf(object: KubeObject): string {
    const crd = this.#definitions.get(object.type)?.[0];
    return textAt(crd?.body, 'spec', 'names', 'plural') ?? conventionalPlural(object.kind);
  }
}

function nameKey({ cluster = '' }: KubeObject, namespace: string, name: string): string {
  return `${cluster}|${namespace}|${name}`;
}

/** A key for an index, within the cluster of `from`. */
export function keyIn(from: Pick<KubeObject, 'cluster'>, ...parts: string[]): string {
  return `${from.cluster ?? ''}|${parts.join('|')}`;
}
