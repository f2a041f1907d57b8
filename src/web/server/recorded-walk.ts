import type { StackStatus } from '../../engine/stack-status.ts';
import { Walk } from '../../engine/walk/walk.ts';
import { MANAGER } from '../../kube/managed-fields.ts';
import type { Clock } from '../../model/clock.ts';
import { gatesOpenAt } from '../data/replay-without-waves.ts';

/** Reconstructs the walk of the current revision from the times in the ledger and in managedFields. */
export function recordedWalk({ prepared, walk: { progress }, states }: StackStatus, clock: Clock): Walk {
  const { layout, revision, found, ledger } = prepared;
  const { network, plan } = layout;
  const start = Math.floor(Date.parse(ledger!.head.revisions.at(-1)!.created) / 1000) * 1000;
  const readyAt = new Map(
    revision.entries.map(({ object }, index) => [object, Date.parse(states[index]!.ready ?? '')]),
  );
  const times = new Float64Array(network.size).fill(NaN);
  for (const event of progress.schedule) {
    const { step, object } = plan.events[event]!;
    let stamp = NaN;
    if (step === 'ready' || step === 'gone') stamp = readyAt.get(object)!;
    if (step === 'applied') {
      const written = found.get(object.key)?.metadata.managedFields?.find(({ manager }) => manager === MANAGER)?.time;
      // A later repair of drift is no part of the rollout.
      stamp = Math.min(Date.parse(written ?? ''), readyAt.get(object) || Infinity);
    }
    times[event] = Math.max(start, gatesOpenAt(network, event, times), stamp || 0);
  }

  const walk = new Walk(network, plan.goal, clock);
  walk.times.set(times);
  for (const event of [...progress.schedule].sort((a, b) => times[a]! - times[b]!)) walk.progress.fire(event, []);
  return walk;
}
