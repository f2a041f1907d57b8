// The order that an edit gives up, read off the graphs before and after it.
import { cached, distinct } from '../../model/collections.ts';
import type { Phase } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import { namesOf } from '../../model/phrases.ts';
import { stacksByObject } from '../../model/stack.ts';
import { runsAsHook } from '../../model/workload.ts';
import { reorderings, type Reordering } from '../findings/order-changes.ts';
import type { Checker } from '../phases/checker.ts';
import { prerequisitesOf, rollsOut } from './rollout.ts';

const MOST_ORDERS_NAMED = 2;
const MOST_OBJECTS_NAMED = 3;

export interface Overtaking {
  readonly hooks: readonly KubeObject[];
  readonly rollout: readonly KubeObject[];
}

/** By trial, since each has one original. */
const lostOrders = new WeakMap<Checker, Map<Phase, Reordering[]>>();

function lostOrder(original: Checker, trial: Checker, phase: Phase): Reordering[] {
  const known = cached(lostOrders, trial, () => new Map<Phase, Reordering[]>());
  return cached(known, phase, () => {
    const [before, after] = [original, trial].map((one) => ({ root: one.root, analysis: one.analysisOf(phase) }));
    return reorderings(before!, after!).filter(({ noLongerWaitsFor }) => noLongerWaitsFor.length > 0);
  });
}

/** Narrows lost waits to those that have one of the objects at either end. */
function involving(lost: readonly Reordering[], objects: readonly KubeObject[]): Reordering[] {
  const keys = new Set(objects.map(({ key }) => key));
  const isOwn = ({ key }: KubeObject): boolean => keys.has(key);
  return lost.flatMap((one) => {
    if (one.objects.some(isOwn)) return { ...one, objects: one.objects.filter(isOwn) };
    return one.noLongerWaitsFor.some(isOwn) ? { ...one, noLongerWaitsFor: one.noLongerWaitsFor.filter(isOwn) } : [];
  });
}

/** Finds the Jobs that workloads waited for and no longer do. A workload that the Job needs cannot wait for it. */
export function overtakenHooks(original: Checker, trial: Checker, phase: Phase): Overtaking | undefined {
  const { objects, knowledge } = trial.subject;
  if (!objects.some(runsAsHook)) return undefined;
  const found = lostOrder(original, trial, phase === 'teardown' ? 'install' : phase).flatMap((lost) => {
    const starting = lost.objects.filter(rollsOut);
    return (starting.length > 0 ? lost.noLongerWaitsFor.filter(runsAsHook) : []).flatMap((hook) => {
      const needed = prerequisitesOf([hook], knowledge);
      const owners = ownersOf(needed, trial);
      const rollout = starting.filter((object) => !needed.has(object) && !owners.has(object));
      return rollout.length > 0 ? { hook, rollout } : [];
    });
  });
  if (found.length === 0) return undefined;
  return { hooks: distinct(found.map(({ hook }) => hook)), rollout: distinct(found.flatMap(({ rollout }) => rollout)) };
}

function ownersOf(objects: Iterable<KubeObject>, { root }: Checker): Set<KubeObject> {
  const found = new Set(objects);
  for (const object of found) found.add(stacksByObject(root).get(object)?.owner ?? object);
  return found;
}

/**
 * Says which waits the edits drop, in the first phase that loses any. A teardown's mostly mirror the install's. If the
 * trial has other edits too, `edited` are the objects to speak of.
 */
export function describeLostOrder(
  original: Checker,
  trial: Checker,
  phases: readonly Phase[],
  edited?: readonly KubeObject[],
): string[] {
  let lost: Reordering[] = [];
  for (const phase of phases) {
    if (lost.length > 0) break;
    lost = edited ? involving(lostOrder(original, trial, phase), edited) : lostOrder(original, trial, phase);
  }
  if (lost.length === 0) return [];
  const clauses = lost.slice(0, MOST_ORDERS_NAMED).map(({ objects, noLongerWaitsFor }) => {
    const [waiting, awaited] = [objects, noLongerWaitsFor].map((some) => namesOf(some, MOST_OBJECTS_NAMED));
    return `${waiting} no longer ${objects.length === 1 ? 'waits' : 'wait'} for ${awaited}`;
  });
  const rest = lost.length > clauses.length ? [`and ${lost.length - clauses.length} more`] : [];
  return [
    `It gives up an order${lost[0]!.phase === 'teardown' ? ' of the teardown' : ''}: ${[...clauses, ...rest].join('; ')}.`,
  ];
}
