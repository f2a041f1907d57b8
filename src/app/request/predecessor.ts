import { readStoredHelmRelease, type HelmRelease } from '../../engine/adopt/helm-release.ts';
import { importHelmRelease, underOwner, type ImportedRelease } from '../../engine/adopt/imported-release.ts';
import { fallbackOn, type Requests } from '../../engine/clients/requests.ts';
import { place, scopesOf } from '../../kube/placement.ts';
import { LoadMessages } from '../../load/result/result.ts';
import { parseManifests } from '../../load/yaml/manifests.ts';
import type { KubeObject } from '../../model/object.ts';
import { throwIfAny } from '../../model/problem.ts';
import type { StackId } from '../../model/stack.ts';
import type { Desired } from '../../revision/revision.ts';

/**
 * The Helm release to take over. An account that may not list Secrets finds none, and is then refused each object
 * that is annotated as part of a release.
 */
export function releaseToAdopt(requests: Requests, id: StackId): Promise<HelmRelease | undefined> {
  return readStoredHelmRelease(requests, id).catch(fallbackOn([403], undefined));
}

/** The objects of a release, as what the stack takes over. A child stack's release has an `owner`. */
export async function importRelease(
  requests: Requests,
  desired: Desired,
  release: HelmRelease,
  owner?: KubeObject,
): Promise<ImportedRelease> {
  const ofFailedUpgrades = objectsIn(release.id, release.failedTexts, new LoadMessages());
  const imported = await importHelmRelease(requests, desired, {
    release,
    objects: helmObjectsOf(release),
    ofFailedUpgrades,
  });
  return owner ? underOwner(imported, owner) : imported;
}

/** The objects and hooks that Helm has recorded. */
export function helmObjectsOf({ id, texts }: HelmRelease): KubeObject[] {
  const messages = new LoadMessages();
  const objects = objectsIn(id, texts, messages);
  throwIfAny(messages.problems);
  return objects;
}

function objectsIn({ name, namespace }: StackId, texts: readonly string[], messages: LoadMessages): KubeObject[] {
  const manifests = texts.flatMap((text) => parseManifests(text, `(Helm release ${name})`, messages));
  const scopes = scopesOf(manifests);
  return manifests.map((manifest) => place(manifest, { namespace }, scopes));
}
