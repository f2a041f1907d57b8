import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { collectDefaultMetrics } from 'prom-client';
import type { ConnectionOptions } from '../../app/connect.ts';
import { connect } from '../../cluster/kube/connect.ts';
import { serveEndpoints, type ListenAddress } from '../../controller-runtime/health-endpoints.ts';
import { runAsLeader, type ElectionOptions, type ElectionState } from '../../controller-runtime/leader-election.ts';
import { jsonLog } from '../../controller-runtime/log.ts';
import { Metrics } from '../../controller-runtime/metrics.ts';
import { checkFilter } from '../../controllers/context/resource-filter.ts';
import { controllersFor, type ControllerSettings } from '../../controllers/controllers.ts';
import { systemClock as clock } from '../../model/clock.ts';
import { messageOf } from '../../model/problem.ts';
import { migrationOf, shardOf, type SharedFlags } from '../options/flags.ts';
import { keepHeapLean } from '../terminal/lean-heap.ts';

const HEAP_GROWTH_PERCENT = 100;

type Flags = ConnectionOptions & SharedFlags & ControllerSettings & { leaderElect: boolean; listen?: ListenAddress };

export async function run(flags: Flags): Promise<number> {
  checkFilter(flags.resourceFilter);
  keepHeapLean(HEAP_GROWTH_PERCENT);
  const settings = { ...flags, migration: migrationOf(flags) };
  const { cluster, namespace, context } = await connect(flags);
  const log = jsonLog(clock, flags.logLevel, (line) => process.stderr.write(`${line}\n`));
  const metrics = new Metrics();
  const stop = new AbortController();
  // Once each, so that a second signal ends the process in the usual way.
  for (const name of ['SIGTERM', 'SIGINT']) process.once(name, () => stop.abort());

  let role: ElectionState = 'starting';
  const holder = `${hostname()}_${randomUUID()}`;
  const term: ElectionOptions = {
    election: flags.leaderElect ? { namespace: flags.namespace ?? namespace, holder } : undefined,
    start: (runtime) => Promise.all(controllersFor(flags).map((controller) => controller.start(runtime, settings))),
    onRole: (next) => (role = next),
  };
  const endpoints = flags.listen && (await serveEndpoints(flags.listen, metrics.registry, () => role));
  if (endpoints) collectDefaultMetrics({ register: metrics.registry });
  log.info('Starting', { context, holder, port: endpoints?.port });
  try {
    await runAsLeader({ cluster, clock, random: Math.random, log, metrics, shard: shardOf(flags) }, term, stop.signal);
    log.info('Stopped');
    return 0;
  } catch (error) {
    log.error('Stopped', { error: messageOf(error) });
    return 1;
  } finally {
    endpoints?.close();
    cluster.close();
  }
}
