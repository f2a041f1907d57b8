// Tells whether Grove's own operator runs anywhere in the cluster.
import { Informer, objectKey } from '../../cluster/informer.ts';
import { durationOf, expiryOf, LEASES } from '../../cluster/lease.ts';
import type { ResourceType } from '../../cluster/port.ts';
import { knownType } from '../../controller-runtime/resource-types.ts';
import type { PolicyRule, Runtime } from '../../controller-runtime/runtime.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { numberAt } from '../../model/json.ts';
import { messageOf } from '../../model/problem.ts';

/** The Deployment is there before the operator's first write. The Lease also shows one that is installed otherwise. */
const SIGNS = [
  { type: knownType('apps/v1', 'Deployment'), name: 'grove-operator' },
  { type: LEASES, name: 'grove-operator-leader-election' },
] as const;
/** How far behind ours the clock of the Lease's holder may be. */
const CLOCK_SKEW = 60_000;

export const OPERATOR_WATCH_RULES: PolicyRule[] = SIGNS.map(({ type, name }) => ({
  apiGroups: [type.group],
  resources: [type.plural],
  resourceNames: [name],
  verbs: ['list', 'watch'],
}));

/**
 * Calls back with the object that shows the operator, or with nothing if it does not run: once when that is known,
 * and then whenever it may have changed.
 */
export async function watchGroveOperator(runtime: Runtime, onSign: (sign: string | undefined) => void): Promise<void> {
  const { clock, signal } = runtime;
  const [deployments, leases] = await Promise.all([watchNamed(runtime, SIGNS[0]), watchNamed(runtime, SIGNS[1])]);
  /** When each held Lease lapses, by our clock. */
  const lapses = new Map<string, number>();
  let cancelTimer = (): void => undefined;
  const report = (): void => {
    cancelTimer();
    if (signal.aborted) return;
    const deployment = [...deployments.all()].find(hasPods);
    const [lease, lapse] = [...lapses].find(([, time]) => time > clock.now()) ?? [];
    if (lapse) cancelTimer = clock.after(Math.min(lapse - clock.now(), CLOCK_SKEW), report);
    onSign(deployment ? `Deployment ${objectKey(deployment)}` : lease && `Lease ${lease}`);
  };
  signal.addEventListener('abort', report);
  let isKnown = false;
  leases.onChange((before, after) => {
    const expiry = after && expiryOf(after);
    const key = objectKey((after ?? before)!);
    if (!after || expiry === undefined || (!before && expiry < clock.now() - CLOCK_SKEW)) lapses.delete(key);
    else lapses.set(key, Math.max(expiry || 0, clock.now() + durationOf(after)));
    if (isKnown) report();
  });
  deployments.onChange(() => isKnown && report());
  isKnown = true;
  report();
}

function hasPods(deployment: LiveObject): boolean {
  return (numberAt(deployment, 'spec', 'replicas') ?? 1) + (numberAt(deployment, 'status', 'replicas') ?? 0) > 0;
}

/** Watches every namespace, whatever the shard, since Grove's operator serves them all. */
async function watchNamed(
  { cluster, clock, signal, log }: Runtime,
  { type, name }: { type: ResourceType; name: string },
): Promise<Informer> {
  const informer = new Informer(type);
  const onError = (error: unknown): void =>
    log.warn("Looking for Grove's operator failed, and will be tried again", {
      error: messageOf(error),
      help: 'Apply what `tideway manifests --serve-grove` prints.',
    });
  await informer.start(cluster, { type, fields: { 'metadata.name': name } }, { clock, signal, onError });
  signal.throwIfAborted();
  return informer;
}
