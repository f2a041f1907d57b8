import { runAsLeader } from '../../src/controller-runtime/leader-election.ts';
import { jsonLog } from '../../src/controller-runtime/log.ts';
import { Metrics } from '../../src/controller-runtime/metrics.ts';
import type { Runtime } from '../../src/controller-runtime/runtime.ts';
import { shardName, type Shard } from '../../src/controller-runtime/shard.ts';
import { sleep } from '../../src/model/clock.ts';
import type { seeded } from '../seeded.ts';
import { Process, type Options, type Write } from './process.ts';
import type { World } from './world.ts';

/** Longer than the longest pause before a retry. */
const PATIENCE = 700_000;
const QUIET_TIME = 3000;
const OWN_FAULT =
  /Cannot (read|add) prop|read only prop|is not a function|is not iterable|Cannot destructure|Maximum call stack/;

export interface Subject {
  /** The selector of each shard. Without it, one shard has all objects. */
  readonly selectors?: readonly Shard['labels'][];
  start(runtime: Runtime): Promise<void>;
  /** For each new process: what sees its writes, and what its watches tell it. */
  oversee(): Pick<Options, 'onHear'> & Required<Pick<Options, 'land'>>;
}

/** One or two copies of each shard under leader election. Each is started again whenever it ends. */
export class Rivals {
  readonly violations: string[] = [];
  readonly #living = new Map<Process, Options>();
  #births = 0;
  #lastWrite = 0;
  readonly #leaders = new Map<string, string | undefined>();
  #isCalm = false;

  constructor(
    private readonly world: World,
    private readonly random: ReturnType<typeof seeded>,
    private readonly subject: Subject,
    private readonly trace?: (line: string) => void,
  ) {
    world.cluster.onChange((_, live: any) => {
      if (live.kind === 'Lease') this.#leaders.set(live.metadata.name, live.spec.holderIdentity);
    });
  }

  say(who: string, what: string): void {
    this.trace?.(`${(this.world.clock.now() % 1e6) / 1000} ${who} ${what}`);
  }

  /** Runs the controllers in bad weather, while others act at random times. */
  async storm(act: () => Promise<unknown>): Promise<void> {
    const { between, pick } = this.random;
    const { clock, weather } = this.world;
    weather.faults = pick([0, 3, 10, 20]);
    for (const labels of this.subject.selectors ?? [{}])
      for (let copies = between(1, 2); copies > 0; copies--) void this.#keepRunning({ namespaces: [], labels });
    for (let acts = between(2, 10); acts > 0; acts--) {
      await sleep(clock, between(0, pick([100, 2000, 6000, 20_000])));
      await act();
    }
    await sleep(clock, between(0, 10_000));
    // The processes live on, since a restart would hide one that is stuck.
    this.#isCalm = true;
    weather.faults = 0;
    for (const options of this.#living.values()) options.diesAt = options.outage = undefined;
    this.say('weather', 'is calm');
  }

  /** Waits until nothing is amiss and the writes have stopped. Gives whether that came about. */
  async settle(whatIsAmiss: () => string | undefined): Promise<boolean> {
    const { clock } = this.world;
    const amiss = () => whatIsAmiss() ?? (clock.now() - this.#lastWrite < QUIET_TIME ? 'the writes go on' : undefined);
    for (const deadline = clock.now() + PATIENCE; amiss() && clock.now() < deadline;) await sleep(clock, 1000);
    if (amiss()) this.violations.push(`it does not converge: ${amiss()}`);
    return !amiss();
  }

  async #keepRunning(shard: Shard): Promise<void> {
    for (;;) {
      await this.#live(`controller-${++this.#births}`, shard);
      await sleep(this.world.clock, this.random.between(0, 3000));
    }
  }

  async #live(holder: string, shard: Shard): Promise<void> {
    const { between, chance } = this.random;
    const { cluster, clock, weather } = this.world;
    const { land, onHear } = this.subject.oversee();
    const cutAt = clock.now() + between(0, 15_000);
    const options: Options = {
      weather,
      onHear,
      longestStall: 10_000,
      diesAt: !this.#isCalm && chance(60) ? between(0, 120) : undefined,
      outage: chance(2 * weather.faults) ? [cutAt, cutAt + between(0, 30_000)] : undefined,
      olderStateOf: (live) => this.world.olderStateOf(live),
      land: (write, act) => (this.#notice(holder, shardName(shard), write) ? land(write, act) : act()),
    };
    const process = new Process(cluster, clock, this.random, options);
    this.#living.set(process, options);
    const terminate = new AbortController();
    if (chance(25)) process.clock.after(between(0, 15_000), () => this.#isCalm || terminate.abort());
    const hear = (line: string) => {
      // Each synthesis has a random name.
      this.say(holder, line.replace(/"time":".*?",|[\da-f-]{36}/g, ''));
      if (OWN_FAULT.test(line)) this.violations.push(`bug: ${line}`);
    };
    const surroundings = {
      cluster: process.cluster,
      clock: process.clock,
      shard,
      metrics: new Metrics(),
      random: () => between(0, 999) / 1000,
      log: jsonLog(clock, 'info', hear),
    };
    const term = { election: { namespace: 'kube-system', holder }, start: this.subject.start };
    const ending = runAsLeader(surroundings, term, terminate.signal).then(() => 'stopped', String);
    hear(await Promise.race([ending, process.died.then(() => 'killed')]));
    process.kill();
    this.#living.delete(process);
  }

  /** Gives whether the write is part of the controller's work. */
  #notice(holder: string, lease: string, { verb, address: { type, name }, isDryRun }: Write): boolean {
    if (isDryRun || type.kind === 'Event' || (type.kind === 'Lease' && name === lease)) return false;
    this.#lastWrite = this.world.clock.now();
    this.say(holder, `${verb} ${type.kind} ${name}`);
    if (this.#leaders.get(lease) !== holder) this.violations.push(`${verb} ${name}: ${holder} does not lead`);
    return true;
  }
}
