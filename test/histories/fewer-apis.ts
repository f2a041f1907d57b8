import type { Channel } from '../../src/cluster/kube/transport.ts';
import type { Names } from './items.ts';

const GROUPS = ['apps', 'batch', 'apiextensions.k8s.io', 'admissionregistration.k8s.io'];
const UNUSED_KINDS =
  /^(PodTemplate|LimitRange|ReplicationController|ResourceQuota|DaemonSet|CronJob|.*AdmissionPolicy.*)$/;
/** The discovery documents of Kubernetes' own groups, which never change. */
const STATIC_PATH = /^\/(api|apis\/(apps|batch|[\w.]+\.k8s\.io))(\/v\w+)?$/;
const documents = new Map<string, any>();

/**
 * Leaves out of discovery the kinds that a history has no objects of, and the groups of other histories. Before it
 * deletes anything Tideway lists every kind, and those empty lists would be most of the cost of a history.
 */
export function withFewerApis(channel: Channel, { widgets, gadgets }: Names): Channel {
  const groups = [...GROUPS, widgets, gadgets];
  return {
    ...channel,
    async call(call) {
      // Helm's requests pass through as text.
      if (call.isText) return channel.call(call);
      const answer: any = documents.get(call.path) ?? (await channel.call(call));
      if (call.path === '/apis')
        return { ...answer, groups: answer.groups.filter(({ name }) => groups.includes(name)) };
      if (!STATIC_PATH.test(call.path)) return answer;
      documents.set(call.path, answer);
      return { ...answer, resources: answer.resources?.filter(({ kind }) => !UNUSED_KINDS.test(kind)) };
    },
  };
}
