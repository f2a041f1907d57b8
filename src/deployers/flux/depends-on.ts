// The gates of `dependsOn`, which reach across stacks.
import { whenCurrent } from '../../graph/kstatus.ts';
import { isPreexisting, type ObjectLifecycle } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { HELM_RELEASE, KUSTOMIZATION, RESOURCE_SET } from '../../kube/gitops-types.ts';
import { orderReason, type EventId } from '../../model/graph.ts';
import { listAt, textAt, valueAt, type Json } from '../../model/json.ts';
import { identityIn, keyOf, nameOf, originOf, type Identity, type KubeObject } from '../../model/object.ts';

/** The start of each child stack, by its owner. */
type Starts = ReadonlyMap<KubeObject, EventId>;

/** One entry of `dependsOn`. */
interface Dependency {
  readonly identity: Identity;
  /** What a reason calls it. */
  readonly label: string;
  /** What it is taken to be if the input lacks it. */
  readonly assumedState: string;
  /** Such an expression is not evaluated, so the wait is only for the object to exist. */
  readonly hasReadyExpr: boolean;
  readonly whenMet: (lifecycle: ObjectLifecycle) => EventId;
}

/** A Kustomization or a HelmRelease depends on others of its kind. */
export function linkDependsOn(plan: Plan, starts: Starts): void {
  link(plan, starts, [KUSTOMIZATION, HELM_RELEASE], (entry, object) => {
    const name = textAt(entry, 'name') ?? '';
    return {
      identity: { ...object, name, namespace: textAt(entry, 'namespace') || object.namespace },
      label: name,
      assumedState: 'Ready',
      hasReadyExpr: textAt(entry, 'readyExpr') !== undefined,
      whenMet: (lifecycle) => plan.ready(lifecycle),
    };
  });
}

/** A ResourceSet may depend on any kind. */
export function linkResourceSets(plan: Plan, starts: Starts): void {
  link(plan, starts, [RESOURCE_SET], (entry, { cluster }) => {
    const identity = { ...identityIn(entry), cluster };
    const waitsForReady = valueAt(entry, 'ready') === true;
    return {
      identity,
      label: nameOf(identity),
      assumedState: 'there',
      hasReadyExpr: waitsForReady && Boolean(textAt(entry, 'readyExpr')),
      whenMet: (lifecycle) => (waitsForReady ? whenCurrent(plan, lifecycle, { jobs: true }) : lifecycle.applied),
    };
  });
}

function link(
  plan: Plan,
  starts: Starts,
  types: readonly string[],
  read: (entry: Json, object: KubeObject) => Dependency,
): void {
  for (const lifecycle of plan.lifecycles.filter((one) => types.includes(one.object.type) && !isPreexisting(one))) {
    const { object } = lifecycle;
    // It installs nothing until it is Ready, so it must become Ready even if nothing waits for it.
    plan.goal.push(plan.ready(lifecycle));
    for (const [index, entry] of listAt(object.body, 'spec', 'dependsOn').entries()) {
      const { identity, label, assumedState, hasReadyExpr, whenMet } = read(entry, object);
      const at = { object, path: ['spec', 'dependsOn', index] };
      const assume = (message: string): unknown =>
        plan.assumed.push({ code: 'external-object', message, object, origin: originOf(at) });
      const target = plan.lifecyclesOf({ key: keyOf(identity) }).at(-1);
      if (!target) {
        assume(`${nameOf(identity)} is not in the input, and is taken to be ${assumedState}.`);
        continue;
      }
      if (hasReadyExpr) assume(`Its readyExpr for ${nameOf(identity)} is taken to pass once that exists.`);
      const reason = { ...orderReason('author', `Its dependsOn names ${label}.`), at, objects: [object] };
      plan.wait(starts.get(object) ?? plan.ready(lifecycle), [hasReadyExpr ? target.applied : whenMet(target)], reason);
    }
  }
}
