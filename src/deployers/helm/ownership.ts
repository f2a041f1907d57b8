// What belongs to a Helm release, from pkg/action/validate.go and `update` in pkg/kube/client.go of helm/helm.
import { isPreexisting } from '../../graph/lifecycle.ts';
import type { Plan } from '../../graph/plan.ts';
import type { Sequence } from '../../graph/sequence.ts';
import { CRD } from '../../kube/crd.ts';
import { finalizersOf } from '../../kube/finalizers.ts';
import { RELEASE_NAME, RELEASE_NAMESPACE, releaseNameOf } from '../../kube/helm-releases.ts';
import { isHelmfileRelease, releaseSpecOf } from '../../kube/helmfile-release.ts';
import type { Reason } from '../../model/graph.ts';
import { textAt, valueAt } from '../../model/json.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { isSameStack, nameOfStack, type Declaration, type Stack } from '../../model/stack.ts';
import type { Ownership } from '../contract/deployer.ts';
import { deletedByPolicy, HELM_KEEP, helmEventsOf, isInCrdsFolder, isTemplated } from './annotations.ts';

const MANAGED_BY = 'app.kubernetes.io/managed-by';

const LINGERING = new Set(['Namespace', 'Pod', 'PersistentVolumeClaim', 'PersistentVolume', CRD]);

function isKept({ annotations }: KubeObject): boolean {
  return annotations[HELM_KEEP] === 'keep';
}

function runsOnUpdate(object: KubeObject): boolean {
  return helmEventsOf(object)?.some((event) => event.endsWith('-upgrade')) ?? false;
}

export const helmOwnership: Ownership = {
  roleOf: (object) => (isInCrdsFolder(object) ? 'crds/' : helmEventsOf(object) ? 'hook' : 'ordinary'),
  runsOnUpdate,
  spares: (_, to) => isKept(to.object),
  restores: ({ owner }) => textAt(owner?.body, 'spec', 'driftDetection', 'mode') === 'enabled',
  deletes:
    'Helm deletes whatever its last release had among its ordinary objects and the new one has not, whoever has written it since.',
  protection: () => `${HELM_KEEP}: keep`,
  adoption: (names, { owner }) =>
    owner && isHelmfileRelease(owner)
      ? `leave ${names} to one release, or set takeOwnership: true on ${nameOf(owner)}`
      : owner
        ? `remove disableTakeOwnership from ${nameOf(owner)} for this change`
        : `upgrade once with --take-ownership, or first give ${names} the label ${MANAGED_BY}: Helm and the annotations ${RELEASE_NAME} and ${RELEASE_NAMESPACE} on the cluster`,
};

/** Returns what an upgrade prunes. That includes an ordinary object that has become a hook or has moved to crds/. */
export function prunedBy(plan: Plan, stack: Stack): KubeObject[] {
  const ordinary = new Set(stack.objects.filter(isTemplated).map(({ key }) => key));
  const converted = stack.objects.filter((object) => {
    const earlier = !ordinary.has(object.key) && inLastRelease(plan, stack, object);
    const live = plan.survivorOf(object);
    // Helm reads the policy from the cluster, where a hook that has just run has replaced the earlier manifest.
    return earlier && live && !isKept(isPreexisting(live) ? earlier : object);
  });
  return [...(stack.removed?.objects.filter((object) => isTemplated(object) && !isKept(object)) ?? []), ...converted];
}

/** Returns the ordinary manifest that the release had for the object. */
function inLastRelease(plan: Plan, stack: Stack, { key }: KubeObject): KubeObject | undefined {
  const earlier = plan.input.installed?.get(key) ?? [];
  return earlier.find((one) => isSameStack(one.stack, stack) && isTemplated(one.object))?.object;
}

const CHECK =
  'Helm refuses a new ordinary object that exists without the label and the two annotations of its release.';

/** Adds the step in which Helm refuses the objects that are new to the release, and are on the cluster already. */
export function checkOwnership(sequence: Sequence, stack: Stack): void {
  const { plan } = sequence;
  if (takesOwnership(stack)) return;
  const conflicts = stack.objects.filter(isTemplated).flatMap((object) => conflictOver(plan, stack, object) ?? []);
  if (conflicts.length === 0) return;
  const event = sequence.step({ label: 'the check of ownership', because: CHECK });
  // A HelmRelease tries again, and passes once the former owner has deleted the object.
  for (const reason of conflicts) {
    if (!stack.owner || !isHelmfileRelease(stack.owner)) plan.awaitFormerOwner(event, reason);
    // helmfile does not, but an object that nothing holds is gone with the request.
    else plan.awaitFormerOwner(event, reason, 'fail', lingers(reason.objects![0]!) ? 'gone' : 'deleting');
  }
}

function lingers({ type, body }: KubeObject): boolean {
  return LINGERING.has(type) || finalizersOf(body).length > 0;
}

function takesOwnership({ owner, removed }: Stack): boolean {
  if (!owner) return false;
  if (isHelmfileRelease(owner)) return releaseSpecOf(owner).takeOwnership;
  return valueAt(owner.body, 'spec', removed ? 'upgrade' : 'install', 'disableTakeOwnership') !== true;
}

function conflictOver(plan: Plan, stack: Stack, object: KubeObject): Reason | undefined {
  if (inLastRelease(plan, stack, object)) return undefined;
  if (plan.isForeign(object)) return refusalOf(object, 'The earlier revision used it, but did not make it.');
  // The releases of a helmfile are planned in turn, so this finds one that came before.
  const rival = plan.lifecyclesOf(object).find((one) => !isPreexisting(one) && isTemplated(one.object))?.object;
  if (rival && stack.owner && isHelmfileRelease(stack.owner) && !stack.objects.includes(rival))
    return refusalOf(object, `Another release renders it too, from ${rival.origin.file}.`);
  const [holder] = plan.input.installed?.get(object.key) ?? [];
  const earlier = holder?.object ?? plan.input.former?.get(object.key);
  if (!earlier || isMarkedFor(stack, holder ?? { object: earlier, stack })) return undefined;
  const origin =
    holder && !isSameStack(holder.stack, stack)
      ? `It belongs to ${nameOfStack(holder.stack)}.`
      : `It was ${isInCrdsFolder(earlier) ? 'in crds/' : 'a hook'}, which gets none of them and stays on the cluster.`;
  const reason = refusalOf(object, origin);
  if (holder) return reason;
  if (!runsOnUpdate(earlier) || deletedByPolicy(earlier, 'hook-succeeded')) return undefined;
  const claim = `${nameOf(object)} was an upgrade hook, so it is there if the release has been upgraded before.`;
  return { ...reason, guess: { claim, settle: 'Look for it on the cluster.' } };
}

function refusalOf(object: KubeObject, origin: string): Reason {
  return {
    kind: 'need',
    because: `${CHECK} ${origin}`,
    imposedBy: 'Helm',
    code: 'ownership-conflict',
    objects: [object],
  };
}

/** The name and the namespace of a release are known only from a HelmRelease. Without one, any are taken to match. */
function isMarkedFor(release: Stack, { object, stack }: Declaration): boolean {
  const isStamped = stack.deployer === 'helm' && isTemplated(object);
  const [manager, name, namespace] = isStamped
    ? ['Helm', stack.owner && releaseNameOf(stack.owner), stack.namespace]
    : [object.labels[MANAGED_BY], object.annotations[RELEASE_NAME], object.annotations[RELEASE_NAMESPACE]];
  if (manager !== 'Helm' || !name || !namespace) return false;
  return release.owner ? name === releaseNameOf(release.owner) && namespace === release.namespace : !isStamped;
}
