// Plays one random history through the command line, and has the oracle judge each run.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Cluster } from '../../src/cluster/port.ts';
import { sleep, type Clock } from '../../src/model/clock.ts';
import { seeded } from '../seeded.ts';
import { tideway, type Ending } from './command-line.ts';
import { connection, type Outage } from './connection.ts';
import { Author, insisting, randomFlags, randomThemes, type Flags, type Random, type Theme } from './generate.ts';
import { writeInput } from './input.ts';
import { manifestOf, namesFor, servedIn, VERSION_SETS, type Item, type Names } from './items.ts';
import { goneIn, Oracle, type Run } from './oracle.ts';
import { Rivals } from './rivals.ts';
import { addressOf, keyOf, Observer, type Snapshot } from './snapshot.ts';

/** The process of one command. */
export interface Client {
  cluster: Cluster;
  clock: Clock;
  /** Its network is bad, so it may time out. */
  isUnreliable?: boolean;
  /** Resolves if it is killed. */
  died?: Promise<void>;
  stop(): void;
}

/** The cluster that a history is played on. */
export interface Stage {
  /** For the test's own requests. */
  cluster: Cluster;
  clock: Clock;
  /** A namespace that does not exist yet. */
  home: string;
  /** Helm renders against a real server, so there are no charts without one. */
  kubeconfig?: string;
  /** The stage may give a run faults of its own, but not a plan. */
  connect(isRun: boolean): Promise<Client>;
}

interface Step {
  command: Run['command'];
  items: Item[];
  flags: Flags;
  /** The revision to roll back to. */
  revision?: number;
}

const STACK = 'app';
/** In seconds. A run that can finish never needs the long one, and one that may be stuck gets the short one. */
const TIMEOUTS = { long: 480, short: 8 };
/** How long after its timeout a command counts as one that does not end. */
const GRACE = 180_000;

/** Gives the promises that were broken, by the first run that broke any. */
export async function play(stage: Stage, seed: number, trace?: (line: string) => void): Promise<string[]> {
  const folder = mkdtempSync(join(tmpdir(), 'tideway-history-'));
  try {
    return await new History(stage, seed, folder, trace).play();
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

class History {
  readonly #names: Names;
  readonly #themes: Theme[];
  readonly #observer: Observer;
  readonly #rivals: Rivals;
  readonly #oracle: Oracle;
  readonly #broken: string[] = [];
  /** What each revision in the ledger declares. */
  readonly #revisions = new Map<number, Item[]>();
  #snapshot: Snapshot = new Map();
  #runs = 0;

  constructor(
    private readonly stage: Stage,
    private readonly seed: number,
    private readonly folder: string,
    private readonly trace: (line: string) => void = () => {},
  ) {
    this.#names = namesFor(stage.home);
    this.#themes = randomThemes(seeded(seed)).filter((theme) => theme !== 'charts' || stage.kubeconfig);
    this.#observer = new Observer(stage.cluster, stage.clock, this.#names);
    this.#rivals = new Rivals(stage.cluster, this.#names, this.#themes);
    this.#oracle = new Oracle(stage.home);
  }

  async play(): Promise<string[]> {
    this.trace(`themes: ${this.#themes.join(', ')}`);
    const home = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: this.#names.home } };
    await this.stage.cluster.create(addressOf(home), home, { manager: 'platform' });
    if (this.#themes.includes('gadgets')) await this.#rivals.installGadgets();
    this.#snapshot = (await this.#observer.settle()).settled;

    const author = new Author(this.#themes);
    const length = this.#themes.includes('charts') ? 3 : this.#randomFor(0).between(4, 6);
    let accepted: Item[] | undefined;
    for (let turn = 1; turn <= length && this.#broken.length === 0; turn++) {
      const random = this.#randomFor(turn);
      if (accepted) await this.#letRivalsAct(random);
      const step = this.#stepFor(random, author, accepted, turn === length);
      let exitCode = await this.#run(step, random);
      if (exitCode !== 0 && this.#broken.length === 0 && random.chance(70))
        exitCode = await this.#run({ ...step, flags: insisting(step.flags, random) }, random);
      if (step.command !== 'delete' && (exitCode === 0 || !accepted || random.chance(30))) accepted = step.items;
    }
    return this.#broken;
  }

  /** Each turn has its own stream, so that a race on a real server changes as little of a history as it can. */
  #randomFor(turn: number): Random {
    return seeded((this.seed + 1) * 16 + turn + 2 ** 30);
  }

  async #letRivalsAct(random: Random): Promise<void> {
    for (let acts = random.between(0, 3); acts > 0; acts--) {
      const deed = await this.#rivals.act(this.#snapshot, random);
      if (!deed) continue;
      this.trace(deed);
      this.#snapshot = (await this.#observer.settle()).settled;
    }
  }

  #stepFor(random: Random, author: Author, accepted: Item[] | undefined, isLast: boolean): Step {
    const flags = randomFlags(random);
    const { gadgetVersions } = this.#rivals;
    // A rollback to a version of Gadget that is no longer served would wait for the whole long timeout.
    flags.rollbackOnFailure &&= gadgetVersions === VERSION_SETS[0];
    if (!accepted) return { command: 'apply', items: author.first(random, gadgetVersions), flags };
    if (random.chance(isLast ? 50 : 4)) return { command: 'delete', items: [], flags };
    const earlier = [...this.#revisions].slice(0, -1);
    if (earlier.length > 0 && random.chance(25)) {
      const [revision, items] = random.pick(earlier);
      return { command: 'rollback', revision, items, flags };
    }
    return { command: 'apply', items: author.next(accepted, random, gadgetVersions), flags };
  }

  async #run(step: Step, random: Random): Promise<number | undefined> {
    const { command, items } = step;
    const { home } = this.#names;
    const manifests = items.map((item) => manifestOf(item, this.#names));
    const input = ['-f', writeInput(join(this.folder, `${++this.#runs}`), manifests, this.#themes.includes('charts'))];
    const flags = flagsOf(command, step.flags);
    const outage = this.#outageFor(random);
    const served = servedIn(this.#rivals.gadgetVersions);
    const mayBeStuck =
      outage?.length === Infinity || items.some(({ kind, version }) => kind === 'Gadget' && !served.includes(version!));
    const timeout = mayBeStuck ? TIMEOUTS.short : TIMEOUTS.long;

    this.trace(`\nrun ${this.#runs}: ${[command, step.revision ?? [], argumentsOf(command, flags)].flat().join(' ')}`);
    for (const item of items) this.trace(`  declares ${JSON.stringify(item)}`);
    if (outage)
      this.trace(`  discovery of ${outage.group} fails ${outage.length} times, after ${outage.after} answers`);
    const plan = command === 'delete' ? undefined : await this.#invoke('plan', input, flags, TIMEOUTS.long);
    for (const change of plan?.json?.changes ?? []) this.trace(`  plan: ${describeChange(change)}`);
    const subject = { apply: input, rollback: [String(step.revision)], delete: [] }[command];
    const ending = await this.#invoke(command, [...subject, `--timeout=${timeout}s`], flags, timeout, outage);

    const { atOnce, settled } = await this.#observer.settle();
    const run: Run = {
      ...{ command, flags, manifests, plan: plan?.json, exitCode: ending?.exitCode, result: ending?.json },
      invalid: manifests.filter((_, index) => items[index].isInvalid).map((manifest) => keyOf(manifest, home)),
      ...{ before: this.#snapshot, atOnce, settled },
    };
    for (const key of goneIn(run).keys()) this.trace(`  gone: ${key}`);
    this.#broken.push(...this.#oracle.judge(run).map((promise) => `run ${this.#runs}: ${promise}`));
    this.#snapshot = settled;
    this.#noteRevisions(step, ending);
    return ending?.exitCode;
  }

  #outageFor({ chance, pick }: Random): Outage | undefined {
    const groups = (['widgets', 'gadgets'] as const).filter((theme) => this.#themes.includes(theme));
    if (groups.length === 0 || !chance(40)) return undefined;
    // Tideway tries a request seven times before its first write.
    return { group: this.#names[pick(groups)], after: pick([0, 0, 0, 1, 2]), length: pick([2, 7, 14, 14, Infinity]) };
  }

  /** Runs one command, and holds it to the promise that it ends. Gives nothing if it was killed or did not end. */
  async #invoke(
    command: string,
    args: string[],
    flags: Flags,
    timeout: number,
    outage?: Outage,
  ): Promise<Ending | undefined> {
    const { home, kubeconfig, clock } = this.stage;
    const broken = new Set<string>();
    const client = await this.stage.connect(command !== 'plan');
    const cluster = connection(client.cluster, outage, ({ type, name }) =>
      broken.add(`writes ${type.kind} ${name} in a loop`),
    );
    const place = ['-n', home, ...(kubeconfig ? [`--kubeconfig=${kubeconfig}`] : [])];
    const over = new AbortController();
    const ending = await Promise.race([
      tideway([command, STACK, ...args, ...argumentsOf(command, flags), ...place], cluster, client.clock),
      // The rollback after a failure has a timeout of its own.
      sleep(clock, timeout * 1000 * (flags.rollbackOnFailure ? 2 : 1) + GRACE, over.signal).then(() => {
        if (!over.signal.aborted) broken.add('does not end');
      }),
      ...(client.died ? [client.died] : []),
    ]);
    over.abort();
    client.stop();

    if (ending?.crash) broken.add(`crashes: ${ending.crash.stack}`);
    if (ending?.json?.result === 'timeout' && timeout === TIMEOUTS.long && !client.isUnreliable)
      broken.add(`times out with nothing in its way: ${JSON.stringify(ending.json.holdups)}`);
    this.#broken.push(...[...broken].map((promise) => `run ${this.#runs}: ${command} ${promise}`));
    this.trace(`  ${command} ${ending ? describeEnding(ending) : 'was killed'}`);
    return ending ?? undefined;
  }

  #noteRevisions({ command, items }: Step, ending: Ending | undefined): void {
    const { revision, rollback, resources } = ending?.json ?? {};
    // A run that times out before it begins lists no resources, and records no revision.
    const hasBegun = resources?.length > 0;
    if (command === 'delete' && (!ending || hasBegun)) this.#revisions.clear();
    else if (hasBegun) this.#revisions.set(revision, items);
    const repeated = this.#revisions.get(rollback?.repeats);
    if (repeated) this.#revisions.set(rollback.revision, repeated);
  }
}

const FLAGS_OF = {
  // Without its dry runs, `plan` cannot know that a change is to an immutable field.
  plan: ['allowDelete', 'forceConflicts', 'adopt', 'force'],
  apply: ['allowDelete', 'forceConflicts', 'skipDryRun', 'adopt', 'yes', 'force', 'rollbackOnFailure'],
  rollback: ['allowDelete', 'forceConflicts', 'skipDryRun', 'yes', 'force'],
  delete: ['yes', 'force'],
};

/** The flags, with those unset that the command does not take. */
function flagsOf(command: string, flags: Flags): Flags {
  const unset = (value: unknown) => (Array.isArray(value) ? [] : false);
  const entries = Object.entries(flags).map(([name, value]) => [
    name,
    FLAGS_OF[command].includes(name) ? value : unset(value),
  ]);
  return Object.fromEntries(entries);
}

function argumentsOf(command: string, flags: Flags): string[] {
  return Object.entries(flagsOf(command, flags)).flatMap(([name, value]) => {
    const flag = `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    return Array.isArray(value) ? value.map((each) => `${flag}=${each}`) : value ? [flag] : [];
  });
}

function describeChange({ action, object, cascade = [] }: any): string {
  return [`${action} ${keyOf(object)}`, ...cascade.map((each) => keyOf(each))].join(', with ');
}

function describeEnding({ exitCode, json = {}, stderr }: Ending): string {
  const { result = 'an error', message, findings = [], unapplied = [], rollback } = json;
  const details = [
    ...(stderr.match(/^error.*|\b(kept|failed) {2}.*/gm) ?? []),
    ...(message ? [message] : []),
    ...findings.map((finding) => finding.message),
    ...unapplied.map(({ object, field, reason }) => `unapplied: ${keyOf(object)} ${field} (${reason})`),
    ...(rollback ? [`rollback: ${rollback.result} ${rollback.message ?? ''}`] : []),
  ];
  return [`exits ${exitCode} with ${result}`, ...details].join('\n    ');
}
