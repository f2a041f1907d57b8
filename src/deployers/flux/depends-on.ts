import { isPreexisting } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import { HELM_RELEASE, KUSTOMIZATION } from '../../kube/gitops-types.ts';
import type { EventId } from '../../model/graph.ts';
import { listAt, textAt } from '../../model/json.ts';
import { keyOf, nameOf, type KubeObject } from '../../model/object.ts';

/** Adds the `dependsOn` gates of Kustomizations and HelmReleases. `starts` has the start of each child stack. */
export function linkDependsOn(plan: Plan, starts: ReadonlyMap<KubeObject, EventId>): void {
  for (const life of [...plan.lifecycles]) {
    const { object } = life;
    if (isPreexisting(life) || (object.type !== KUSTOMIZATION && object.type !== HELM_RELEASE)) continue;
    // It installs nothing until it is Ready, so it must become Ready even if nothing waits for it.
    plan.goal.push(plan.ready(life));
    listAt(object.body, 'spec', 'dependsOn').forEach((entry, index) => {
      const name = textAt(entry, 'name') ?? '';
      const identity = { ...object, name, namespace: textAt(entry, 'namespace') || object.namespace };
      const dependency = plan.lifecyclesOf({ key: keyOf(identity) }).at(-1);
      const custom = textAt(entry, 'readyExpr') !== undefined;
      if (!dependency || custom) {
        const message = dependency
          ? `Its readyExpr for ${nameOf(identity)} is taken to pass once that exists.`
          : `${nameOf(identity)} is not in the input, and is taken to be Ready.`;
        plan.assumed.push({ code: 'external-object', message, object });
      }
      if (!dependency) return;
      plan.wait(starts.get(object) ?? plan.ready(life), [custom ? dependency.applied : plan.ready(dependency)], {
        kind: 'order',
        because: `Its dependsOn names ${name}.`,
        imposedBy: 'author',
        at: { object, path: ['spec', 'dependsOn', index] },
        objects: [object],
      });
    });
  }
}
