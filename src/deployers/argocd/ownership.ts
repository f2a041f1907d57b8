// What belongs to an Application, from controller/state.go, controller/sync.go and gitops-engine of argoproj/argo-cd.
import type { Plan } from '../../graph/plan.ts';
import { CRD } from '../../kube/crd.ts';
import type { EventId } from '../../model/graph.ts';
import { valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import { isSameStack, nameOfStack, type Stack } from '../../model/stack.ts';
import type { Ownership } from '../contract/deployer.ts';
import { ARGO_OPTIONS, hookTypesOf, isSkipped, PHASES, retriesOf, syncOption } from './annotations.ts';
import { isGenerated } from './application-set.ts';

function isHook(object: KubeObject): boolean {
  return hookTypesOf(object) !== undefined && !isSkipped(object);
}

export const argocdOwnership: Ownership = {
  roleOf: (object) => (isHook(object) ? 'hook' : 'ordinary'),
  runsOnUpdate: (object) => hookTypesOf(object)?.some((type) => PHASES.includes(type)) ?? false,
  // An ApplicationSet goes by an owner reference, which no other owner removes.
  spares: (from, to) => to.stack.deployer === 'argocd' && !isGenerated(from.stack),
  restores: (stack) =>
    isGenerated(stack) || valueAt(stack.owner?.body, 'spec', 'syncPolicy', 'automated', 'selfHeal') === true,
  deletes: 'Argo CD deletes what bears the mark of an Application that no longer declares it.',
  protection: (from) => (isGenerated(from.stack) ? undefined : `${ARGO_OPTIONS}: Prune=false,Delete=false`),
  adoption: (names, stack) =>
    `remove FailOnSharedResource=true from ${nameOfStack(stack)} until it has synced ${names}`,
};

/** Returns the earlier manifest of each hook that is on the cluster as an ordinary object of the same Application. */
export function convertedToHooks(plan: Plan, stack: Stack): Map<KubeObject, KubeObject> {
  const ordinary = new Set(stack.objects.filter((object) => !isHook(object)).map(({ key }) => key));
  return new Map(
    stack.objects.flatMap((object) => {
      const earlier = ordinary.has(object.key) ? [] : (plan.input.installed?.get(object.key) ?? []);
      const own = earlier.find((one) => isSameStack(one.stack, stack) && !isHook(one.object));
      return own ? [[object, own.object] as const] : [];
    }),
  );
}

const SHARED =
  'With FailOnSharedResource=true, a sync fails while one of its objects bears the mark of another Application.';

/** Holds a sync back until the Applications that had its objects have deleted them, if it asks for that. */
export function refuseShared(plan: Plan, stack: Stack, event: EventId): void {
  const { owner, objects } = stack;
  if (syncOption('FailOnSharedResource', undefined, owner) !== 'true') return;
  // A CRD gets no mark.
  for (const object of objects.filter(({ type }) => type !== CRD)) {
    const earlier = plan.input.installed?.get(object.key) ?? [];
    const holder = earlier.find((one) => one.stack.deployer === 'argocd' && !isGenerated(one.stack));
    if (!holder || earlier.some((one) => isSameStack(one.stack, stack))) continue;
    const because = `${SHARED} It belongs to ${nameOfStack(holder.stack)}.`;
    const reason = {
      kind: 'need',
      because,
      imposedBy: 'Argo CD',
      code: 'ownership-conflict',
      objects: [object],
    } as const;
    plan.awaitFormerOwner(event, reason, retriesOf(owner));
  }
}
