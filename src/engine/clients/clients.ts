import type { Cluster } from '../../cluster/port.ts';
import type { Advise } from '../../model/advice.ts';
import type { Clock } from '../../model/clock.ts';
import type { Rule } from '../../needs/rules/rule.ts';

/** The clusters, the clock and the rules with which the engine works. */
export interface Clients {
  /** The cluster that holds the ledger, the Lease and every object that names no destination. */
  readonly cluster: Cluster;
  /** Returns the cluster of a destination, if it can be reached. By default only `cluster` is used. */
  readonly destination?: (name: string | undefined) => Cluster | undefined;
  /** The name of the kubeconfig context that `cluster` came from. */
  readonly context?: string;
  readonly clock: Clock;
  /** Rules about operators that apply in addition to a revision's own. */
  readonly rules: readonly Rule[];
  /** Words the advice in refusals. By default it names the CLI's flags. */
  readonly advise?: Advise;
}

export function clusterFor(clients: Clients, name: string | undefined): Cluster | undefined {
  return clients.destination?.(name) ?? (name === undefined ? clients.cluster : undefined);
}
