import { EmbeddedCluster } from '../cluster/embedded/embedded-cluster.ts';
import { hasStatus } from '../cluster/port.ts';
import { builtInType, conventionalPlural } from '../kube/built-in-types.ts';
import { CRD, typeDefinedBy } from '../kube/crd.ts';
import type { Clock } from '../model/clock.ts';
import { groupBy } from '../model/collections.ts';
import type { KubeObject } from '../model/object.ts';
import type { Entry } from '../revision/entry.ts';

const VERBS = ['create', 'delete', 'get', 'list', 'patch', 'watch'];

/** Creates an embedded cluster for each destination, and one for the ledger. */
export function clustersFor(entries: readonly Entry[], clock: Clock): Map<string | undefined, EmbeddedCluster> {
  const names = new Set([undefined, ...entries.map(({ object }) => object.cluster)]);
  return new Map([...names].map((name) => [name, new EmbeddedCluster(clock)]));
}

/** Creates the kinds and Namespaces that a revision uses but does not declare, as a real cluster would have them. */
export async function createPrerequisites(
  cluster: EmbeddedCluster,
  objects: readonly KubeObject[],
  home?: string,
): Promise<void> {
  const defined = new Set(objects.filter(({ type }) => type === CRD).map(typeDefinedBy));
  for (const members of groupBy(objects, ({ type, version }) => `${type}|${version}`).values()) {
    const { group, version, kind, type } = members[0]!;
    if (defined.has(type) || (await cluster.resolve({ group, version, kind }))) continue;
    const namespaced = builtInType(group, kind)?.namespaced ?? members.some(({ namespace }) => namespace !== '');
    cluster.define({ group, version, kind, plural: conventionalPlural(kind), namespaced, verbs: VERBS });
  }
  const declared = new Set([home, ...objects.filter(({ type }) => type === 'Namespace').map(({ name }) => name)]);
  const type = (await cluster.resolve({ group: '', kind: 'Namespace' }))!;
  for (const name of new Set(objects.map((object) => object.home))) {
    if (declared.has(name)) continue;
    await cluster.create({ type, namespace: '', name }, {}, { manager: 'simulation' }).catch((error) => {
      if (!hasStatus(error, 409)) throw error;
    });
  }
}
