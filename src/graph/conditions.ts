import type { EventId } from '../model/graph.ts';
import type { Condition, State } from '../model/need.ts';
import { nameOf, type KubeObject } from '../model/object.ts';
import { START, type Life } from './lifecycle.ts';
import { OWN_STEP, type Plan } from './plan.ts';

/** A gate's inputs: how a condition comes to hold. A `count` of zero means that it holds from the start. */
export interface Onset {
  readonly on: readonly EventId[];
  readonly count: number;
}

/** A way in which a condition stops holding, and what would restore it. */
export interface Lapse {
  readonly closedBy: EventId;
  readonly unless: readonly EventId[];
}

/** Two manifests of one identity are one target. */
export function identitiesOf({ targets }: Condition): readonly KubeObject[] {
  return targets.length < 2 ? targets : [...new Map(targets.map((target) => [target.key, target])).values()];
}

function beginning(plan: Plan, life: Life, state: State): EventId {
  return state === 'ready' ? plan.ready(life) : state === 'admitted' ? plan.admitted(life) : life.applied;
}

/** With `trustExisting`, an earlier revision of a target is taken to serve until the new one does. */
export function onsetOf(plan: Plan, condition: Condition, trustExisting: boolean): Onset {
  const targets = identitiesOf(condition);
  const on: EventId[] = [];
  let count = Math.min(condition.count, targets.length);
  for (const target of targets) {
    const ways = waysOf(plan, target, condition.state, trustExisting);
    if (ways.includes(START)) count--;
    else if (ways.length < 2 || condition.count === 1) on.push(...ways);
    else on.push(whenEnough(plan, `any run of ${nameOf(target)}`, ways, 1));
  }
  return { on, count: Math.max(count, 0) };
}

function waysOf(plan: Plan, target: KubeObject, state: State, trustExisting: boolean): EventId[] {
  const lives = plan.livesOf(target);
  if (state !== 'gone')
    return lives.map((life) => (trustExisting && life.existed ? START : beginning(plan, life, state)));
  // A hook that is yet to run does not hold anything up.
  const [first] = lives;
  if (!first || (first.hook && !first.removal)) return [START];
  return first.removal ? [first.removal.gone] : [];
}

export function lapsesOf(plan: Plan, condition: Condition, targets = identitiesOf(condition)): Lapse[] {
  if (condition.state === 'gone') return [];
  const living = targets.filter((target) => plan.livesOf(target).length > 0);
  const spare = living.length - Math.min(condition.count, targets.length);
  if (spare <= 0) return living.flatMap((target) => lapsesOfOne(plan, plan.livesOf(target), condition.state));

  const ends = living.flatMap((target) => plan.livesOf(target).at(-1)!.removal?.deleting ?? []);
  if (ends.length <= spare) return [];
  return [
    { closedBy: whenEnough(plan, `the loss of ${living.map(nameOf).join(' and ')}`, ends, spare + 1), unless: [] },
  ];
}

/** The events at which too few targets are gone any more, because a hook that nothing deletes has been made. */
export function returnsOf(plan: Plan, condition: Condition): EventId[] {
  const targets = identitiesOf(condition);
  const firstLives = targets.flatMap((target) => plan.livesOf(target)[0] ?? []);
  const staying = firstLives.filter(({ removal }) => !removal);
  const made = staying.filter(({ hook }) => hook).map(({ applied }) => applied);
  const spare = targets.length - (staying.length - made.length) - Math.min(condition.count, targets.length);
  if (spare <= 0 || made.length <= spare) return spare === 0 ? made : [];
  return [whenEnough(plan, `the making of ${targets.map(nameOf).join(' and ')}`, made, spare + 1)];
}

function lapsesOfOne(plan: Plan, lives: readonly Life[], state: State): Lapse[] {
  const lapses: Lapse[] = [];
  for (const [index, { removal }] of lives.entries()) {
    if (!removal) break;
    lapses.push({
      closedBy: removal.deleting,
      unless: lives.slice(index + 1).map((life) => beginning(plan, life, state)),
    });
  }
  return lapses;
}

function whenEnough(plan: Plan, label: string, on: readonly EventId[], count: number): EventId {
  const event = plan.barrier(label);
  plan.gates.push({ event, on, count, reason: OWN_STEP });
  return event;
}
