import type { StackFlags } from '../cli/options/stack.ts';
import { connect } from '../cluster/kube/connect.ts';
import type { Cluster } from '../cluster/port.ts';
import type { Site } from '../engine/site.ts';
import { shippedRules } from '../load/config/shipped-rules.ts';
import { systemClock } from '../model/clock.ts';

/** Connects to the stack's cluster and to its mapped destinations, for the length of `work`. */
export async function atSite<T>(
  flags: Omit<StackFlags, 'format'>,
  work: (site: Site, namespace: string) => Promise<T>,
): Promise<T> {
  const { cluster, namespace } = await connect(flags);
  const destinations = new Map<string | undefined, Cluster>([[undefined, cluster]]);
  try {
    for (const mapping of flags.destination ?? []) {
      const [name, context] = mapping.split(/=(.*)/);
      destinations.set(name, (await connect({ kubeconfig: flags.kubeconfig, context })).cluster);
    }
    const destination = (name: string | undefined): Cluster | undefined => destinations.get(name);
    return await work(
      { cluster, destination, clock: systemClock, rules: shippedRules() },
      flags.namespace ?? namespace,
    );
  } finally {
    for (const each of destinations.values()) each.close();
  }
}
