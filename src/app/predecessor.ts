import { readStoredHelmRelease, type HelmRelease } from '../engine/adopt/helm-release.ts';
import { importHelmRelease, type ImportedRelease } from '../engine/adopt/imported-release.ts';
import { fallbackOn, type Requests } from '../engine/clients/requests.ts';
import { place, scopesOf } from '../kube/placement.ts';
import { LoadMessages } from '../load/result/result.ts';
import { parseManifests } from '../load/yaml/manifests.ts';
import type { KubeObject } from '../model/object.ts';
import { throwIfAny } from '../model/problem.ts';
import type { StackId } from '../model/stack.ts';
import type { Desired } from '../revision/revision.ts';

/**
 * The Helm release to take over. An account that may not list Secrets finds none, and is then refused each object
 * that is annotated as part of a release.
 */
export function releaseToAdopt(requests: Requests, id: StackId): Promise<HelmRelease | undefined> {
  return readStoredHelmRelease(requests, id).catch(fallbackOn([403], undefined));
}

/** The objects of a release, as what the stack takes over. */
export function importRelease(requests: Requests, desired: Desired, release: HelmRelease): Promise<ImportedRelease> {
  const { name, namespace } = release.id;
  const objectsIn = (texts: readonly string[], messages: LoadMessages): KubeObject[] => {
    const manifests = texts.flatMap((text) => parseManifests(text, `(Helm release ${name})`, messages));
    const scopes = scopesOf(manifests);
    return manifests.map((manifest) => place(manifest, { namespace }, scopes));
  };
  const messages = new LoadMessages();
  const objects = objectsIn(release.texts, messages);
  throwIfAny(messages.problems);
  const ofFailedUpgrades = objectsIn(release.failedTexts, new LoadMessages());
  return importHelmRelease(requests, desired, { release, objects, ofFailedUpgrades });
}
