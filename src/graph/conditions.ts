import type { EventId, Gate, Reason, Window } from '../model/graph.ts';
import type { Content, NeedCondition, NeededState } from '../model/need.ts';
import { nameOf, type KubeObject } from '../model/object.ts';
import { START, type ObjectLifecycle } from './lifecycle.ts';
import { OWN_STEP, type Plan } from './plan.ts';

/** Says when a condition is met. A `count` of zero means that it is met at the start. */
type GateInputs = Pick<Gate, 'on' | 'count'>;

/** A condition stops being met at `closedBy`, until one of `unless` happens. */
type ConditionLoss = Pick<Window, 'closedBy' | 'unless'>;

/** Returns the targets, counting two manifests of one object once. */
export function identitiesOf({ targets }: NeedCondition): readonly KubeObject[] {
  return targets.length < 2 ? targets : [...new Map(targets.map((target) => [target.key, target])).values()];
}

function eventOfState(plan: Plan, lifecycle: ObjectLifecycle, state: NeededState): EventId {
  return state === 'ready'
    ? plan.ready(lifecycle)
    : state === 'admitted'
      ? plan.admitted(lifecycle)
      : lifecycle.applied;
}

/** With `trustExisting`, a target that an earlier revision installed meets the condition from the start. */
export function gateInputsOf(plan: Plan, condition: NeedCondition, trustExisting: boolean): GateInputs {
  const targets = identitiesOf(condition);
  const on: EventId[] = [];
  let count = Math.min(condition.count, targets.length);
  for (const target of targets) {
    const events = eventsMeeting(plan, target, condition, trustExisting);
    if (events.includes(START)) count--;
    else if (events.length < 2 || condition.count === 1) on.push(...events);
    else on.push(whenEnough(plan, `any run of ${nameOf(target)}`, events, 1));
  }
  // An array that has grown keeps room for 16 more, and a graph keeps one for each need.
  return { on: on.slice(), count: Math.max(count, 0) };
}

/** Whether the object has the content before the lifecycle's write, and after it. Without one, it need only exist. */
export function holdingOf(plan: Plan, lifecycle: ObjectLifecycle, content?: Content): { had: boolean; has: boolean } {
  if (!content) return { had: lifecycle.existed, has: true };
  const { before, after } = plan.revisionsOf(lifecycle);
  return { had: before !== undefined && content.isIn(before), has: content.isIn(after) };
}

/** Adds the condition's content to a reason, so that an explanation can name it. */
export function reasonWithContent(reason: Reason, { content, targets }: NeedCondition): Reason {
  if (!content) return reason;
  return { ...reason, content: { name: content.name, of: targets }, guess: reason.guess ?? content.guess };
}

/** Returns the reason of a window, with its own code if a write closes it and not a deletion. */
export function reasonOfLoss(plan: Plan, reason: Reason, closedBy: EventId): Reason {
  return plan.events[closedBy]!.step === 'applied' ? { ...reason, code: 'dropped-while-needed' } : reason;
}

function eventsMeeting(plan: Plan, target: KubeObject, condition: NeedCondition, trustExisting: boolean): EventId[] {
  const { state, content } = condition;
  const lifecycles = plan.lifecyclesOf(target);
  if (state !== 'gone') {
    const events: EventId[] = [];
    for (const lifecycle of lifecycles) {
      const { had, has } = holdingOf(plan, lifecycle, content);
      if (had && (trustExisting || !has)) events.push(START);
      else if (has) events.push(eventOfState(plan, lifecycle, state));
    }
    return events;
  }
  // A hook that is yet to run does not hold anything up.
  const first = lifecycles.find(({ isOverwritten }) => !isOverwritten);
  if (!first || (first.hook && !first.removal)) return [START];
  return first.removal ? [first.removal.gone] : [];
}

export function lossesOf(plan: Plan, condition: NeedCondition, targets = identitiesOf(condition)): ConditionLoss[] {
  if (condition.state === 'gone') return [];
  const present = targets.filter((target) => plan.lifecyclesOf(target).length > 0);
  const spare = present.length - Math.min(condition.count, targets.length);
  if (spare <= 0) return present.flatMap((target) => lossesOfOne(plan, plan.lifecyclesOf(target), condition));

  const ends = present.flatMap((target) => endOf(plan, plan.lifecyclesOf(target).at(-1)!, condition) ?? []);
  if (ends.length <= spare) return [];
  const closedBy = whenEnough(plan, `the loss of ${present.map(nameOf).join(' and ')}`, ends, spare + 1);
  return [{ closedBy, unless: [] }];
}

/** Returns the events that break a `gone` condition, by creating a hook that nothing deletes. */
export function recreationsOf(plan: Plan, condition: NeedCondition): EventId[] {
  const targets = identitiesOf(condition);
  const firsts = targets.flatMap((target) => plan.lifecyclesOf(target)[0] ?? []);
  const staying = firsts.filter(({ removal }) => !removal);
  const made = staying.filter(({ hook }) => hook).map(({ applied }) => applied);
  const spare = targets.length - (staying.length - made.length) - Math.min(condition.count, targets.length);
  if (spare <= 0 || made.length <= spare) return spare === 0 ? made : [];
  return [whenEnough(plan, `the making of ${targets.map(nameOf).join(' and ')}`, made, spare + 1)];
}

/** Returns the event at which a target stops meeting a condition: a write that drops the content, or its deletion. */
function endOf(plan: Plan, lifecycle: ObjectLifecycle, { content }: NeedCondition): EventId | undefined {
  const { had, has } = holdingOf(plan, lifecycle, content);
  return had && !has ? lifecycle.applied : lifecycle.removal?.deleting;
}

function lossesOfOne(plan: Plan, lifecycles: readonly ObjectLifecycle[], condition: NeedCondition): ConditionLoss[] {
  const losses: ConditionLoss[] = [];
  for (const [index, lifecycle] of lifecycles.entries()) {
    const closedBy = endOf(plan, lifecycle, condition);
    if (closedBy === undefined && lifecycle.isOverwritten) continue;
    if (closedBy === undefined) break;
    const later = lifecycles.slice(index + 1).filter((next) => holdingOf(plan, next, condition.content).has);
    losses.push({ closedBy, unless: later.map((next) => eventOfState(plan, next, condition.state)) });
  }
  return losses;
}

function whenEnough(plan: Plan, label: string, on: readonly EventId[], count: number): EventId {
  const event = plan.barrier(label);
  plan.gates.push({ event, on, count, reason: OWN_STEP });
  return event;
}
