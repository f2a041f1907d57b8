import { hasStatus } from '../../cluster/port.ts';
import { groupBy } from '../../model/collections.ts';
import { keyOf, type KubeObject } from '../../model/object.ts';
import { problemAt, type Problem } from '../../model/problem.ts';
import { makesPods } from '../../model/workload.ts';
import { isCustom } from '../../needs/builder/object-index.ts';
import { reach } from '../../prove/progress.ts';
import type { Requests } from '../requests.ts';
import type { Prepared } from './prepared.ts';

const NAMESPACE = { group: '', version: 'v1', kind: 'Namespace', type: 'Namespace', namespace: '' };

/** Namespaces that are neither there nor declared, where nothing runs early enough to make them. */
export async function missingNamespaces(
  requests: Requests,
  prepared: Prepared,
  written: readonly KubeObject[],
): Promise<Problem[]> {
  const { id, revision, layout, found } = prepared;
  const known = new Set([
    keyOf({ ...NAMESPACE, name: id.namespace }),
    ...revision.entries.map(({ object }) => object.key),
  ]);
  const groups = groupBy(
    written.filter(({ namespace, key }) => namespace !== '' && !found.get(key)),
    ({ cluster, namespace }) => keyOf({ ...NAMESPACE, cluster, name: namespace }),
  );
  const lookUps = [...groups].map(async ([key, members]) => {
    const first = members[0]!;
    if (known.has(key) || (await mayExist(requests, { ...first, ...NAMESPACE, name: first.namespace }))) return [];
    const mayMakeIt = layout.plan.lives.filter(
      ({ object }) => object.namespace !== first.namespace && (makesPods(object.type) || isCustom(object)),
    );
    const without = reach(layout.network, new Set(mayMakeIt.map(({ applied }) => applied)));
    const early = members.find((member) => without.has(layout.plan.livesOf(member)[0]!.applied));
    return early ? problemAt(early.origin, `Namespace ${first.namespace} does not exist, and is not in the input`) : [];
  });
  return (await Promise.all(lookUps)).flat();
}

async function mayExist(requests: Requests, namespace: KubeObject): Promise<boolean> {
  try {
    return (await requests.get(namespace)) !== undefined;
  } catch (error) {
    if (hasStatus(error, 403)) return true;
    throw error;
  }
}
