import { COMPOSITIONS, SYMPHONIES, SYNTHESIZERS } from '../../../src/controllers/api/types.ts';
import { startCompositions } from '../../../src/controllers/compositions/start.ts';
import { seeded } from '../../seeded.ts';
import { manifestOf, NAMES, randomRevision, type Item } from '../revisions.ts';
import { Rivals, type Subject } from '../rivals.ts';
import { addressOf, isReadyAs, World } from '../world.ts';
import { CompositionReferee, EDIT } from './referee.ts';

const SETTINGS = {
  ...{ runner: 'process', waitImage: 'none', concurrencyLimit: '4', rolloutCooldown: '0s' },
  trustNamespace: ['default'],
} as const;

/**
 * The Composition controller through one stormy history, and then in a calm. Gives the promises that it broke. With a
 * third of the seeds there are two shards, and each edit picks one for its Composition.
 */
export async function simulate(seed: number, trace?: (line: string) => void): Promise<string[]> {
  const random = seeded(seed);
  const { between, chance, pick } = random;
  const world = new World(random);
  const { clock, cluster } = world;
  for (const type of [COMPOSITIONS, SYMPHONIES, SYNTHESIZERS]) cluster.define(type);
  const referees: CompositionReferee[] = [];
  for (const name of ['one', 'two', 'three'].slice(0, pick([1, 2, 2, 3])))
    referees.push(
      new CompositionReferee(
        world,
        name,
        referees.filter(() => chance(80)),
      ),
    );

  const land: ReturnType<Subject['oversee']>['land'] = (write, act) => {
    const { type, name: written } = write.address;
    const referee = referees.find(({ name }) =>
      type.kind === 'Secret' ? written.endsWith(`.${name}`) : written.startsWith(`${name}-`),
    );
    return referee ? referee.land(write, act) : act();
  };
  const selectors = seed % 3 === 2 ? [{ shard: 'a' }, { shard: 'b' }] : undefined;
  const subject: Subject = {
    selectors,
    start: (runtime) => startCompositions(runtime, SETTINGS),
    oversee: () => ({ land }),
  };
  const rivals = new Rivals(world, random, subject, trace);
  const at = (name: string) => ({ type: COMPOSITIONS, namespace: 'default', name });
  const all = (kind: string): any[] => [...cluster.objects()].filter((live) => live.kind === kind);
  const find = (name: string) => all('Composition').find(({ metadata }) => metadata.name === name);

  async function edit(referee: CompositionReferee): Promise<void> {
    const { name, dependencies } = referee;
    if (find(name)?.metadata.deletionTimestamp) return;
    const items = within(name, randomRevision(random));
    const resources = items.map(manifestOf);
    resources[0].metadata.annotations[EDIT] = referee.edited(items);
    rivals.say('user', `writes ${name}, after [${dependencies.map((each) => each.name)}]: ${JSON.stringify(items)}`);
    const spec = { resources, dependsOn: dependencies.map((each) => ({ name: each.name })) };
    const metadata = selectors && { labels: pick(selectors) };
    if (metadata) rivals.say('user', `gives ${name} to shard ${metadata.labels.shard}`);
    await cluster.apply(at(name), { apiVersion: 'tideway.dev/v1alpha1', kind: 'Composition', metadata, spec }, USER);
  }

  async function remove({ name }: CompositionReferee): Promise<void> {
    rivals.say('user', `deletes ${name}`);
    await cluster.delete(at(name));
  }

  async function meddle({ name, stack }: CompositionReferee): Promise<void> {
    const present = stack.objects().flatMap(({ kind, metadata }) => (kind === 'ConfigMap' ? metadata.name : []));
    const victim = pick([...present, `${name}-${pick(NAMES)}`]);
    if (present.includes(victim) && chance(20)) {
      rivals.say('other', `takes the mark off ${victim}`);
      const patch = { metadata: { annotations: { 'tideway.dev/stack': null } } };
      return void (await cluster.patch(addressOf('ConfigMap', victim), patch, { manager: 'other' }));
    }
    await world.meddle(victim);
    rivals.say('other', `${world.find(victim) ? 'replaces or holds' : 'deletes'} ${victim}`);
  }

  function unconverged(referee: CompositionReferee): string | undefined {
    const { name, edits } = referee;
    const { metadata, status } = find(name);
    const { items } = edits.at(-1)!;
    if (status?.simplified.status !== 'Ready' || status.observedGeneration !== metadata.generation)
      return `${name} is not Ready: ${JSON.stringify(status?.conditions[0])}`;
    if (!status.currentSynthesis.ready) return `${name} is Ready, and its current synthesis is not`;
    const wrong = items.find((item) => item.kind !== 'Job' && !isReadyAs(item, world.find(item.name)));
    const leaked = referee.remains().find((left) => !items.some((item) => item.name === left));
    return wrong ? `${wrong.name} is not as declared` : leaked && `${leaked} has leaked`;
  }

  function leftover(): string | undefined {
    const [left] = [...all('Composition'), ...all('Secret')].map(({ kind, metadata, status }) =>
      [kind, metadata.name, status?.conditions[0].message].join(' '),
    );
    const first = left ?? referees.flatMap((referee) => referee.remains())[0];
    return first && `${first} is left`;
  }

  async function history(): Promise<void> {
    for (const referee of referees) await edit(referee);
    await rivals.storm(() => pick([edit, edit, meddle, meddle, remove])(pick(referees)));
    await world.removeOthersObjects();
    const isWhole = (referee: CompositionReferee) =>
      find(referee.name) && !find(referee.name).metadata.deletionTimestamp && referee.dependencies.every(isWhole);
    if (!(await rivals.settle(() => referees.filter(isWhole).map(unconverged).find(Boolean)))) return;
    for (const referee of between(0, 1) ? referees : referees.toReversed()) await remove(referee);
    await rivals.settle(leftover);
  }

  await clock.run(history());
  return [...referees.flatMap(({ stack }) => stack.violations), ...rivals.violations];
}

const USER = { manager: 'user' };

function within(composition: string, items: Item[]): Item[] {
  const own = (name: string) => `${composition}-${name}`;
  return items.map(({ name, quorum, ...rest }) => ({
    ...rest,
    name: own(name),
    quorum: quorum && { ...quorum, of: quorum.of.map(own) },
  }));
}
