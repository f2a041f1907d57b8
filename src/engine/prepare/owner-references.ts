import { hasStatus } from '../../cluster/port.ts';
import { isTransient } from '../../cluster/retry.ts';
import { listAt, textAt, type Json } from '../../model/json.ts';
import { fullNameOf, originOf, splitApiVersion, typeOf, type KubeObject } from '../../model/object.ts';
import { problemAt, type Problem } from '../../model/problem.ts';
import type { Requests } from '../requests.ts';

/**
 * Manifests whose owners are all absent, as happens when one was saved from another cluster. The garbage collector
 * would delete such an object right after the run had reported it as applied.
 */
export async function danglingOwnerProblems(requests: Requests, objects: readonly KubeObject[]): Promise<Problem[]> {
  const problems = objects
    .filter(({ body }) => listAt(body, 'metadata', 'ownerReferences').length > 0)
    .map(async (object) => {
      const references = listAt(object.body, 'metadata', 'ownerReferences');
      if ((await Promise.all(references.map((reference) => mayExist(requests, object, reference)))).some(Boolean))
        return [];
      const message = `no owner of ${fullNameOf(object)} exists with the UID given, so Kubernetes would delete it; remove ownerReferences`;
      return problemAt(originOf({ object, path: ['metadata', 'ownerReferences'] }), message);
    });
  return (await Promise.all(problems)).flat();
}

/** The garbage collector leaves an object whose owner is of a kind that it does not know. */
async function mayExist(requests: Requests, dependent: KubeObject, reference: Json): Promise<boolean> {
  const kind = { ...splitApiVersion(textAt(reference, 'apiVersion') ?? ''), kind: textAt(reference, 'kind') ?? '' };
  const owner = { ...dependent, ...kind, type: typeOf(kind), name: textAt(reference, 'name') ?? '' };
  try {
    if (!(await requests.addressOf(owner, 'own'))) return true;
    return (await requests.get(owner))?.metadata.uid === textAt(reference, 'uid');
  } catch (error) {
    if (hasStatus(error, 400, 403) || isTransient(error)) return true;
    throw error;
  }
}
