import { hasLabels } from '../../kube/label-selector.ts';
import { cached, groupBy } from '../../model/collections.ts';
import { recordAt, textAt, type Json } from '../../model/json.ts';
import { anyOf, type NeedCondition } from '../../model/need.ts';
import type { KubeObject, StringMap } from '../../model/object.ts';
import type { Workload } from '../../model/workload.ts';
import type { ObjectIndex } from '../builder/object-index.ts';

/** The labels by which a Service selects pods, or `undefined` if it has no selector. */
export function podSelectorOf(service: KubeObject): StringMap | undefined {
  const selector = recordAt(service.body, 'spec', 'selector') as StringMap;
  return Object.keys(selector).length > 0 ? selector : undefined;
}

/** Finds what must be there for the API server to reach a Service. */
export class ServiceBackends {
  readonly #index: ObjectIndex;
  #byNamespace: Map<string, Workload[]> | undefined;
  readonly #serving = new Map<KubeObject, KubeObject[]>();

  constructor(index: ObjectIndex) {
    this.#index = index;
  }

  /** Requires the Service to exist and a workload behind it to be ready, if they are in the input. */
  of(from: KubeObject, reference: Json | undefined): NeedCondition[] {
    const name = textAt(reference, 'name') ?? '';
    const services = this.#index.find(from, 'Service', name, textAt(reference, 'namespace'));
    const workloads = services[0] ? cached(this.#serving, services[0], () => this.#behind(services[0]!)) : [];
    return [anyOf(services, 'exists'), anyOf(workloads, 'ready')].filter(({ targets }) => targets.length > 0);
  }

  #behind(service: KubeObject): KubeObject[] {
    const selector = podSelectorOf(service);
    if (!selector) return [];
    this.#byNamespace ??= groupBy(this.#index.workloads, ({ object }) => object.namespace);
    return (this.#byNamespace.get(service.namespace) ?? [])
      .filter(({ object, runs }) => runs === 'service' && object.cluster === service.cluster)
      .filter(({ podLabels }) => hasLabels(podLabels, selector))
      .map(({ object }) => object);
  }
}
