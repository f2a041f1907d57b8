import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Informer } from '../cluster/informer.ts';

/** The metrics common to all controllers. A controller adds its own to `registry`. */
export class Metrics {
  readonly registry = new Registry();
  /** By the queue's name. They are called at each scrape. */
  readonly depths = new Map<string, () => number>();
  readonly caches = new Set<Pick<Informer, 'type' | 'size'>>();

  readonly leader = new Gauge({
    name: 'tideway_leader',
    help: '1 while this process runs the controllers, 0 while it stands by.',
    registers: [this.registry],
  });
  readonly reconciles = new Histogram({
    name: 'tideway_reconcile_seconds',
    help: 'How long each reconciliation took.',
    labelNames: ['queue', 'result'],
    buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 10, 60],
    registers: [this.registry],
  });
  readonly writes = new Counter({
    name: 'tideway_api_writes_total',
    help: 'Writes sent to the API server, other than those to the Lease.',
    labelNames: ['verb', 'kind'],
    registers: [this.registry],
  });
  readonly watchErrors = new Counter({
    name: 'tideway_watch_errors_total',
    help: 'Lists and watches that failed.',
    labelNames: ['kind'],
    registers: [this.registry],
  });

  constructor() {
    this.#sample('tideway_queue_depth', 'Keys waiting to be reconciled.', 'queue', () =>
      [...this.depths].map(([queue, read]) => [queue, read()]),
    );
    this.#sample('tideway_cached_objects', 'Objects held in memory.', 'kind', () =>
      [...this.caches].map(({ type, size }) => [`${type.kind}.${type.group || 'core'}`, size]),
    );
  }

  #sample(name: string, help: string, label: string, read: () => [string, number][]): void {
    const gauge: Gauge = new Gauge({
      name,
      help,
      labelNames: [label],
      registers: [this.registry],
      collect() {
        gauge.reset();
        for (const [value, count] of read()) gauge.inc({ [label]: value }, count);
      },
    });
  }
}
