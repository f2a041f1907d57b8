import { isWritten, ordinaryKeysOf } from '../deployers/tideway/hook-annotations.ts';
import { isKeptHook, type RemovalCause } from '../deployers/tideway/keep-annotations.ts';
import type { LiveMetadata } from '../kube/live-object.ts';
import type { Containment } from '../model/need.ts';
import { nameOf, type KubeObject } from '../model/object.ts';
import { isHome, type StackId } from '../model/stack.ts';
import { describeReason } from './deletion-messages.ts';
import { decideDeletion } from './deletion-policy.ts';
import { ownerOf, type Entry } from './entry.ts';

interface KeepInput {
  readonly stack: StackId;
  /** All entries of the revision, each after its owner. */
  readonly entries: readonly Entry[];
  /** A teardown deletes every entry, and a prune the tombstones. */
  readonly cause: RemovalCause;
  readonly containments: readonly Containment[];
  readonly liveOf?: (object: KubeObject) => LiveMetadata | undefined;
  /** An object that is missing, or not owned by the stack, protects nothing from deletion. */
  readonly isAbsent?: (entry: Entry) => boolean;
  /** Reasons that only the caller knows, such as a kept object in a cascade. */
  readonly keptAlready?: ReadonlyMap<KubeObject, string>;
}

/**
 * Returns the objects that are due for deletion but stay, with the reason. A Namespace or a CRD that contains a kept
 * object is kept too, and so are the objects of a kept Application.
 */
export function keptObjects(input: KeepInput): Map<KubeObject, string> {
  const { stack, entries, cause, containments, liveOf, isAbsent, keptAlready } = input;
  const due = entries.filter(({ object, tombstone }) => (cause === 'teardown' || tombstone) && isWritten(object));
  const present = due.filter((entry) => !isAbsent?.(entry));
  const kept = new Map<KubeObject, string>();
  for (const entry of present) {
    const owner = ownerOf(entry, entries);
    const decision = decideDeletion({ cause, entry, owner, live: liveOf?.(entry.object) });
    const reason =
      (decision.verdict === 'keep' && describeReason(decision.reason, entry, cause)) ||
      (cause === 'prune' && isHome(entry.object, stack) && "it holds the stack's ledger") ||
      keptAlready?.get(entry.object) ||
      (owner && kept.has(owner.object) && `${nameOf(owner.object)} stays`);
    if (reason) kept.set(entry.object, reason);
  }
  const isDue = new Set(due.map(({ object }) => object));
  for (const { container, members } of containments) {
    if (!isDue.has(container) || kept.has(container)) continue;
    const staying = members.find((member) => kept.has(member) || !isDue.has(member));
    if (staying) kept.set(container, `it holds ${nameOf(staying)}, which stays`);
  }
  // These come after the containers, since Helm too lets a hook go with its Namespace.
  const ordinary = ordinaryKeysOf(due.map(({ object }) => object));
  for (const { object } of present) {
    if (!kept.has(object) && isKeptHook(object) && !ordinary.has(object.key))
      kept.set(object, 'Helm leaves such a hook');
  }
  return kept;
}
