// Turns the input into a stack that can be installed in any order, and deleted without a trace.
import { ARGO_HOOK, ARGO_POLICY } from '../../deployers/argocd/annotations.ts';
import { HELM_HOOK, HELM_POLICY } from '../../deployers/helm/annotations.ts';
import { isHook, isWritten, stagesOf } from '../../deployers/tideway/hook-annotations.ts';
import { keepAnnotationOf } from '../../deployers/tideway/keep-annotations.ts';
import { readLiveObjects } from '../../engine/clients/live-objects.ts';
import type { Requests } from '../../engine/clients/requests.ts';
import { scopeResolver } from '../../engine/clients/resolve-scopes.ts';
import { withoutField } from '../../kube/field-path.ts';
import { namespaceObject } from '../../kube/placement.ts';
import { claimPrefixesOf, claimsDeletedWith } from '../../kube/stateful-set.ts';
import { distinct, distinctBy } from '../../model/collections.ts';
import { DISABLE_RECONCILIATION, isOn } from '../../model/eno/annotations.ts';
import { isPatch } from '../../model/eno/patch.ts';
import { recordAt } from '../../model/json.ts';
import { fullNameOf, type KubeObject, type StringMap } from '../../model/object.ts';
import { problemAt, throwIfAny, type Problem } from '../../model/problem.ts';
import type { StackId } from '../../model/stack.ts';
import { isOwnedByStack, owningStackIdOf, stackKeyOf } from '../../revision/ownership.ts';
import type { Desired } from '../../revision/revision.ts';

const HOOK_ANNOTATIONS: readonly string[] = [ARGO_HOOK, ARGO_POLICY, HELM_HOOK, HELM_POLICY];

interface DisposableStack {
  readonly desired: Desired;
  /** The objects that no install writes, such as delete hooks. */
  readonly leftOut: readonly KubeObject[];
}

/** Reads the cluster, and throws an `InputError` if it has any of the objects. Missing Namespaces join the stack. */
export async function disposableStack(requests: Requests, id: StackId, input: Desired): Promise<DisposableStack> {
  const written = input.entries.filter(({ object, virtual }) => !virtual && isWritten(object));
  throwIfAny(
    distinctBy(written, ({ object }) => object.cluster).flatMap(({ object }) =>
      object.cluster === undefined
        ? []
        : problemAt(
            object.origin,
            `${fullNameOf(object)} goes to ${object.cluster}, and an experiment has one cluster`,
          ),
    ),
  );
  const declared = written
    .filter(({ object, ensured }) => !(ensured && object.type === 'Namespace'))
    .map(await scopeResolver(requests, written))
    .map(({ object }) => object);
  const objects = distinctBy(declared.filter(isInstalled), ({ key }) => key).map(disposable);
  const namespaces = distinct([id.namespace, ...objects.map(({ home }) => home)])
    .filter((name) => !objects.some((object) => object.type === 'Namespace' && object.name === name))
    .flatMap((name) => objects.slice(0, 1).map(({ origin }) => namespaceObject(name, origin, { namespace: name })));

  const found = await readLiveObjects(requests, [...objects, ...namespaces], () => false);
  // A run that was killed before it wrote its ledger leaves only the ledger's Namespace, which bears its mark.
  const isFree = ({ key }: KubeObject): boolean => {
    const live = found.get(key);
    return live ? isOwnedByStack(live, id) : found.has(key);
  };
  const taken = objects
    .filter((object) => !isFree(object))
    .map((object) => {
      const live = found.get(object.key);
      const owner = live && owningStackIdOf(live);
      const state = live ? `is already there${owner ? `, in stack ${stackKeyOf(owner)}` : ''}` : 'cannot be read';
      return problemAt(object.origin, `${fullNameOf(object)} ${state}, and an experiment deletes what it tries`);
    });
  throwIfAny([...taken, ...(await Promise.all(objects.map((object) => takenClaims(requests, object)))).flat()]);
  const entries = [...objects, ...namespaces.filter(isFree)].map((object) => ({ object }));
  return {
    desired: { entries, rules: input.rules, order: 'needs' },
    leftOut: declared.filter((object) => !isInstalled(object)),
  };
}

function isInstalled(object: KubeObject): boolean {
  if (isPatch(object) || isOn(object, DISABLE_RECONCILIATION)) return false;
  return !isHook(object) || stagesOf(object, 'install').some((stage) => stage !== 'fail');
}

/** A hook becomes an ordinary object, nothing is kept, a Job stays to be seen, and claims go with their StatefulSet. */
function disposable(object: KubeObject): KubeObject {
  const ordinary = (map: StringMap): StringMap =>
    Object.fromEntries(
      Object.entries(map).filter(
        ([key, value]) =>
          !HOOK_ANNOTATIONS.includes(key) && !keepAnnotationOf({ annotations: { [key]: value } }, 'teardown'),
      ),
    );
  const metadata = { labels: ordinary(object.labels), annotations: ordinary(object.annotations) };
  const body = { ...object.body, metadata: { ...recordAt(object.body, 'metadata'), ...metadata } };
  if (object.type === 'Job.batch')
    return { ...object, ...metadata, body: withoutField(body, ['spec', 'ttlSecondsAfterFinished']) };
  if (!makesClaims(object)) return { ...object, ...metadata, body };
  const spec = { ...recordAt(body, 'spec'), persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' } };
  return { ...object, ...metadata, body: { ...body, spec } };
}

function makesClaims({ type, body }: KubeObject): boolean {
  return type === 'StatefulSet.apps' && claimPrefixesOf(body).length > 0;
}

/** A StatefulSet would take over a claim that has the name of one of its own, and then delete it. */
async function takenClaims(requests: Requests, set: KubeObject): Promise<Problem[]> {
  if (!makesClaims(set)) return [];
  const selection = { namespace: set.home, metadataOnly: true };
  const claims = await requests.list(set, { group: '', kind: 'PersistentVolumeClaim' }, selection);
  return (claims ?? [])
    .map(({ metadata }) => metadata.name)
    .filter(claimsDeletedWith(set.body))
    .map((name) => problemAt(set.origin, `PersistentVolumeClaim ${name} of ${fullNameOf(set)} is already there`));
}
