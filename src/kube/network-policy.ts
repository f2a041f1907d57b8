// What a NetworkPolicy isolates and allows. Where the manifests cannot tell, it is taken to allow.
import { listAt, numberAt, recordAt, textAt, textsAt, valueAt, type Json } from '../model/json.ts';
import type { KubeObject, StringMap } from '../model/object.ts';
import { matchesLabelSelector } from './label-selector.ts';

export const NETWORK_POLICY = 'NetworkPolicy.networking.k8s.io';
const NAME_LABEL = 'kubernetes.io/metadata.name';

export type Direction = 'Ingress' | 'Egress';

/** The other end of a connection. Labels are `undefined` where they are not known. */
export interface Peer {
  /** Is `undefined` for an address that is no pod's. */
  readonly namespace?: string;
  readonly namespaceLabels?: StringMap;
  readonly podLabels?: StringMap;
}

/** Whether the pods accept or make only the connections that some policy allows, once this one exists. */
export function isolates({ body: { spec } }: KubeObject, podLabels: StringMap, direction: Direction): boolean {
  const types = textsAt(spec, 'policyTypes');
  const isImplied = direction === 'Ingress' || listAt(spec, 'egress').length > 0;
  return (
    (types.length > 0 ? types.includes(direction) : isImplied) &&
    matchesLabelSelector(valueAt(spec, 'podSelector'), podLabels)
  );
}

/** `ports` are those of the receiving pod, of which any may be meant. */
export function mayAllow(
  policy: KubeObject,
  direction: Direction,
  peer: Peer,
  ports: readonly number[] | undefined,
): boolean {
  const [rules, peers] = direction === 'Ingress' ? ['ingress', 'from'] : ['egress', 'to'];
  const anyOrSome = (entries: readonly Json[], test: (entry: Json) => boolean): boolean =>
    entries.length === 0 || entries.some(test);
  return listAt(policy.body, 'spec', rules).some(
    (rule) =>
      anyOrSome(listAt(rule, peers), (entry) => maySelect(entry, policy.namespace, peer)) &&
      anyOrSome(listAt(rule, 'ports'), (entry) => {
        const first = numberAt(entry, 'port');
        return (
          !ports ||
          first === undefined ||
          ports.some((port) => port >= first && port <= (numberAt(entry, 'endPort') ?? first))
        );
      }),
  );
}

function maySelect(entry: Json, home: string, { namespace, namespaceLabels, podLabels }: Peer): boolean {
  if (valueAt(entry, 'ipBlock')) return true;
  if (namespace === undefined || (podLabels && !matchesLabelSelector(valueAt(entry, 'podSelector'), podLabels)))
    return false;
  const selector = valueAt(entry, 'namespaceSelector');
  if (!selector) return namespace === home;
  const keys = [
    ...Object.keys(recordAt(selector, 'matchLabels')),
    ...listAt(selector, 'matchExpressions').map((one) => textAt(one, 'key')),
  ];
  if (!namespaceLabels && keys.some((key) => key !== NAME_LABEL)) return true;
  return matchesLabelSelector(selector, { ...namespaceLabels, [NAME_LABEL]: namespace });
}
