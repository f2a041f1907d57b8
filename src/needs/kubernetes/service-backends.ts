import { hasLabels } from '../../kube/label-selector.ts';
import { cached, groupBy } from '../../model/collections.ts';
import { listAt, numberAt, recordAt, textAt, valueAt, type Json } from '../../model/json.ts';
import { anyOf, type Content, type NeedCondition } from '../../model/need.ts';
import { nameOf, type KubeObject, type StringMap } from '../../model/object.ts';
import { workloadOf, type Workload } from '../../model/workload.ts';
import type { NeedsBuilder } from '../builder/needs-builder.ts';

/** The port that a webhook or an APIService means if it names none. */
const DEFAULT_PORT = 443;

/** The labels by which a Service selects pods, or `undefined` if it has no selector. */
export function podSelectorOf(service: KubeObject): StringMap | undefined {
  const selector = recordAt(service.body, 'spec', 'selector') as StringMap;
  return Object.keys(selector).length > 0 ? selector : undefined;
}

/** Finds what must be there for the API server, or another client, to reach a port of a Service. */
export class ServiceBackends {
  readonly #builder: NeedsBuilder;
  #byNamespace: Map<string, Workload[]> | undefined;
  readonly #serving = new Map<KubeObject, KubeObject[]>();

  constructor(builder: NeedsBuilder) {
    this.#builder = builder;
  }

  /**
   * Requires the Service to exist and a workload behind it to be ready, if they are in the input. In an update, each
   * must be of a revision that has the port.
   */
  of(from: KubeObject, reference: Json | undefined): NeedCondition[] {
    const name = textAt(reference, 'name') ?? '';
    const [service] = this.#builder.index.find(from, 'Service', name, textAt(reference, 'namespace'));
    return service ? this.at(service, numberAt(reference, 'port') ?? DEFAULT_PORT) : [];
  }

  /** Gives the condition on a Service, and then that on its backends if it has any. Without a port, any will do. */
  at(service: KubeObject, port?: number): NeedCondition[] {
    const builder = this.#builder;
    const exists = anyOf(builder.index.find(service, 'Service', service.name), 'exists');
    const offered = port === undefined ? exists : builder.withContent(exists, servicePort(port));
    const workloads = cached(this.#serving, service, () => this.#behind(service));
    if (workloads.length === 0) return [offered];
    const answering = this.#podsFor(service, port).reduce(
      (condition, content) => (condition.content ? condition : builder.withContent(condition, content)),
      anyOf(workloads, 'ready'),
    );
    return [offered, answering];
  }

  #behind(service: KubeObject): KubeObject[] {
    const selector = podSelectorOf(service);
    if (!selector) return [];
    this.#byNamespace ??= groupBy(this.#builder.index.workloads, ({ object }) => object.namespace);
    return (this.#byNamespace.get(service.namespace) ?? [])
      .filter(({ object, runs }) => runs === 'service' && object.cluster === service.cluster)
      .filter(({ podLabels }) => hasLabels(podLabels, selector))
      .map(({ object }) => object);
  }

  /** What a workload must have for the Service to send the port's traffic to its pods, the surest first. */
  #podsFor(service: KubeObject, port: number | undefined): Content[] {
    const selected: Content = {
      name: `pods that ${nameOf(service)} selects`,
      isIn: (manifest) => hasLabels(workloadOf(manifest)?.podLabels ?? {}, podSelectorOf(service)!),
    };
    if (port === undefined) return [selected];
    const target = targetPortOf(service, port);
    const former = this.#builder.formerOf(service);
    // A pod may listen on a number that it does not declare, as the old ones did if the Service already led there.
    if (target === undefined || (typeof target === 'number' && former && targetPortOf(former, port) === target))
      return [selected];
    const declares = (entry: Json): boolean =>
      [valueAt(entry, 'name'), valueAt(entry, 'containerPort')].includes(target);
    const listening: Content = {
      name: `pods with the port ${target}`,
      isIn: (manifest) =>
        ['containers', 'initContainers']
          .flatMap((field) => listAt(workloadOf(manifest)?.spec, field))
          .some((container) => listAt(container, 'ports').some(declares)),
    };
    const guess = {
      claim: `Pods are taken to listen on port ${target} only in the revision that declares it.`,
      settle: 'If the old pods listen there too, nothing needs doing.',
    };
    return [selected, typeof target === 'number' ? { ...listening, guess } : listening];
  }
}

/** A port of a Service, by number or by name. */
export function servicePort(port: number | string): Content {
  const isIn = ({ body }: KubeObject): boolean =>
    textAt(body, 'spec', 'type') === 'ExternalName' ||
    listAt(body, 'spec', 'ports').some((one) => numberAt(one, 'port') === port || textAt(one, 'name') === port);
  return { name: `the port ${port}`, isIn };
}

function targetPortOf({ body }: KubeObject, port: number): string | number | undefined {
  const entry = listAt(body, 'spec', 'ports').find((one) => numberAt(one, 'port') === port);
  return entry === undefined ? undefined : (numberAt(entry, 'targetPort') ?? textAt(entry, 'targetPort') ?? port);
}
