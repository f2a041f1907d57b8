// What an early hook needs, and the rollout that must keep waiting for it.
import { hookTypesOf } from '../../deployers/argocd/annotations.ts';
import { isOwner } from '../../kube/gitops-types.ts';
import { cached, groupBy, reachableFrom } from '../../model/collections.ts';
import type { Facts, Need } from '../../model/need.ts';
import type { KubeObject } from '../../model/object.ts';
import { makesPods } from '../../model/workload.ts';

const needsBySubject = new WeakMap<readonly Need[], Map<KubeObject, Need[]>>();

/** Whether the object starts an application's pods, itself or through the stack that it owns. */
export function rollsOut(object: KubeObject): boolean {
  return (makesPods(object.type) || isOwner(object)) && !hookTypesOf(object);
}

/**
 * Returns all that the objects need in order to come up, directly or not. A guess counts too, unless it is about a
 * workload, since other objects lose nothing by coming early.
 */
export function prerequisitesOf(objects: readonly KubeObject[], { needs }: Facts): Set<KubeObject> {
  const bySubject = cached(needsBySubject, needs, () =>
    groupBy(
      needs.filter(({ to, state }) => to !== 'delete' && state !== 'gone'),
      ({ subject }) => subject,
    ),
  );
  // A claim that binds for its first consumer does not need the rollout, if the hook consumes it.
  const targetsOf = ({ targets, count, doubt }: Need): readonly KubeObject[] =>
    count === 1 && targets.some((target) => objects.includes(target))
      ? []
      : targets.filter((target) => !doubt || !rollsOut(target));
  const found = reachableFrom(objects, (object) => bySubject.get(object)?.flatMap(targetsOf) ?? []);
  for (const object of objects) found.delete(object);
  return found;
}
