import { hasStatus } from '../../cluster/port.ts';
import { isTransient } from '../../cluster/retry.ts';
import { isCustom } from '../../kube/group-kind.ts';
import { groupBy } from '../../model/collections.ts';
import { listAt, textAt, type Json } from '../../model/json.ts';
import { fullNameOf, groupVersionKindOf, keyOf, originOf, typeOf, type KubeObject } from '../../model/object.ts';
import { problemAt, type Problem } from '../../model/problem.ts';
import { makesPods } from '../../model/workload.ts';
import { reach } from '../../prove/progress.ts';
import { fallbackOn, type Requests } from '../clients/requests.ts';
import type { PreparedRun } from './prepared-run.ts';

const NAMESPACE = { group: '', version: 'v1', kind: 'Namespace', type: 'Namespace', namespace: '' };

/** Reports Namespaces that neither exist nor are declared, unless something that runs earlier could create them. */
export async function missingNamespaces(
  requests: Requests,
  prepared: PreparedRun,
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
    const namespace = { ...first, ...NAMESPACE, name: first.namespace };
    if (known.has(key) || (await requests.get(namespace).catch(fallbackOn([403], 'unknown')))) return [];
    const mayMakeIt = layout.plan.lifecycles.filter(
      ({ object }) => object.namespace !== first.namespace && (makesPods(object.type) || isCustom(object)),
    );
    const without = reach(layout.network, new Set(mayMakeIt.map(({ applied }) => applied)));
    const early = members.find((member) => without.has(layout.plan.lifecyclesOf(member)[0]!.applied));
    return early ? problemAt(early.origin, `Namespace ${first.namespace} does not exist, and is not in the input`) : [];
  });
  return (await Promise.all(lookUps)).flat();
}

/**
 * Reports manifests whose owners are all absent, as when one was saved from another cluster. The garbage collector
 * would delete such an object right after the run had reported it as applied.
 */
export async function danglingOwnerProblems(requests: Requests, objects: readonly KubeObject[]): Promise<Problem[]> {
  const problems = objects
    .filter(({ body }) => listAt(body, 'metadata', 'ownerReferences').length > 0)
    .map(async (object) => {
      const references = listAt(object.body, 'metadata', 'ownerReferences');
      if ((await Promise.all(references.map((reference) => ownerMayExist(requests, object, reference)))).some(Boolean))
        return [];
      const message = `no owner of ${fullNameOf(object)} exists with the UID given, so Kubernetes would delete it; remove ownerReferences`;
      return problemAt(originOf({ object, path: ['metadata', 'ownerReferences'] }), message);
    });
  return (await Promise.all(problems)).flat();
}

/** The garbage collector leaves an object whose owner is of a kind that it does not know. */
async function ownerMayExist(requests: Requests, dependent: KubeObject, reference: Json): Promise<boolean> {
  const kind = groupVersionKindOf(reference);
  const owner = { ...dependent, ...kind, type: typeOf(kind), name: textAt(reference, 'name') ?? '' };
  try {
    if (!(await requests.addressOf(owner, 'own'))) return true;
    return (await requests.get(owner))?.metadata.uid === textAt(reference, 'uid');
  } catch (error) {
    if (hasStatus(error, 400, 403) || isTransient(error)) return true;
    throw error;
  }
}
