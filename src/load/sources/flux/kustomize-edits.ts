import { applyMergePatch } from '../../../kube/merge-patch.ts';
import { listAt, recordAt, textAt, toJsonText, valueAt, type Json, type JsonObject } from '../../../model/json.ts';
import type { Manifest } from '../../../model/object.ts';
import type { LoadMessages } from '../../result/messages.ts';
import { withBody } from '../../yaml/manifests.ts';

/** The patches of a Kustomization or a post-renderer, with those in the fields of older API versions. */
export function patchesIn(spec: Json | undefined): Json[] {
  const inline = listAt(spec, 'patchesStrategicMerge').map((patch) => ({ patch: toJsonText(patch) }));
  const operations = listAt(spec, 'patchesJson6902').map((entry) => ({
    target: valueAt(entry, 'target'),
    patch: toJsonText(valueAt(entry, 'patch')),
  }));
  return [...listAt(spec, 'patches'), ...inline, ...operations];
}

/** Flux merges an image into the kustomization's entry of that name, and takes a tag and a digest as one field. */
export function mergeImages(existing: readonly Json[], added: readonly Json[]): JsonObject[] {
  const images = new Map<string | undefined, JsonObject>();
  for (const image of added) {
    const [name, newName, newTag, digest] = ['name', 'newName', 'newTag', 'digest'].map(
      (key) => textAt(image, key) || undefined,
    );
    const base = images.get(name) ?? recordAt(existing.find((entry) => textAt(entry, 'name') === name) ?? image);
    images.set(name, { ...base, ...(newName && { newName }), ...((newTag || digest) && { newTag, digest }) });
  }
  return [...images.values()];
}

export function withCommonMetadata(
  manifests: readonly Manifest[],
  owner: Manifest,
  messages: LoadMessages,
): Manifest[] {
  const metadata = recordAt(owner.body, 'spec', 'commonMetadata');
  if (Object.keys(metadata).length === 0) return [...manifests];
  return manifests.flatMap((manifest) => withBody(manifest, applyMergePatch(manifest.body, { metadata }), messages));
}
