import type { Containment } from '../../model/need.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { isLastingHook, keepMarkOf, type Cause } from './keep-marks.ts';

export interface Candidates {
  readonly objects: readonly KubeObject[];
  readonly cause: Cause;
  readonly containments: readonly Containment[];
  /** Reasons to keep that only the cluster knows, such as a mark on the live object. */
  readonly keptAlready?: ReadonlyMap<KubeObject, string>;
  readonly isAbsent?: (object: KubeObject) => boolean;
}

/** Which of the objects that are due for deletion stay, and why. */
export function retention({
  objects,
  cause,
  containments,
  keptAlready,
  isAbsent,
}: Candidates): Map<KubeObject, string> {
  const kept = new Map(keptAlready);
  const due = new Set(objects);
  for (const object of objects) {
    const mark = keepMarkOf(object, cause);
    if (mark && !isAbsent?.(object)) kept.set(object, `it is marked ${mark}`);
  }
  for (const { holder, members } of containments) {
    if (!due.has(holder) || kept.has(holder)) continue;
    const staying = members.find((member) => kept.has(member) || !due.has(member));
    if (staying) kept.set(holder, `it holds ${nameOf(staying)}, which stays`);
  }
  // After the holders: Helm, too, lets a hook go with its Namespace.
  for (const object of objects) {
    if (!kept.has(object) && isLastingHook(object) && !isAbsent?.(object)) kept.set(object, 'Helm leaves such a hook');
  }
  return kept;
}
