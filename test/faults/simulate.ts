import { applyStack, deleteStack } from '../../src/engine/operations.ts';
import { sleep } from '../../src/model/clock.ts';
import { stackStateOf } from '../../src/revision/state.ts';
import { desiredOf } from '../engine/rig.ts';
import { seeded } from '../seeded.ts';
import { Process } from './process.ts';
import { ID, Referee } from './referee.ts';
import { manifestOf, randomRevision, type Item } from './revisions.ts';
import { isOurs, isReadyAs, World } from './world.ts';

/** The engine through one stormy history, and then in a calm. Gives the promises that it broke. */
export function simulate(seed: number, trace?: (line: string) => void): Promise<string[]> {
  const random = seeded(seed);
  const world = new World(random);
  const referee = new Referee(world);
  const { clock, cluster, weather } = world;
  let runs = 0;

  /** An apply of `items`, or else a teardown. Gives how it ended. */
  async function run(items: Item[] | undefined, diesAt?: number, interruptedAfter?: number): Promise<string> {
    const holder = `run-${++runs}`;
    const say = (text: string) => trace?.(`${(clock.now() % 1e6) / 1000} ${holder} ${text}`);
    const watch = referee.watch(items);
    const land: typeof watch = (write, act) => (say(`${write.verb} ${write.address.name}`), watch(write, act));
    const cutAt = clock.now() + random.between(0, 2000);
    const outage = random.chance(weather.faults)
      ? ([cutAt, cutAt + random.between(0, 30_000)] as [number, number])
      : undefined;
    const process = new Process(cluster, clock, random, {
      weather,
      diesAt,
      outage,
      land,
      olderStateOf: (live) => world.olderStateOf(live),
    });
    const stop = new AbortController();
    if (interruptedAfter !== undefined) process.clock.after(interruptedAfter, () => stop.abort());
    const site = { cluster: process.cluster, clock: process.clock, rules: [] };
    const options = { holder, timeout: 60_000, signal: stop.signal };
    say(items ? JSON.stringify(items) : 'teardown');
    const outcome = items
      ? applyStack(site, { id: ID, desired: desiredOf(items.map(manifestOf)) }, options)
      : deleteStack(site, ID, options);
    const ending = await Promise.race([
      outcome.then((ended) => [ended?.result ?? 'deleted', ended?.message].filter(Boolean).join(': '), describeError),
      process.died.then(() => 'killed'),
    ]);
    process.kill();
    say(ending);
    if (/^bug/.test(ending)) referee.violations.push(ending);
    return ending;
  }

  async function storm(revisions: Item[][]): Promise<void> {
    const { between, chance, pick } = random;
    weather.faults = pick([0, 3, 10, 20]);
    const wild = () =>
      run(
        chance(15) ? undefined : pick(revisions),
        chance(50) ? between(0, 36) : undefined,
        chance(15) ? between(0, 3000) : undefined,
      );
    for (let round = between(1, 4); round > 0; round--) {
      const meddling = Array.from({ length: pick([0, 0, 1, 3]) }, () =>
        sleep(clock, between(0, 2500)).then(() => world.meddle()),
      );
      const rival = chance(30) && sleep(clock, pick([between(0, 2000), between(0, 15_000)])).then(wild);
      await Promise.all([wild(), rival, ...meddling]);
    }
    weather.faults = 0;
    await sleep(clock, 2000);
    await world.removeOthersObjects();
  }

  async function calm(items: Item[]): Promise<void> {
    const expect = (isSo: unknown, what: string) => isSo || referee.violations.push(what);
    let ending = await run(items);
    // A Job that vanished unseen is reported once, and each of the two may have.
    for (let retry = 0; retry < 2 && ending.includes('vanished'); retry++) ending = await run(items);
    expect(ending === 'ready', `the last apply ended with ${ending}`);
    expect(referee.ledger && stackStateOf(referee.ledger.head.tally, false) === 'Ready', 'the stack is not Ready');
    for (const item of items)
      expect(item.kind === 'Job' || isReadyAs(item, world.find(item.name)), `${item.name} is not as declared`);
    const leaked = (declared: Item[]) =>
      world
        .objects()
        .filter(
          (live) =>
            isOurs(live) && live.metadata.name !== 'g' && !declared.some(({ name }) => name === live.metadata.name),
        );
    expect(leaked(items).length === 0, 'an object has leaked');

    ending = await run(undefined);
    expect(ending === 'deleted', `the teardown ended with ${ending}`);
    expect(leaked([]).length === 0, 'an object has outlived the teardown');
    expect(
      ![...cluster.objects()].some(({ kind }) => kind === 'Secret'),
      'a part of the ledger has outlived the teardown',
    );
  }

  const revisions = random.times(2, 3, () => randomRevision(random));
  return clock.run(
    storm(revisions)
      .then(() => calm(random.pick(revisions)))
      .then(() => referee.violations),
  );
}

/** A run may fail in a storm, but not through a fault of the program's own. */
function describeError(error: unknown): string {
  return error instanceof TypeError || error instanceof RangeError ? `bug: ${error.stack}` : `error: ${error}`;
}
