// What keeps two pods off one node. From the NodePorts and InterPodAffinity plugins of Kubernetes' scheduler.
import { isDeepStrictEqual } from 'node:util';
import { distinct } from '../model/collections.ts';
import { listAt, numberAt, recordAt, textAt, textsAt, valueAt, type Json } from '../model/json.ts';
import type { Workload } from '../model/workload.ts';
import { matchesLabelSelector } from './label-selector.ts';

export const HOSTNAME = 'kubernetes.io/hostname';
export const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';

interface HostPort {
  /** As in `80/TCP`. */
  readonly port: string;
  /** Absent if it is taken on all addresses. */
  readonly address?: string;
}

export function isSidecar(initContainer: Json): boolean {
  return textAt(initContainer, 'restartPolicy') === 'Always';
}

/** With hostNetwork, each container port is a host port. */
export function hostPortsOf({ spec }: Workload): HostPort[] {
  const running = [...listAt(spec, 'containers'), ...listAt(spec, 'initContainers').filter(isSidecar)];
  return running
    .flatMap((container) => listAt(container, 'ports'))
    .flatMap((port) => {
      const number = numberAt(port, spec.hostNetwork === true ? 'containerPort' : 'hostPort');
      const address = textAt(port, 'hostIP')?.replace('0.0.0.0', '') || undefined;
      return number ? { port: `${number}/${textAt(port, 'protocol') ?? 'TCP'}`, address } : [];
    });
}

export function sharedHostPort(one: Workload, other: Workload): string | undefined {
  const taken = hostPortsOf(other);
  return hostPortsOf(one).find(({ port, address }) =>
    taken.some((its) => its.port === port && (!address || !its.address || address === its.address)),
  )?.port;
}

export function hasAntiAffinity({ spec }: Workload): boolean {
  return listAt(spec, 'affinity', 'podAntiAffinity', REQUIRED).length > 0;
}

/** Returns the topology key of a required anti-affinity of one workload's pods to the other's. It works both ways. */
export function repellingKey(one: Workload, other: Workload): string | undefined {
  const keyOf = (from: Workload, to: Workload): string | undefined => {
    const term = listAt(from.spec, 'affinity', 'podAntiAffinity', REQUIRED).find((each) => selectsPods(each, from, to));
    return textAt(term, 'topologyKey');
  };
  return keyOf(one, other) ?? keyOf(other, one);
}

/** The two have different templates, so a term that tells revisions apart does not select the other's pods. */
function selectsPods(term: Json, from: Workload, to: Workload): boolean {
  const selector = valueAt(term, 'labelSelector');
  const namespaces = textsAt(term, 'namespaces');
  const isSame = (key: string): boolean => !/pod-template-hash$|^controller-revision-hash$/.test(key) && agree(key);
  const agree = (key: string): boolean => from.podLabels[key] === to.podLabels[key];
  return (
    selector != null &&
    (namespaces.length > 0 ? namespaces : [from.object.home]).includes(to.object.home) &&
    matchesLabelSelector(selector, to.podLabels) &&
    textsAt(term, 'matchLabelKeys').every(isSame) &&
    !textsAt(term, 'mismatchLabelKeys').some(isSame)
  );
}

/** Whether a required affinity puts the pods on the node of the other's. */
export function followsToNode({ spec }: Workload, { podLabels }: Workload): boolean {
  return listAt(spec, 'affinity', 'podAffinity', REQUIRED).some(
    (term) =>
      textAt(term, 'topologyKey') === HOSTNAME && matchesLabelSelector(valueAt(term, 'labelSelector'), podLabels),
  );
}

/** Returns the values of a node label to which the pods are confined, or nothing if the manifest does not list them. */
export function domainsOf({ spec }: Workload, key: string): string[] | undefined {
  const named = (key === HOSTNAME && textAt(spec, 'nodeName')) || textAt(spec, 'nodeSelector', key);
  return named ? [named] : domainsIn(valueAt(spec, 'affinity', 'nodeAffinity', REQUIRED), key);
}

/** The same for a node selector, whose terms are alternatives. */
export function domainsIn(nodeSelector: Json | undefined, key: string): string[] | undefined {
  const keys = key === HOSTNAME ? [key, 'metadata.name'] : [key];
  const lists = listAt(nodeSelector, 'nodeSelectorTerms').map((term) =>
    [...listAt(term, 'matchExpressions'), ...listAt(term, 'matchFields')].find(
      (one) => keys.includes(textAt(one, 'key') ?? '') && textAt(one, 'operator') === 'In',
    ),
  );
  if (lists.length === 0 || lists.includes(undefined)) return undefined;
  return distinct(lists.flatMap((list) => textsAt(list, 'values')));
}

/** Whether the manifests rule out that the two share a node. */
export function areKeptApart(one: Workload, other: Workload): boolean {
  return [HOSTNAME, ...[one, other].flatMap(({ spec }) => Object.keys(recordAt(spec, 'nodeSelector')))].some((key) => {
    const [own, its] = [domainsOf(one, key), domainsOf(other, key)];
    return own && its && !own.some((value) => its.includes(value));
  });
}

/** Whether each node that the pods may get is also one that the other's may get, as far as labels decide. */
export function isConfinedTo({ spec }: Workload, { spec: wider }: Workload): boolean {
  const required = (of: Json): Json | undefined => valueAt(of, 'affinity', 'nodeAffinity', REQUIRED);
  return (
    (required(wider) === undefined || isDeepStrictEqual(required(spec), required(wider))) &&
    Object.entries(recordAt(wider, 'nodeSelector')).every(
      ([key, value]) => (textAt(spec, 'nodeSelector', key) ?? (key.endsWith('/os') ? 'linux' : undefined)) === value,
    )
  );
}
