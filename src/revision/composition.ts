import { enoAnnotationErrors } from '../cel/eno-problems.ts';
import { compareText } from '../model/collections.ts';
import { INHERITED, OVERRIDES } from '../model/eno/annotations.ts';
import type { KubeObject, StringMap } from '../model/object.ts';
import type { Problem } from '../model/problem.ts';

export interface CompositionMetadata {
  readonly name: string;
  readonly namespace: string;
  readonly labels: StringMap;
  readonly annotations: StringMap;
}

/** Returns the annotations that a Composition gives to each object that does not set them. */
export function defaultsOf(composition: CompositionMetadata | undefined): StringMap {
  return Object.fromEntries(Object.entries(composition?.annotations ?? {}).filter(([key]) => INHERITED.includes(key)));
}

/** Returns the metadata that can affect the objects, so that a label that nothing reads starts no new revision. */
export function digestedMetadataOf(
  composition: CompositionMetadata | undefined,
  entries: readonly { object: KubeObject }[],
): unknown[] {
  if (!composition) return [];
  const isRead = entries.some(({ object }) => object.annotations[OVERRIDES]?.includes('composition'));
  const maps = isRead ? [composition.labels, composition.annotations] : [defaultsOf(composition)];
  return maps.map((map) => Object.entries(map).sort(([a], [b]) => compareText(a, b)));
}

export function compositionProblems(composition: CompositionMetadata | undefined): Problem[] {
  return Object.entries(defaultsOf(composition)).flatMap(([key, value]) =>
    enoAnnotationErrors(key, value).map((fault) => ({ message: `The Composition's ${key}: ${fault}` })),
  );
}
