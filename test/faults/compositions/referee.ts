import type { Write } from '../process.ts';
import { Referee } from '../referee.ts';
import type { Item } from '../revisions.ts';
import { isOurs, isReadyAs, type World } from '../world.ts';

/** On a Composition's first object, so that the ledger tells which edit is being carried out. */
export const EDIT = 'example.com/edit';

interface Edit {
  items: Item[];
  land: ReturnType<Referee['watch']>;
  /** The items that have not been ready since the edit. */
  unready: Set<Item>;
  /** How many edits each dependency had had by then. */
  dependencyEdits: number[];
}

/** The engine's referee for one Composition, with the promises that hold between Compositions. */
export class CompositionReferee {
  readonly stack: Referee;
  readonly edits: Edit[] = [];
  readonly #dependents: CompositionReferee[] = [];
  readonly #tearDown: Edit['land'];
  readonly #made = new Set<string>();
  readonly #completedJobs: any[] = [];

  constructor(
    private readonly world: World,
    readonly name: string,
    readonly dependencies: CompositionReferee[],
  ) {
    this.stack = new Referee(world, { namespace: 'default', name });
    this.#tearDown = this.stack.watch(undefined);
    for (const dependency of dependencies) dependency.#dependents.push(this);
    world.cluster.onChange((event, live: any) => {
      if (isOurs(live)) this.#made.add(live.metadata.uid);
      if (live.kind === 'Job' && live.status?.conditions) this.#completedJobs.push(live);
      if (live.kind === 'Composition' && live.metadata.name === name && event === 'DELETED')
        for (const left of this.remains()) this.stack.violations.push(`${left} has outlived its Composition`);
      for (const edit of this.edits) notice(edit, live);
    });
  }

  /** Gives the number of the edit. */
  edited(items: Item[]): string {
    const edit: Edit = {
      items,
      // A repair takes back an object that has lost its mark, but not another that has taken its name.
      land: this.stack.watch(items, ({ metadata }) => this.#made.has(metadata.uid)),
      unready: new Set(items),
      dependencyEdits: this.dependencies.map(({ edits }) => edits.length),
    };
    for (const live of [...this.stack.objects(), ...this.#completedJobs]) notice(edit, live);
    return String(this.edits.push(edit) - 1);
  }

  /** The names of the objects that a teardown has yet to remove. */
  remains(): string[] {
    return this.stack
      .objects()
      .filter(({ metadata }) => !metadata.annotations['tideway.dev/keep'])
      .map(({ metadata }) => metadata.name);
  }

  async land<T>(write: Write, act: () => Promise<T>): Promise<T> {
    const { verb, address } = write;
    const { head, revision } = this.stack.ledger ?? {};
    const anchor = revision?.entries.find(({ object }) => EDIT in object.annotations);
    const edit = anchor && !head!.deleting ? this.edits[anchor.object.annotations[EDIT]] : undefined;
    const before = this.world.find(address.name);
    const awaited = this.dependencies.filter(
      ({ edits }, index) => edit && edits.slice(edit.dependencyEdits[index] - 1).every(({ unready }) => unready.size),
    );
    const outlived = this.#dependents.flatMap((dependent) => dependent.remains());
    const answer = await (edit?.land ?? this.#tearDown)(write, act);
    if (before === this.world.find(address.name)) return answer;

    const complain = (isBroken: unknown, what: string) =>
      isBroken && this.stack.violations.push(`${verb} ${address.name}: ${what}`);
    complain(awaited.length > 0, `dependency ${awaited[0]?.name} was not ready`);
    complain(verb === 'delete' && !edit && outlived.length > 0, `a dependent still has ${outlived}`);
    return answer;
  }
}

function notice({ unready }: Edit, live: any): void {
  for (const item of unready) if (item.name === live.metadata.name && isReadyAs(item, live)) unready.delete(item);
}
