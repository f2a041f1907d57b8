import { parseDuration } from '../../model/duration.ts';
import type { KubeObject } from '../../model/object.ts';

export const RELEASE_FINALIZERS = 'tideway.dev/release-finalizers';
export const RECREATE = 'tideway.dev/recreate';

/** `NAME[, NAME] after DURATION`, or `undefined` if it is absent or cannot be read. */
export function finalizerReleaseOf(object: KubeObject): { names: string[]; after: number } | undefined {
  const words = object.annotations[RELEASE_FINALIZERS]?.trim().split(/\s+/) ?? [];
  const after = words.at(-2) === 'after' ? parseDuration(words.at(-1)!) : undefined;
  const names = words
    .slice(0, -2)
    .join(' ')
    .split(',')
    .map((name) => name.trim());
  return after !== undefined && names.every((name) => /^\S+$/.test(name)) ? { names, after } : undefined;
}

/** Whether the object may be deleted and created again when an immutable field changes. */
export function asksToBeRecreated({ annotations }: KubeObject): boolean {
  return annotations[RECREATE] === 'true';
}
