import type { LiveObject } from '../../kube/live-object.ts';
import { containerStatusesOf } from '../../kube/pods.ts';
import { secretsNamedIn } from '../../kube/secrets/values.ts';
import { numberAt, textAt, valueAt, type Json } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { shortened } from '../../model/phrases.ts';
import { bestEffort } from '../clients/deadline.ts';
import type { Requests } from '../clients/requests.ts';
import { SECRETS } from '../ledger/secret-store.ts';
import type { PreparedRun } from '../prepare/prepared-run.ts';
import { maskerWith } from '../prepare/run-maskers.ts';
import type { LogTail } from '../walk/run-events.ts';

const LINES = 20;
const LONGEST_LINE = 500;
const LONGEST_LOG = 2 ** 20;
const READ_TIMEOUT = 5000;

export function failedContainerOf(pod: LiveObject): Json | undefined {
  return containerStatusesOf(pod).find((status) => numberAt(terminationOf(status), 'exitCode'));
}

/**
 * Returns the end of a failed container's log, or else its termination message. A log that cannot be read gives
 * `undefined`.
 */
export async function logTailOf(
  requests: Requests,
  prepared: PreparedRun,
  about: KubeObject,
  pod: LiveObject,
): Promise<LogTail | undefined> {
  const status = failedContainerOf(pod);
  const container = textAt(status, 'name') ?? textAt(pod, 'spec', 'containers', 0, 'name')!;
  const { name, namespace = '' } = pod.metadata;
  const cluster = requests.clusterOf(about);
  const read = async (): Promise<LogTail | undefined> => {
    const previous = valueAt(status, 'state', 'running') !== undefined;
    const path = `/api/v1/namespaces/${namespace}/pods/${name}/log`;
    const query = `container=${container}&previous=${previous}&tailLines=${LINES}&limitBytes=${LONGEST_LOG}`;
    const [log, { secrets, hasUnreadable }] = await Promise.all([
      cluster.getRaw?.(`${path}?${query}`, '*/*').catch(() => undefined),
      secretsOfPod(requests, about, namespace, pod.spec),
    ]);
    if (hasUnreadable) return undefined;
    const text = maskerWith(prepared, secrets)(log || (textAt(terminationOf(status), 'message') ?? '')).trimEnd();
    const lines = text.split(/\r?\n/).slice(-LINES);
    return text ? { pod: name, container, lines: lines.map((line) => shortened(line, LONGEST_LINE)) } : undefined;
  };
  return bestEffort(requests.clients.clock, READ_TIMEOUT, read());
}

function terminationOf(status: Json | undefined): Json | undefined {
  return valueAt(status, 'state', 'terminated') ?? valueAt(status, 'lastState', 'terminated');
}

/** Reads the Secrets that a pod uses, which need not be the stack's. The pod is in the cluster of `about`. */
export async function secretsOfPod(
  requests: Requests,
  about: KubeObject,
  namespace: string,
  spec: Json | undefined,
): Promise<{ secrets: LiveObject[]; hasUnreadable: boolean; hasMissing: boolean }> {
  const read = (name: string): Promise<LiveObject | undefined> =>
    requests.send((cluster) => cluster.get({ type: SECRETS, namespace, name }), { about, brief: true });
  const reads = await Promise.allSettled(secretsNamedIn(spec).map(read));
  return {
    secrets: reads.flatMap((each) => (each.status === 'fulfilled' && each.value ? [each.value] : [])),
    hasUnreadable: reads.some(({ status }) => status === 'rejected'),
    hasMissing: reads.some((each) => each.status === 'fulfilled' && !each.value),
  };
}
