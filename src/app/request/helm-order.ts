import { ARGO_HOOK, ARGO_POLICY, ARGO_WAVE } from '../../deployers/argocd/annotations.ts';
import { parseInteger } from '../../deployers/contract/annotation-rule.ts';
import { HELM_HOOK, HELM_POLICIES, HELM_POLICY, HELM_WEIGHT, helmEventsOf } from '../../deployers/helm/annotations.ts';
import { annotationList, withAnnotations, type KubeObject } from '../../model/object.ts';
import type { Entry } from '../../revision/entry.ts';
import type { OrderMode } from '../../revision/revision.ts';

/** `helm` is `needs`, on the manifests as Helm reads them. */
export type OrderChoice = OrderMode | 'helm';

/** Leaves out the annotations on order that Helm ignores: Argo CD's, and its own where they are not valid. */
export function asHelmReads(entries: readonly Entry[]): Entry[] {
  return entries.map((entry) => ({ ...entry, object: withHelmAnnotations(entry.object) }));
}

function withHelmAnnotations(object: KubeObject): KubeObject {
  const events = helmEventsOf(object);
  const policies = annotationList(object, HELM_POLICY).map((policy) => policy.toLowerCase());
  const changes: Record<string, string | undefined> = {
    [ARGO_HOOK]: undefined,
    [ARGO_POLICY]: undefined,
    [ARGO_WAVE]: undefined,
    ...(parseInteger(object.annotations[HELM_WEIGHT]) === undefined && { [HELM_WEIGHT]: undefined }),
    [HELM_POLICY]: policies.filter((policy) => HELM_POLICIES.includes(policy)).join() || undefined,
    // Helm drops a hook with an unknown event, as it does one of this retired event.
    [HELM_HOOK]: events && (events.join() || 'test-failure'),
  };
  if (!Object.keys(changes).some((key) => key in object.annotations)) return object;
  const kept = Object.entries({ ...object.annotations, ...changes }).filter(([, value]) => value !== undefined);
  return withAnnotations(object, Object.fromEntries(kept) as KubeObject['annotations']);
}
