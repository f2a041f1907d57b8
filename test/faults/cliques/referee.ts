import type { Subject } from '../rivals.ts';
import type { World } from '../world.ts';
import { holds, isActive, isGated, isWaiting } from './nodes.ts';
import type { Member, Quorum } from './sets.ts';

/** On what someone else has made. */
export const THEIRS = 'example.com/theirs';
/** The longest that a write can take from its decision to its landing, with the reads and writes before it. */
export const FLIGHT = 8000;

export const isTheirs = (live: any) => live?.metadata.annotations?.[THEIRS] !== undefined;
export const labelOf = ({ metadata: { labels } }: any, name: string) =>
  labels[`tideway.dev/${name}`] ?? labels[`grove.io/${name}`];
const cliqueOf = (pod: any) => labelOf(pod, 'podclique');
const placeOf = (pod: any) => `${pod.metadata.ownerReferences[0].uid}/${labelOf(pod, 'podclique-pod-index')}`;

/** Sees every change and every write, and notes each one that breaks a promise. */
export class CliqueReferee {
  readonly violations: string[] = [];
  /** By kind and name. */
  readonly objects = new Map<string, any>();
  /** The version with which each quorum last ceased to hold, or Infinity while it holds. */
  readonly #heldUntil = new Map<Quorum, number>();
  #version = 0;

  constructor(
    private readonly world: World,
    private readonly members: Member[],
  ) {
    const quorums = members.flatMap(({ toStart, toPlace }) => [...toStart, ...toPlace]);
    world.cluster.onChange((event, live: any) => {
      const { name, resourceVersion } = live.metadata;
      this.#version = Number(resourceVersion);
      if (event === 'DELETED') this.objects.delete(`${live.kind} ${name}`);
      else this.objects.set(`${live.kind} ${name}`, live);
      if (live.kind !== 'Pod' || isTheirs(live)) return;
      const pods = this.podsOf(cliqueOf(live));
      if (event === 'ADDED' && pods.some((pod) => pod !== live && placeOf(pod) === placeOf(live)))
        this.violations.push(`create ${name}: it is a duplicate`);
      for (const quorum of quorums.filter(({ of }) => of === cliqueOf(live))) {
        const type = { made: undefined, scheduled: 'PodScheduled', ready: 'Ready' }[quorum.are];
        if (pods.filter((pod) => !type || holds(pod, type)).length >= quorum.count)
          this.#heldUntil.set(quorum, Infinity);
        else if (this.#heldUntil.get(quorum) === Infinity) this.#heldUntil.set(quorum, this.#version);
      }
    });
  }

  /** The active pods of a PodClique. */
  podsOf(clique: string): any[] {
    return [...this.objects.values()].filter(
      (live) => live.kind === 'Pod' && !isTheirs(live) && cliqueOf(live) === clique && isActive(live),
    );
  }

  /** For one process. It cannot know what its watch has not told it, so a quorum counts until it has heard of its end. */
  oversee(): ReturnType<Subject['oversee']> {
    const { clock } = this.world;
    const heard = [{ at: -Infinity, version: this.#version }];
    const isMissed = (quorum: Quorum) =>
      (this.#heldUntil.get(quorum) ?? 0) <= heard.findLast(({ at }) => at < clock.now() - FLIGHT)!.version;
    return {
      onHear: ({ kind, metadata }) => {
        if (kind === 'Pod') heard.push({ at: clock.now(), version: Number(metadata.resourceVersion) });
      },
      land: async ({ verb, address: { type, name } }, act) => {
        const before = this.objects.get(`${type.kind} ${name}`);
        const answer = await act();
        const after = this.objects.get(`${type.kind} ${name}`);
        const complain = (what: string) => this.violations.push(`${verb} ${name}: ${what}`);
        if (before !== after && isTheirs(before)) complain('it is not ours');
        if (before === after || after?.kind !== 'Pod' || isTheirs(after)) return answer;

        const { toStart, toPlace } = this.members.find((member) => member.name === cliqueOf(after))!;
        const isLetThrough = (isHeld: (pod: any) => boolean) => !isHeld(after) && (!before || isHeld(before));
        // In a scaled gang, a PodClique that is still as Grove wrote it waits for nothing outside its group.
        const owner = this.objects.get(`PodClique ${cliqueOf(after)}`);
        const isAsGroves =
          labelOf(after, 'base-podgang') &&
          owner?.metadata.uid === after.metadata.ownerReferences[0].uid &&
          !owner.metadata.annotations?.['tideway.dev/applied-hash'];
        const due = [
          ...(isLetThrough(isWaiting) && !isAsGroves ? toStart : []),
          ...(isLetThrough(isGated) ? toPlace : []),
        ];
        for (const { count, of, are } of due.filter(isMissed)) complain(`${count} of ${of} were not ${are}`);
        return answer;
      },
    };
  }
}
