import type { Cluster } from '../../cluster/port.ts';
import type { Advise } from '../../model/advice.ts';
import type { Clock } from '../../model/clock.ts';
import type { Rule } from '../../needs/rules/rule.ts';

/** Where the engine works. */
export interface Site {
  /** It holds the ledger and the Lease, and the objects that name no other cluster. */
  readonly cluster: Cluster;
  /** The cluster of a destination, if it can be reached. By default, objects go to `cluster` and nowhere else. */
  readonly destination?: (name: string | undefined) => Cluster | undefined;
  readonly clock: Clock;
  /** What is known of operators, besides a revision's own rules. */
  readonly rules: readonly Rule[];
  /** Words the advice in refusals. By default it names the CLI's flags. */
  readonly advise?: Advise;
}

export function clusterFor(site: Site, name: string | undefined): Cluster | undefined {
  return site.destination?.(name) ?? (name === undefined ? site.cluster : undefined);
}
