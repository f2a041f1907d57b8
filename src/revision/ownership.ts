import type { LiveMetadata, LiveObject } from '../kube/live-object.ts';
import type { StackId } from '../model/stack.ts';
import { digestOf } from './digest.ts';

export const STACK_ANNOTATION = 'tideway.dev/stack';
/** This label repeats the ownership annotation as a digest, so that watches can select on it. */
export const STACK_LABEL = 'tideway.dev/stack-id';
/** This annotation says which run of a hook a live object belongs to. */
export const HOOK_RUN = 'tideway.dev/hook-run';

export function stackKeyOf({ namespace, name }: StackId): string {
  return `${namespace}/${name}`;
}

export function stackLabelOf(stack: StackId): string {
  return digestOf(stackKeyOf(stack));
}

export function isOwnedByStack(live: LiveObject, stack: StackId): boolean {
  return live.metadata.annotations?.[STACK_ANNOTATION] === stackKeyOf(stack);
}

export function owningStackIdOf(live: LiveObject): StackId | undefined {
  const [namespace, name] = live.metadata.annotations?.[STACK_ANNOTATION]?.split('/') ?? [];
  return namespace && name ? { namespace, name } : undefined;
}

/** The label and the annotation that make an object the stack's, added to those that `metadata` has. */
export function ownershipMetadata(
  id: StackId,
  metadata: Pick<LiveMetadata, 'labels' | 'annotations'> = {},
): Record<'labels' | 'annotations', Record<string, string>> {
  return {
    labels: { ...metadata.labels, [STACK_LABEL]: stackLabelOf(id) },
    annotations: { ...metadata.annotations, [STACK_ANNOTATION]: stackKeyOf(id) },
  };
}

/** Whether a hook wrote the object, and no ordinary manifest of the same name has taken its place. */
export function isRunOfHook({ metadata }: LiveObject): boolean {
  return metadata.annotations?.[HOOK_RUN] !== undefined;
}
