import { inline, shared } from '../../cliques/devices.ts';
import type { Subject } from '../rivals.ts';
import type { World } from '../world.ts';
import { isActive } from './nodes.ts';
import { FLIGHT, isTheirs, labelOf, type CliqueReferee } from './referee.ts';

const BOTH_SCOPES = [shared('x', 'AllReplicas'), shared('y', 'PerReplica')];

/** Gives the set, its group and its last clique a claim of each scope. */
export function withSharing(set: any): any {
  const { template } = set.spec;
  template.resourceClaimTemplates = [inline('x'), inline('y')];
  for (const holder of [template, ...template.podCliqueScalingGroups, template.cliques.at(-1)])
    holder.resourceSharing = BOTH_SCOPES;
  return set;
}

const claimsIn = (pod: any): string[] => (pod.spec.resourceClaims ?? []).map((one) => one.resourceClaimName);

/** Holds the controller to this: a claim is there before its pods, stays until they are gone, and then goes. */
export class ClaimReferee {
  /** The versions at which each pod was made, by UID, and at which each claim last went, by name. */
  readonly #versions = new Map<string, number>();
  #version = 0;

  constructor(
    private readonly world: World,
    private readonly referee: CliqueReferee,
    private readonly lastClique: string,
  ) {
    world.cluster.onChange((event, { kind, metadata }: any) => {
      this.#version = Number(metadata.resourceVersion);
      if (kind === 'Pod' && event === 'ADDED') this.#versions.set(metadata.uid, this.#version);
      if (kind === 'ResourceClaim' && event === 'DELETED') this.#versions.set(metadata.name, this.#version);
    });
  }

  #all(kind: string): any[] {
    return [...this.referee.objects.values()].filter((live) => live.kind === kind && !isTheirs(live));
  }

  #dueTo(pod: any): string[] {
    const [clique, group] = [labelOf(pod, 'podclique'), labelOf(pod, 'podcliquescalinggroup')];
    const owners = [
      ['p', 'podcliqueset-replica-index'],
      [group, 'podcliquescalinggroup-replica-index'],
      [clique.endsWith(`-${this.lastClique}`) && clique, 'podclique-pod-index'],
    ];
    return owners.flatMap(([name, index]) => (name ? [`${name}-all-x`, `${name}-${labelOf(pod, index)}-y`] : []));
  }

  /** Adds to the overseer of one process, which is blamed only for what its watches had told it. */
  oversee(inner: ReturnType<Subject['oversee']>): ReturnType<Subject['oversee']> {
    const { clock } = this.world;
    const { objects, violations } = this.referee;
    const atStart = this.#version;
    const heard: { kind: string; at: number; version: number }[] = [];
    const knows = (kind: string, key: string) =>
      (this.#versions.get(key) ?? 0) <=
      (heard.findLast((one) => one.kind === kind && one.at < clock.now() - FLIGHT)?.version ?? atStart);
    return {
      onHear: (live) => {
        heard.push({ kind: live.kind, at: clock.now(), version: Number(live.metadata.resourceVersion) });
        inner.onHear?.(live);
      },
      land: async (write, act) => {
        const { type, name } = write.address;
        const before = objects.get(`${type.kind} ${name}`);
        const answer = await inner.land(write, act);
        const after = objects.get(`${type.kind} ${name}`);
        if (type.kind === 'Pod' && after && !before) {
          if (claimsIn(after).join() !== this.#dueTo(after).join()) violations.push(`create ${name}: wrong claims`);
          for (const claim of claimsIn(after))
            if (!objects.has(`ResourceClaim ${claim}`) && knows('ResourceClaim', claim))
              violations.push(`create ${name}: its claim ${claim} is not there`);
        }
        if (type.kind === 'ResourceClaim' && before && !after) {
          // A pod whose PodClique someone has deleted is the garbage collector's.
          const cliques = new Set(this.#all('PodClique').map(({ metadata }) => metadata.uid));
          const users = this.#all('Pod').filter((pod) => claimsIn(pod).includes(name));
          if (users.some(({ metadata }) => knows('Pod', metadata.uid) && cliques.has(metadata.ownerReferences[0].uid)))
            violations.push(`delete ${name}: a pod still uses it`);
        }
        return answer;
      },
    };
  }

  /** The claim of all replicas may stay while the set has none. */
  mismatch(): string | undefined {
    const due = new Set(
      this.#all('Pod')
        .filter(isActive)
        .flatMap((pod) => this.#dueTo(pod)),
    );
    const found = this.#all('ResourceClaim').map(({ metadata }) => metadata.name);
    const wrong =
      [...due].find((name) => !found.includes(name)) ?? found.find((name) => !due.has(name) && name !== 'p-all-x');
    return wrong && `ResourceClaim ${wrong} is ${due.has(wrong) ? 'missing' : 'left'}`;
  }
}
