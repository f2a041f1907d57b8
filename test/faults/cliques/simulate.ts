import { startCliques } from '../../../src/cliques/controller/controller.ts';
import { serveGrove } from '../../../src/cliques/grove/controller.ts';
import { clusterType, knownType } from '../../../src/controller-runtime/resource-types.ts';
import { GANGS, GROVE } from '../../cliques/left-by-grove.ts';
import { seeded } from '../../seeded.ts';
import { Rivals, type Subject } from '../rivals.ts';
import { World } from '../world.ts';
import { ClaimReferee, withSharing } from './claims.ts';
import { holds, runNodes } from './nodes.ts';
import { CliqueReferee, isTheirs, THEIRS } from './referee.ts';
import { manifestOf, membersOf, randomShape } from './sets.ts';
import { Takeover } from './takeover.ts';

const KINDS = ['PodCliqueSet', 'PodClique', 'PodCliqueScalingGroup'];
const MOST_REPLICAS = 2;

/**
 * The pod clique controller through one stormy history, and then in a calm. Gives the promises that it broke. With an
 * odd seed it serves Grove's API, and takes the set over from Grove. With half of the seeds, its pods share claims.
 * With a third, the set moves between two shards.
 */
export async function simulate(seed: number, trace?: (line: string) => void): Promise<string[]> {
  const random = seeded(seed);
  const { between, chance, pick } = random;
  const world = new World(random);
  const { clock, cluster } = world;
  const apiVersion = seed % 2 === 1 ? GROVE : 'tideway.dev/v1alpha1';
  for (const kind of KINDS) cluster.define(knownType(apiVersion, kind));
  cluster.define(clusterType(apiVersion, 'ClusterTopologyBinding'));
  cluster.define(knownType(GANGS, 'PodGang'));
  runNodes(world, random);
  const shape = randomShape(random);
  const referee = new CliqueReferee(world, membersOf(shape, MOST_REPLICAS));
  const takeover = apiVersion === GROVE ? new Takeover(world, referee) : undefined;
  const claims = seed % 4 >= 2 ? new ClaimReferee(world, referee, shape.cliques.at(-1)!.name) : undefined;
  const selectors = seed % 3 === 2 ? [{ shard: 'a' }, { shard: 'b' }] : undefined;
  let labels = selectors?.[0];
  const manifest = () => {
    const set = claims ? withSharing(manifestOf(shape)) : manifestOf(shape);
    return { ...set, apiVersion, metadata: { ...set.metadata, ...(labels && { labels }) } };
  };
  const subject: Subject = {
    selectors,
    start: (runtime) => (takeover ? serveGrove : startCliques)(runtime, { waitImage: 'none' }),
    oversee: () => claims?.oversee(referee.oversee()) ?? referee.oversee(),
  };
  const rivals = new Rivals(world, random, subject, trace);
  const all = (...kinds: string[]) => [...referee.objects.values()].filter(({ kind }) => kinds.includes(kind));
  const theSet = () => referee.objects.get('PodCliqueSet p');
  let images = 0;

  async function write(): Promise<void> {
    if (theSet()?.metadata.deletionTimestamp) return;
    rivals.say('user', `writes ${JSON.stringify(shape)}`);
    takeover?.allow(shape);
    await cluster.apply(addressOf(manifest()), manifest(), { manager: 'user' });
  }

  function edit(): Promise<void> {
    if (theSet()?.metadata.deletionTimestamp) return Promise.resolve();
    if (chance(30)) shape.replicas = between(0, MOST_REPLICAS);
    else for (const clique of shape.cliques) if (chance(60)) clique.image = `app:${++images}`;
    return write();
  }

  function move(): Promise<void> {
    labels = selectors!.find((other) => other !== labels);
    rivals.say('user', `moves the set to shard ${labels!.shard}`);
    return write();
  }

  async function remove(): Promise<void> {
    rivals.say('user', 'deletes the set');
    takeover?.allowAll();
    await cluster.delete(addressOf(manifest()), { propagation: chance(20) ? 'Foreground' : undefined });
  }

  /** Someone evicts a pod, or deletes a part of the set and may put a lookalike of their own in its place. */
  async function meddle(): Promise<unknown> {
    const parts = chance(70) ? all('Pod') : all('Service', 'PodClique', 'PodCliqueScalingGroup', 'ResourceClaim');
    if (parts.length === 0) return undefined;
    takeover?.allowAll();
    const victim = pick(parts);
    const { apiVersion, kind, metadata, spec } = victim;
    const [address, other] = [addressOf(victim), { manager: 'other' }];
    const how = pick(kind === 'Pod' ? ['evicts', 'deletes', 'replaces'] : ['deletes', 'replaces']);
    rivals.say('other', `${how} ${kind} ${metadata.name}`);
    if (how === 'evicts')
      return cluster.patch(
        address,
        { status: { phase: 'Failed', conditions: [] } },
        { ...other, subresource: 'status' },
      );
    if (how === 'replaces') await cluster.patch(address, { metadata: { finalizers: null } }, other);
    await cluster.delete(address);
    const lookalike = { apiVersion, kind, metadata: { labels: metadata.labels, annotations: { [THEIRS]: '' } }, spec };
    return how === 'replaces' && cluster.create(address, lookalike, other);
  }

  function unconverged(): string | undefined {
    const set = theSet();
    if (!set) return leftover();
    if (set.metadata.deletionTimestamp) return 'the set is still there';
    const members = membersOf(shape, shape.replicas);
    for (const { name, replicas, image } of members) {
      const good = referee.podsOf(name).filter((pod) => holds(pod, 'Ready') && pod.spec.containers[0].image === image);
      if (good.length !== replicas) return `${name} has ${good.length} of ${replicas} pods as declared`;
    }
    const counts = {
      Pod: members.reduce((sum, { replicas }) => sum + replicas, 0),
      PodClique: members.length,
      Service: shape.replicas,
    };
    const miscounted = Object.keys(counts).find((kind) => all(kind).length !== counts[kind]);
    if (miscounted) return `the count of ${miscounted} is ${all(miscounted).length}`;
    return holds(set, 'Ready')
      ? (takeover?.unlisted() ?? claims?.mismatch())
      : `the set is not Ready: ${JSON.stringify(set.status)}`;
  }

  function leftover(): string | undefined {
    const [left] = all('Pod', 'Service', 'PodGang', 'ResourceClaim', ...KINDS);
    return left && `${left.kind} ${left.metadata.name} is left`;
  }

  async function history(): Promise<void> {
    await takeover?.begin(manifest(), random);
    if (!takeover || chance(50)) await pick(takeover ? [write, edit] : [write])();
    const acts = takeover && chance(50) ? [write, write, edit] : [edit, meddle, meddle];
    if (selectors) acts.push(move, move);
    await rivals.storm(() => (chance(10) ? remove() : pick(acts)()));
    for (const live of [...referee.objects.values()].filter(isTheirs)) await cluster.delete(addressOf(live));
    if (!(await rivals.settle(unconverged))) return;
    await remove();
    await rivals.settle(leftover);
  }

  await clock.run(history());
  return [...referee.violations, ...rivals.violations];
}

function addressOf({ apiVersion, kind, metadata }: any) {
  return { type: knownType(apiVersion, kind), namespace: 'default', name: metadata.name };
}
