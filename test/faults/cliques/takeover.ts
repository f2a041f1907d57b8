import { leaveAsGrove } from '../../cliques/left-by-grove.ts';
import type { seeded } from '../../seeded.ts';
import type { World } from '../world.ts';
import { isActive, isGated } from './nodes.ts';
import { isTheirs, type CliqueReferee } from './referee.ts';
import type { Shape } from './sets.ts';

const namesIn = (gang: any): string[] =>
  gang?.spec.podgroups.flatMap(({ podReferences }) => podReferences.map(({ name }) => name)) ?? [];

/** What a history adds under Grove's API: Grove has started the set, and its pods must outlast the change of operator. */
export class Takeover {
  /** The pods that Grove made and that nothing has given a reason to replace, by UID. */
  readonly #kept = new Map<string, any>();

  constructor(
    private readonly world: World,
    private readonly referee: CliqueReferee,
  ) {
    const gated = new Set<string>();
    world.cluster.onChange((event, live: any) => {
      const { uid, name, labels, deletionTimestamp } = live.metadata;
      if (live.kind !== 'Pod' || isTheirs(live)) return;
      if ((event === 'DELETED' || deletionTimestamp) && this.#kept.delete(uid))
        referee.violations.push(`delete ${name}: Grove's pod was restarted`);
      const isReleased = gated.has(uid) || (event === 'ADDED' && !name.includes('-grove'));
      if (isGated(live)) return void gated.add(uid);
      gated.delete(uid);
      if (isReleased && !namesIn(referee.objects.get(`PodGang ${labels['grove.io/podgang']}`)).includes(name))
        referee.violations.push(`release ${name}: its PodGang does not list it`);
    });
  }

  /** Grove may have stopped before it lifted the gates of the scaled gang, or of all. */
  async begin(manifest: object, { pick }: ReturnType<typeof seeded>): Promise<void> {
    const isReleased = pick([() => true, (name: string) => !name.includes('-g-1-'), () => false]);
    const pods = await leaveAsGrove(this.world.cluster, 'default', manifest, { manager: 'user', isReleased });
    for (const pod of pods) this.#kept.set(pod.metadata.uid, pod);
  }

  /** Gives up the pods that a new shape may replace. With a short delay, an update can end a whole gang. */
  allow({ replicas, cliques, terminationDelay }: Shape): void {
    for (const [uid, { metadata, spec }] of this.#kept) {
      const { image } = cliques.find(({ name }) => metadata.labels['grove.io/podclique'].endsWith(`-${name}`))!;
      const isWanted = Number(metadata.labels['grove.io/podcliqueset-replica-index']) < replicas;
      if (image !== spec.containers[0].image && terminationDelay !== '4h') return this.allowAll();
      if (!isWanted || image !== spec.containers[0].image) this.#kept.delete(uid);
    }
  }

  allowAll(): void {
    this.#kept.clear();
  }

  unlisted(): string | undefined {
    const objects = [...this.referee.objects.values()];
    const listed = objects.filter(({ kind }) => kind === 'PodGang').flatMap(namesIn);
    const pods = objects.filter((live) => live.kind === 'Pod' && isActive(live)).map(({ metadata }) => metadata.name);
    return listed.sort().join() === pods.sort().join() ? undefined : `the PodGangs list ${listed.join()}`;
  }
}
