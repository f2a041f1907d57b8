import { fieldName } from '../kube/field-path.ts';
import { recordAt, type JsonObject, type Path } from '../model/json.ts';
import { nameOf, originOf, type Manifest } from '../model/object.ts';
import { problemAt, type Problem } from '../model/problem.ts';

/** A field that has no counterpart. An empty path means the whole object. With `aspect`, only that of it is lost. */
export type DroppedField = { readonly path: Path; readonly because: string; readonly aspect?: string };

export interface Conversion {
  readonly objects: readonly JsonObject[];
  readonly dropped: readonly DroppedField[];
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

export function dropWhole(because: string): Conversion {
  return { objects: [], dropped: [{ path: [], because }] };
}

interface Imported {
  /** The output, in input order. Objects that no converter knows pass through. */
  readonly objects: readonly JsonObject[];
  readonly converted: number;
  readonly dropped: readonly Problem[];
  readonly handovers: readonly string[];
}

export function convertAll(input: readonly Manifest[], converters: readonly Converter[]): Imported {
  const dropped: Problem[] = [];
  const handovers = new Set<string>();
  let converted = 0;
  const objects = input.flatMap((manifest) => {
    for (const converter of converters) {
      const conversion = converter.convert(manifest, input);
      if (!conversion) continue;
      converted++;
      handovers.add(converter.handover);
      for (const { path, because, aspect } of conversion.dropped) {
        const what = [aspect, fieldName(path), nameOf(manifest)].filter(Boolean).join(' of ');
        dropped.push(problemAt(originOf({ object: manifest, path }), `${what} is left out: ${because}`));
      }
      return conversion.objects;
    }
    return [manifest.body];
  });
  return { objects, converted, dropped, handovers: [...handovers] };
}

/** Removes the labels or annotations for which `why` gives a reason, and adds them to `dropped`. */
export function dropKeys(
  metadata: JsonObject,
  field: string,
  why: (key: string) => string | undefined,
  dropped: DroppedField[],
): void {
  const kept = Object.entries(recordAt(metadata, field)).filter(([key]) => {
    const because = why(key);
    if (because) dropped.push({ path: ['metadata', field, key], because });
    return !because;
  });
  metadata[field] = kept.length > 0 ? Object.fromEntries(kept) : undefined;
}
