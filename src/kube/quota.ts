// What a ResourceQuota counts. From pkg/quota/v1/evaluator/core and the LimitRanger of kubernetes/kubernetes.
import { listAt, recordAt, textAt, textsAt, valueAt, type Json, type JsonObject } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import type { Workload } from '../model/workload.ts';
import { matchesLabelSelector } from './label-selector.ts';
import { parseQuantity } from './quantity.ts';
import { isSidecar } from './scheduling.ts';
import { CLAIM } from './volumes.ts';

/** Quantities are counted in thousandths, so that sums of millicores are exact. */
const UNIT = 1000;

export function amountAt(root: Json | undefined, ...path: string[]): number | undefined {
  const value = valueAt(root, ...path);
  const quantity = typeof value === 'object' ? undefined : parseQuantity(String(value));
  return quantity === undefined ? undefined : Math.round(quantity * UNIT);
}

/** Writes an amount of a resource as a quantity. */
export function amountText(amount: number, resource: string): string {
  const whole = amount / UNIT;
  if (!Number.isInteger(whole)) return `${amount}m`;
  const power = [4, 3, 2, 1].find((one) => whole > 0 && whole % 1024 ** one === 0);
  return power && /memory|storage$|hugepages/.test(resource)
    ? `${whole / 1024 ** power}${'KMGT'[power - 1]}i`
    : `${whole}`;
}

/** Returns what one pod uses of a quota's resource, with the defaults of the namespace's LimitRanges. */
export function usageOfPod({ spec }: Pick<Workload, 'spec'>, resource: string, ranges: readonly KubeObject[]): number {
  if (resource === 'pods' || resource === 'count/pods') return UNIT;
  const [, side = 'requests', name] = /^(?:(requests|limits)\.)?(.*)$/.exec(resource)!;
  const defaults = ranges
    .flatMap(({ body }) => listAt(body, 'spec', 'limits'))
    .filter((limit) => textAt(limit, 'type') === 'Container');
  const first = (sources: readonly Json[], fields: string[]): number | undefined =>
    sources.flatMap((source) => fields.flatMap((field) => amountAt(source, field, name!) ?? []))[0];
  // A request defaults to the limit, and a LimitRange's own fields default to each other.
  const isLimit = side === 'limits';
  const usageOf = (container: Json): number =>
    first([recordAt(container, 'resources')], isLimit ? ['limits'] : ['requests', 'limits']) ??
    first(defaults, isLimit ? ['default', 'max'] : ['defaultRequest', 'default', 'max', 'min']) ??
    0;

  let [sidecars, peak] = [0, 0];
  for (const container of listAt(spec, 'initContainers')) {
    peak = Math.max(peak, sidecars + usageOf(container));
    if (isSidecar(container)) sidecars += usageOf(container);
  }
  const running = listAt(spec, 'containers').reduce<number>((sum, container) => sum + usageOf(container), sidecars);
  return amountAt(spec, 'resources', side, name!) ?? Math.max(running, peak);
}

const COUNTED_BY_NAME = ['services', 'configmaps', 'secrets', 'replicationcontrollers', 'resourcequotas'];

/** Returns what an object uses by existing. */
export function usageOfObject({ type, group, body }: KubeObject, plural: string, resource: string): number {
  if (type === CLAIM) return usageOfClaim(body, resource);
  // A Pod is counted as its workload's.
  if (type === 'Pod') return 0;
  if (resource === `count/${plural}${group && `.${group}`}`) return UNIT;
  if (group === '' && resource === plural && COUNTED_BY_NAME.includes(plural)) return UNIT;
  if (type !== 'Service') return 0;
  const serviceType = textAt(body, 'spec', 'type');
  if (resource === 'services.loadbalancers') return serviceType === 'LoadBalancer' ? UNIT : 0;
  if (resource !== 'services.nodeports' || !hasNodePorts(body)) return 0;
  const allocates = valueAt(body, 'spec', 'allocateLoadBalancerNodePorts') !== false;
  return listAt(body, 'spec', 'ports').filter((port) => allocates || valueAt(port, 'nodePort')).length * UNIT;
}

export function hasNodePorts(service: JsonObject): boolean {
  return ['NodePort', 'LoadBalancer'].includes(textAt(service, 'spec', 'type') ?? '');
}

/** Takes a claim, or a StatefulSet's template for one. */
export function usageOfClaim(claim: Json, resource: string): number {
  const ofClass = `${textAt(claim, 'spec', 'storageClassName')}.storageclass.storage.k8s.io/`;
  const name = resource.replace(ofClass, '').replace('count/', '');
  if (name === 'persistentvolumeclaims') return UNIT;
  return name === 'requests.storage' ? (amountAt(claim, 'spec', 'resources', 'requests', 'storage') ?? 0) : 0;
}

/** A quota with scopes counts only pods. One with a scope that is not known here is taken to count nothing. */
export function isInScope(
  { body }: KubeObject,
  workload: Workload | undefined,
  ranges: readonly KubeObject[],
): boolean {
  const named = textsAt(body, 'spec', 'scopes').map((scopeName): Json => ({ scopeName, operator: 'Exists' }));
  return [...named, ...listAt(body, 'spec', 'scopeSelector', 'matchExpressions')].every((scope) => {
    if (!workload) return false;
    const { activeDeadlineSeconds, priorityClassName } = workload.spec;
    const isBestEffort = ['cpu', 'memory'].every((resource) => usageOfPod(workload, resource, ranges) === 0);
    const matchExpressions = [{ ...recordAt(scope), key: 'class' }];
    const byScope = {
      Terminating: activeDeadlineSeconds != null,
      NotTerminating: activeDeadlineSeconds == null,
      BestEffort: isBestEffort,
      NotBestEffort: !isBestEffort,
      PriorityClass:
        typeof priorityClassName === 'string' &&
        matchesLabelSelector({ matchExpressions }, { class: priorityClassName }),
    };
    return valueAt(byScope, textAt(scope, 'scopeName') ?? '') === true;
  });
}
