import { connect } from '../cluster/kube/connect.ts';
import type { Cluster } from '../cluster/port.ts';
import type { Clients } from '../engine/clients/clients.ts';
import { shippedRules } from '../load/config/shipped-rules.ts';
import { systemClock } from '../model/clock.ts';

export interface ConnectionOptions {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace?: string;
  /** Each is `CLUSTER=CONTEXT`. */
  readonly destination?: readonly string[];
}

/** Connects to the stack's cluster and to its mapped destinations, for the length of `work`. */
export async function withClients<T>(
  options: ConnectionOptions,
  work: (clients: Clients, namespace: string) => Promise<T>,
): Promise<T> {
  const { cluster, namespace, context: current } = await connect(options);
  const destinations = new Map<string | undefined, Cluster>([[undefined, cluster]]);
  try {
    for (const mapping of options.destination ?? []) {
      const [name, context] = mapping.split(/=(.*)/);
      destinations.set(name, (await connect({ kubeconfig: options.kubeconfig, context })).cluster);
    }
    const destination = (name: string | undefined): Cluster | undefined => destinations.get(name);
    return await work(
      { cluster, destination, context: current, clock: systemClock, rules: shippedRules() },
      options.namespace ?? namespace,
    );
  } finally {
    for (const each of destinations.values()) each.close();
  }
}
