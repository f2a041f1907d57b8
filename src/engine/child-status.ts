import type { KubeObject } from '../model/object.ts';
import { isUnrendered } from '../revision/entry.ts';
import { membersByOwner } from '../revision/releases.ts';
import { isDone, type ObjectStatus, type StackStatus } from './stack-status.ts';

export interface ChildStatus {
  readonly owner: KubeObject;
  readonly status: 'Pending' | 'NotReady' | 'Ready' | 'Failed' | 'Deleting' | 'Deleted';
  /** That of its Helm release. */
  readonly revision?: number;
  readonly ready: number;
  readonly total: number;
  /** The object that holds it up. */
  readonly holdup?: ObjectStatus;
}

/** Sums a stack's status up for each of its child stacks. */
export function childStatusesOf({ prepared, objects }: StackStatus): ChildStatus[] {
  const { entries } = prepared.revision;
  const members = membersByOwner(entries);
  const statuses = new Map(objects.map((status) => [status.object, status]));
  return entries.flatMap((entry): ChildStatus | [] => {
    const { object: owner, opens, tombstone, release } = entry;
    const own = statuses.get(owner);
    if (!opens || tombstone || !own) return [];
    const parts = (members.get(owner.key) ?? []).flatMap((index) => statuses.get(entries[index]!.object) ?? []);
    const open = parts.filter(({ state }) => !isDone(state));
    const failed = [own, ...open].find(({ state }) => state === 'failed');
    const holdup = failed ?? open.find(({ state }) => state !== 'pending') ?? open[0];
    const isPending = isUnrendered(entry) || (open.length > 0 && parts.every(({ state }) => state === 'pending'));
    const rollout = isPending ? 'Pending' : holdup ? 'NotReady' : 'Ready';
    const teardown = holdup ? 'Deleting' : 'Deleted';
    const status = failed ? 'Failed' : prepared.operation === 'delete' ? teardown : rollout;
    return {
      owner,
      status,
      holdup,
      revision: release?.revision,
      ready: parts.length - open.length,
      total: parts.length,
    };
  });
}
