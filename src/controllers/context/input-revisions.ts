// The revisions that inputs declare in their annotations, and the check that they are in lockstep.
import { parseInteger } from '../../deployers/contract/annotation-rule.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { ENO_PREFIX } from '../../model/eno/annotations.ts';
import { typeOf } from '../../model/object.ts';
import { IGNORE_SIDE_EFFECTS, type Composition, type InputRevision, type Ref, type Synthesizer } from '../api/types.ts';

export type DeclaredRevision = Omit<InputRevision, 'key' | 'source'>;

/** A Synthesizer's ref, and the object that is bound to it. */
export interface BoundRef {
  readonly ref: Ref;
  readonly kind: { group: string; version?: string; kind: string };
  readonly namespace: string;
  /** Absent if nothing is bound to it. */
  readonly name?: string;
  readonly source: string;
}

export function boundRefsOf({ metadata, spec }: Composition, synthesizer: Synthesizer): BoundRef[] {
  return (synthesizer.spec.refs ?? []).map((ref) => {
    const { name, namespace: stated } = spec.bindings?.findLast(({ key }) => key === ref.key)?.resource ?? ref.resource;
    const kind = { group: ref.resource.group ?? '', version: ref.resource.version, kind: ref.resource.kind };
    const namespace = stated || metadata.namespace;
    return { ref, kind, namespace, name: name || undefined, source: `${typeOf(kind)}/${namespace}/${name ?? ''}` };
  });
}

export function declaredRevisionOf({ metadata: { resourceVersion, annotations = {} } }: LiveObject): DeclaredRevision {
  const number = (name: string): number | undefined => {
    const value = parseInteger(annotations[ENO_PREFIX + name] ?? '');
    return Number.isSafeInteger(value) ? value : undefined;
  };
  const ignores = annotations[IGNORE_SIDE_EFFECTS];
  return {
    resourceVersion,
    revision: number('revision') || undefined,
    synthesizerGeneration: number('synthesizer-generation'),
    compositionGeneration: number('composition-generation'),
    ignoreSideEffects: ignores === 'true' || ignores === 'false' ? ignores === 'true' : undefined,
  };
}

export function missingInputMessage({ ref, kind, namespace, name }: BoundRef): string | undefined {
  if (ref.optional) return undefined;
  return `input ${ref.key}: ${name ? `${kind.kind} ${namespace}/${name} was not found` : 'nothing is bound to it'}`;
}

export function lockstepMismatch(
  inputs: readonly InputRevision[],
  composition: Composition,
  synthesizer: Synthesizer,
): string | undefined {
  const numbered = inputs.filter(({ revision }) => revision !== undefined);
  if (numbered.some(({ revision }) => revision !== numbered[0]!.revision)) {
    return `the revisions differ: ${numbered.map(({ key, revision }) => `${key} is at ${revision}`).join(', ')}`;
  }
  for (const { key, synthesizerGeneration, compositionGeneration } of inputs) {
    for (const [stated, { kind, metadata }] of [
      [synthesizerGeneration, synthesizer],
      [compositionGeneration, composition],
    ] as const) {
      if (stated !== undefined && stated < metadata.generation!) {
        return `input ${key} is for generation ${stated} of the ${kind}, which is at ${metadata.generation}`;
      }
    }
  }
  return undefined;
}
