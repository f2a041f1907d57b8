import { isDeepStrictEqual } from 'node:util';
import { immutableChanges } from '../../kube/immutable-fields.ts';
import { AUTOSCALERS, overlapOf, replicasOf, scaleTargetOf, type Overlap } from '../../kube/rollout.ts';
import { distinctBy } from '../../model/collections.ts';
import { valueAt } from '../../model/json.ts';
import { isMarkedAsHook, type KubeObject } from '../../model/object.ts';
import type { NeedsBuilder } from '../builder/needs-builder.ts';
import type { ObjectIndex } from '../builder/object-index.ts';

/** One object in the old revision and in the new. A new object has no `before`, and a leaving one no `after`. */
export interface Revisions {
  readonly object: KubeObject;
  readonly before?: KubeObject;
  readonly after?: KubeObject;
}

/** Of several manifests of one object, it takes the first. */
export function revisionsOf(builder: NeedsBuilder, objects: readonly KubeObject[]): Revisions[] {
  return distinctBy(objects, ({ key }) => key).map((object) =>
    builder.isLeaving(object)
      ? { object, before: object }
      : { object, before: builder.formerOf(object), after: object },
  );
}

export function replicasIn(index: ObjectIndex, workload: KubeObject): number {
  const autoscaler = AUTOSCALERS.flatMap((type) => index.within(workload, type)).find((one) => {
    const { kind, name } = scaleTargetOf(one);
    return kind === workload.kind && name === workload.name;
  });
  return replicasOf(workload, autoscaler);
}

export function changesPods({ before, after }: Revisions): boolean {
  const [was, is] = [before, after].map((one) => valueAt(one?.body, 'spec', 'template'));
  return !isDeepStrictEqual(was, is);
}

/** A rolling update that runs old and new pods together. */
interface RollingUpdate extends Overlap {
  readonly replicas: { readonly before: number; readonly after: number };
  /** Says why the old pods do not make room. */
  readonly because: string;
}

export function rollingUpdateOf(builder: NeedsBuilder, revisions: Revisions): RollingUpdate | undefined {
  const { before, after } = revisions;
  if (!before || !after || !changesPods(revisions)) return undefined;
  // A hook is deleted and made again, and so is an object whose immutable selector changes, if it is written at all.
  if (isMarkedAsHook(after) || immutableChanges(after.type, before.body, after.body).length > 0) return undefined;
  const replicas = { before: replicasIn(builder.formerIndex, before), after: replicasIn(builder.index, after) };
  const overlap = replicas.before > 0 && replicas.after > 0 ? overlapOf(after, replicas) : undefined;
  if (!overlap) return undefined;
  const stay = overlap.pods === 1 ? 'An old pod stays' : `${overlap.pods} old pods stay`;
  return { ...overlap, replicas, because: `${stay} until a new one is ready, since ${overlap.cause}.` };
}
