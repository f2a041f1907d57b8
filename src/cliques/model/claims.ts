// Which ResourceClaims the pods of a replica share, under the names and the owners that Grove gives them.
import type { LiveObject } from '../../kube/live-object.ts';
import { distinctBy } from '../../model/collections.ts';
import type { JsonObject } from '../../model/json.ts';
import type { StringMap } from '../../model/object.ts';
import { DNS_LABEL } from './labels.ts';
import { withClaims } from './pod-claims.ts';
import { freeIndices, type Clique, type Replica } from './replica.ts';
import { reaches, sharingOf, type Sharing } from './sharing.ts';
import { hashOf } from './template.ts';

export interface SharedClaim {
  readonly name: string;
  readonly entry: Sharing;
  /** The set, scaling group or PodClique that has the entry. It is absent until that is created. */
  readonly owner?: LiveObject;
  readonly labels: StringMap;
}

/** Lists the claims of the pod with this index. */
export function claimsOfPod(replica: Replica, clique: Clique, podIndex: number): SharedClaim[] {
  const { set, template } = replica;
  const keys = template.api.labels;
  const entries = sharingOf(set).filter((entry) => reaches(entry, clique.template));
  return entries.map((entry) => {
    const isPerReplica = entry.scope === 'PerReplica';
    const claim = (
      of: { name: string; object?: LiveObject },
      index: number,
      key: string,
      labels = {},
    ): SharedClaim => ({
      name: `${of.name}-${isPerReplica ? index : 'all'}-${entry.name}`,
      entry,
      owner: of.object,
      labels: { ...labels, ...(isPerReplica && { [key]: String(index) }) },
    });
    if (!entry.holder) return claim({ name: template.name, object: set }, replica.index, keys.setIndex);
    const inReplica = { [keys.setIndex]: String(replica.index) };
    const group = replica.groups.find((one) => one.template === entry.holder);
    return group
      ? claim(group, clique.groupIndex!, keys.groupIndex, { ...inReplica, [keys.group]: group.name })
      : claim(clique, podIndex, keys.podIndex, { ...inReplica, [keys.clique]: clique.name });
  });
}

/** Lists the claims of the pods that a replica has or is about to get. A scale-in may leave gaps among their indices. */
export function wantedClaims(replica: Replica): SharedClaim[] {
  const claims = replica.cliques.flatMap((clique) => {
    const staying = [...clique.pods, ...clique.leaving.filter(({ object }) => !object.metadata.deletionTimestamp)];
    const indices = [...staying.map(({ index }) => index), ...freeIndices(clique)];
    if (indices.length > 0) return indices.flatMap((index) => claimsOfPod(replica, clique, index));
    const isOfOnePod = ({ entry }: SharedClaim): boolean =>
      entry.holder === clique.template && entry.scope === 'PerReplica';
    return claimsOfPod(replica, clique, 0).filter((claim) => !isOfOnePod(claim));
  });
  return distinctBy(claims, ({ name, entry }) => `${name} ${entry.path.join()}`);
}

export function withSharedClaims(podSpec: JsonObject, claims: readonly SharedClaim[]): JsonObject {
  // A claim's name may be longer than the name by which a pod refers to it, and may have dots.
  const inPod = (name: string): string => (name.length <= 63 && DNS_LABEL.test(name) ? name : `claim-${hashOf(name)}`);
  return withClaims(
    podSpec,
    claims.map(({ name }) => ({ name: inPod(name), resourceClaimName: name })),
  );
}
