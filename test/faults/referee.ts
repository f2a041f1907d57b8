import { Requests } from '../../src/engine/clients/requests.ts';
import { readLedger, type Ledger } from '../../src/engine/ledger/read-ledger.ts';
import type { Write } from './process.ts';
import { predecessorsOf, type Item } from './revisions.ts';
import { isReadyAs, markOf, type World } from './world.ts';

export const ID = { namespace: 'default', name: 'app' };

/** Sees every write as it lands, and notes each one that breaks a promise. */
export class Referee {
  readonly violations: string[] = [];
  ledger: Ledger | undefined;
  /** `name@version` of each Job that has completed. */
  readonly #completed = new Set<string>();
  readonly #onChange = new Set<(live: any) => void>();

  constructor(
    private readonly world: World,
    private readonly id = ID,
  ) {
    world.cluster.onChange((_, live: any) => {
      if (live.kind === 'Job' && live.status?.conditions)
        this.#completed.add(`${live.metadata.name}@${live.metadata.labels.version}`);
      for (const listener of this.#onChange) listener(live);
    });
  }

  /** For one run: of `items`, or a teardown. Readiness latches, so it counts if it held at any time in the run. */
  watch(items: readonly Item[] | undefined, mayAdopt?: (live: any) => boolean) {
    const wasReady = new Set<string>();
    const notice = (live: any) => {
      const item = items?.find(({ name }) => name === live.metadata.name);
      if (item && isReadyAs(item, live)) wasReady.add(item.name);
    };
    this.world.objects().forEach(notice);
    this.#onChange.add(notice);
    const isDone = ({ name, kind, version }: Item) =>
      wasReady.has(name) || (kind === 'Job' && this.#completed.has(`${name}@${version}`));

    return async <T>({ verb, address, isDryRun }: Write, act: () => Promise<T>): Promise<T> => {
      const { name, type } = address;
      const before = this.world.find(name);
      const item = items?.find((candidate) => candidate.name === name);
      const unready = (item ? predecessorsOf(item, items!) : (items ?? [])).filter((other) => !isDone(other));
      const quorum = item?.quorum?.of.filter((member) => wasReady.has(member)).length ?? 0;
      const isTheirs = before && !this.#isOurs(before) && !(verb === 'apply' && mayAdopt?.(before));
      const answer = await act();
      const after = this.world.find(name);
      if (type.kind === 'Secret') await this.#reread();
      if (isDryRun || before === after || (type.kind !== 'ConfigMap' && type.kind !== 'Job')) return answer;

      const complain = (isBroken: unknown, what: string) =>
        isBroken && this.violations.push(`${verb} ${name}: ${what}`);
      complain(isTheirs, 'it is not ours');
      complain(unready.length > 0, `${unready.map((other) => other.name)} was not ready`);
      complain(verb === 'delete' && before.metadata.annotations?.['tideway.dev/keep'], 'it is to be kept');
      complain(verb === 'apply' && item?.quorum && quorum < item.quorum.count, 'its quorum was not ready');
      complain(verb === 'apply' && !this.#isListed(name), 'it is not in the ledger');
      return answer;
    };
  }

  /** Those that bear the stack's mark. */
  objects(): any[] {
    return this.world.objects().filter((live) => this.#isOurs(live));
  }

  #isOurs(live: any): boolean {
    return markOf(live) === `${this.id.namespace}/${this.id.name}`;
  }

  async #reread(): Promise<void> {
    const { cluster, clock } = this.world;
    try {
      this.ledger = await readLedger(new Requests({ cluster, clock, rules: [] }), this.id);
    } catch (error) {
      this.violations.push(String(error));
    }
    for (const { metadata } of this.objects()) {
      const isExempt = metadata.annotations['tideway.dev/keep'];
      if (!isExempt && !this.#isListed(metadata.name))
        this.violations.push(`${metadata.name} has dropped out of the ledger`);
    }
  }

  #isListed(name: string): boolean {
    const { revision, states } = this.ledger ?? {};
    return revision?.entries.some(({ object }, index) => object.name === name && !states![index].deleted) ?? false;
  }
}
