// The random histories of test/histories on the embedded cluster, in virtual time, with bad networks and crashes added.
import { EmbeddedCluster } from '../../../src/cluster/embedded/embedded-cluster.ts';
import { VirtualClock } from '../../../src/cluster/embedded/virtual-clock.ts';
import { play, type Client } from '../../histories/play.ts';
import { seeded } from '../../seeded.ts';
import { Process } from '../process.ts';
import { withCachedDiscovery } from './cached-discovery.ts';
import { runWorkloads } from './workloads.ts';

export function simulate(seed: number, trace?: (line: string) => void): Promise<string[]> {
  const clock = new VirtualClock();
  const cluster = new EmbeddedCluster(clock);
  runWorkloads(cluster);
  const network = seeded(seed);

  async function connect(isRun: boolean): Promise<Client> {
    // An even seed has none, and so plays the same history as on a real control plane.
    const mayFail = isRun && seed % 2 === 1;
    const faults = mayFail ? network.pick([0, 0, 10]) : 0;
    const diesAt = mayFail && network.chance(20) ? network.between(0, 40) : undefined;
    const process = new Process(cluster, clock, network, { weather: { faults }, diesAt });
    return { ...process, cluster: withCachedDiscovery(process.cluster), isUnreliable: faults > 0, stop: process.kill };
  }
  return clock.run(play({ cluster, clock, home: 'home', connect }, seed, trace));
}
