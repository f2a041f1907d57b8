import type { EventId } from '../model/graph.ts';
import type { NeedCondition, NeededState } from '../model/need.ts';
import { nameOf, type KubeObject } from '../model/object.ts';
import { START, type ObjectLifecycle } from './lifecycle.ts';
import { OWN_STEP, type Plan } from './plan.ts';

/** A condition is met when `count` of the events in `on` have happened. Zero means that it is met at the start. */
export interface GateInputs {
  readonly on: readonly EventId[];
  readonly count: number;
}

/** A condition stops being met at `closedBy`, until one of `unless` happens. */
export interface ConditionLoss {
  readonly closedBy: EventId;
  readonly unless: readonly EventId[];
}

/** Returns the targets, counting two manifests of one object once. */
export function identitiesOf({ targets }: NeedCondition): readonly KubeObject[] {
  return targets.length < 2 ? targets : [...new Map(targets.map((target) => [target.key, target])).values()];
}

function eventOfState(plan: Plan, life: ObjectLifecycle, state: NeededState): EventId {
  return state === 'ready' ? plan.ready(life) : state === 'admitted' ? plan.admitted(life) : life.applied;
}

/** With `trustExisting`, a target that an earlier revision installed meets the condition from the start. */
export function gateInputsOf(plan: Plan, condition: NeedCondition, trustExisting: boolean): GateInputs {
  const targets = identitiesOf(condition);
  const on: EventId[] = [];
  let count = Math.min(condition.count, targets.length);
  for (const target of targets) {
    const events = eventsMeeting(plan, target, condition.state, trustExisting);
    if (events.includes(START)) count--;
    else if (events.length < 2 || condition.count === 1) on.push(...events);
    else on.push(whenEnough(plan, `any run of ${nameOf(target)}`, events, 1));
  }
  return { on, count: Math.max(count, 0) };
}

function eventsMeeting(plan: Plan, target: KubeObject, state: NeededState, trustExisting: boolean): EventId[] {
  const lives = plan.lifecyclesOf(target);
  if (state !== 'gone')
    return lives.map((life) => (trustExisting && life.existed ? START : eventOfState(plan, life, state)));
  // A hook that is yet to run does not hold anything up.
  const [first] = lives;
  if (!first || (first.hook && !first.removal)) return [START];
  return first.removal ? [first.removal.gone] : [];
}

export function lossesOf(plan: Plan, condition: NeedCondition, targets = identitiesOf(condition)): ConditionLoss[] {
  if (condition.state === 'gone') return [];
  const living = targets.filter((target) => plan.lifecyclesOf(target).length > 0);
  const spare = living.length - Math.min(condition.count, targets.length);
  if (spare <= 0) return living.flatMap((target) => lapsesOfOne(plan, plan.lifecyclesOf(target), condition.state));

  const ends = living.flatMap((target) => plan.lifecyclesOf(target).at(-1)!.removal?.deleting ?? []);
  if (ends.length <= spare) return [];
  return [
    { closedBy: whenEnough(plan, `the loss of ${living.map(nameOf).join(' and ')}`, ends, spare + 1), unless: [] },
  ];
}

/** Returns the events that break a `gone` condition, by creating a hook that nothing deletes. */
export function recreationsOf(plan: Plan, condition: NeedCondition): EventId[] {
  const targets = identitiesOf(condition);
  const firstLives = targets.flatMap((target) => plan.lifecyclesOf(target)[0] ?? []);
  const staying = firstLives.filter(({ removal }) => !removal);
  const made = staying.filter(({ hook }) => hook).map(({ applied }) => applied);
  const spare = targets.length - (staying.length - made.length) - Math.min(condition.count, targets.length);
  if (spare <= 0 || made.length <= spare) return spare === 0 ? made : [];
  return [whenEnough(plan, `the making of ${targets.map(nameOf).join(' and ')}`, made, spare + 1)];
}

function lapsesOfOne(plan: Plan, lives: readonly ObjectLifecycle[], state: NeededState): ConditionLoss[] {
  const lapses: ConditionLoss[] = [];
  for (const [index, { removal }] of lives.entries()) {
    if (!removal) break;
    lapses.push({
      closedBy: removal.deleting,
      unless: lives.slice(index + 1).map((life) => eventOfState(plan, life, state)),
    });
  }
  return lapses;
}

function whenEnough(plan: Plan, label: string, on: readonly EventId[], count: number): EventId {
  const event = plan.barrier(label);
  plan.gates.push({ event, on, count, reason: OWN_STEP });
  return event;
}
