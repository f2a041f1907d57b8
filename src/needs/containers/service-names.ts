// Resolves a host name as the cluster's DNS does for a pod.
import { listAt, textAt, textsAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Workload } from '../../model/workload.ts';
import type { ObjectIndex } from '../builder/object-index.ts';

export interface NamedService {
  readonly service: KubeObject;
  /** Set if the name is that of one pod of this StatefulSet. */
  readonly statefulSet?: KubeObject;
}

export function isHeadless({ body }: KubeObject): boolean {
  return textAt(body, 'spec', 'clusterIP') === 'None';
}

export function serviceNamed(index: ObjectIndex, { object, spec }: Workload, host: string): NamedService | undefined {
  const policy = textAt(spec, 'dnsPolicy') ?? 'ClusterFirst';
  const usesClusterDns = policy === (valueAt(spec, 'hostNetwork') === true ? 'ClusterFirstWithHostNet' : policy);
  if (!usesClusterDns || !policy.startsWith('ClusterFirst')) return undefined;
  if (listAt(spec, 'hostAliases').some((alias) => textsAt(alias, 'hostnames').includes(host))) return undefined;

  // Any domain but the usual one may be another cluster's.
  const name = host.replace(/\.svc(\.cluster(\.local)?)?$/, '');
  const labels = name.split('.');
  const ofService = ([service = '', namespace, ...rest]: readonly string[]): KubeObject | undefined =>
    rest.length > 0 || (name !== host && !namespace) ? undefined : index.find(object, 'Service', service, namespace)[0];
  const direct = ofService(labels);
  if (direct) return { service: direct };
  const service = ofService(labels.slice(1));
  const statefulSet = service && statefulSetOfPod(index, service, labels[0]!);
  return statefulSet && textAt(statefulSet.body, 'spec', 'serviceName') === service.name
    ? { service, statefulSet }
    : undefined;
}

export function statefulSetOfPod(
  index: ObjectIndex,
  from: KubeObject,
  pod: string,
  namespace?: string,
): KubeObject | undefined {
  const [, name] = /^(.+)-\d+$/.exec(pod) ?? [];
  return name ? index.find(from, 'StatefulSet.apps', name, namespace)[0] : undefined;
}
