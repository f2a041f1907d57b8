import { conditionOf } from '../../kube/conditions.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { isBreached, isGroupBreached } from '../model/availability.ts';
import { standaloneCliques, type Clique, type Replica } from '../model/replica.ts';
import { cliqueRollout, groupRollout, isRolling } from '../model/rollout.ts';
import { BREACHED, ESTABLISHED } from './child-status.ts';
import type { CliqueContext, RequeueAt } from './context.ts';
import { recreate } from './stop-cliques.ts';

/** Condition times are rounded to seconds, and a gang must never be terminated early. */
const ROUNDING = 1000;

/** Recreates the gangs that have been below `minAvailable` for the set's `terminationDelay`. */
export async function terminateGangs(context: CliqueContext, replica: Replica, wakeAt: RequeueAt): Promise<void> {
  const { clock, events } = context.runtime;
  const hasLasted = (object: LiveObject | undefined): boolean => {
    const breach = object && conditionOf(object, BREACHED);
    if (!breach?.isTrue || !conditionOf(object!, ESTABLISHED)?.isTrue) return false;
    const due = Date.parse(breach.since ?? '') + ROUNDING + replica.template.terminationDelay;
    if (due > clock.now()) wakeAt(due);
    return due <= clock.now();
  };
  const isOverdue = (clique: Clique): boolean => isBreached(clique) && hasLasted(clique.object);
  const terminate = async (cliques: readonly Clique[], what: string): Promise<void> => {
    const cause = cliques.find(isOverdue)!;
    await recreate(context, cliques, isOverdue, 'GangTerminated');
    const message = `${cause.name} stayed below minAvailable for the terminationDelay, so ${what} is recreated`;
    events.record(replica.set, 'Warning', 'GangTerminated', message);
  };

  const failing = replica.groups.filter(
    (group) => group.replicas.flat().some(isOverdue) && !isRolling(replica, groupRollout(replica, group)),
  );
  if (
    standaloneCliques(replica).some(
      (clique) => isOverdue(clique) && !isRolling(replica, cliqueRollout(replica, clique)),
    ) ||
    failing.some((group) => isGroupBreached(group) && hasLasted(group.object))
  )
    return terminate(replica.cliques, `replica ${replica.index}`);
  for (const group of failing.filter((group) => !isGroupBreached(group))) {
    for (const [index, cliques] of group.replicas.entries())
      if (cliques.some(isOverdue)) await terminate(cliques, `replica ${index} of ${group.name}`);
  }
}
