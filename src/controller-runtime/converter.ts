import { recordAt, type JsonObject, type Path } from '../model/json.ts';
import type { Manifest } from '../model/object.ts';

export interface Conversion {
  readonly objects: readonly JsonObject[];
  /** Every field that has no counterpart. An empty path means the whole object. */
  readonly dropped: readonly { readonly path: Path; readonly because: string }[];
}

export interface Converter {
  /** How to retire the old owner without losing what runs. Printed once, if anything was converted. */
  readonly handover: string;
  /** Returns `undefined` for an object that is not this tool's. `input` holds all the manifests that were read. */
  convert(manifest: Manifest, input: readonly Manifest[]): Conversion | undefined;
}

/** The name, namespace, labels and annotations of a manifest, without what the server and kubectl add. */
export function authoredMetadata({ body }: Manifest): JsonObject {
  const { name, namespace, labels } = recordAt(body, 'metadata');
  const annotations = { ...recordAt(body, 'metadata', 'annotations') };
  delete annotations['kubectl.kubernetes.io/last-applied-configuration'];
  return { name, namespace, labels, annotations: Object.keys(annotations).length > 0 ? annotations : undefined };
}
