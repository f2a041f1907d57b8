import type { EventId, GraphEvent, Reason, Step, Wait } from '../model/graph.ts';
import { annotationPlace, nameOf, originOf, type KubeObject, type Origin } from '../model/object.ts';

/** One line of an explanation, read off a gate or a window. */
export interface Link {
  readonly object?: KubeObject;
  readonly event: Step | 'barrier';
  /** What waits for what. */
  readonly text: string;
  readonly because: string;
  readonly imposedBy: string;
  readonly origin?: Origin;
  /** Every object that the link names. */
  readonly objects: readonly KubeObject[];
}

type Events = readonly GraphEvent[];

const UNTIL: Readonly<Record<Step, string>> = {
  applied: 'exists',
  admitted: 'has pods',
  current: 'is ready',
  ready: 'is ready',
  deleting: 'is deleted',
  gone: 'is gone',
};
const HELD: Readonly<Record<Step, string>> = {
  applied: 'is not applied',
  admitted: 'gets no pods',
  current: 'is not ready',
  ready: 'is not ready',
  deleting: 'is not deleted',
  gone: 'does not go away',
};
const BARRED: Readonly<Record<Step, string>> = {
  applied: 'cannot be applied',
  admitted: 'cannot get pods',
  current: 'cannot become ready',
  ready: 'cannot become ready',
  deleting: 'cannot be deleted',
  gone: 'cannot finish terminating',
};

/** The kinds that have their own word for being ready, and for not being so. */
const READY_AS = new Map([
  ['Job.batch', ['has completed', 'does not complete']],
  ['Application.argoproj.io', ['is Healthy', 'is not Healthy']],
  ['PersistentVolumeClaim', ['is bound', 'is not bound']],
  ['CustomResourceDefinition.apiextensions.k8s.io', ['is Established', 'is not Established']],
]);

export function happening(event: GraphEvent): string {
  if (event.step === 'barrier') return event.label;
  const state = event.step === 'ready' ? READY_AS.get(event.object.type)?.[0] : undefined;
  return `${nameOf(event.object)} ${state ?? UNTIL[event.step]}`;
}

export function barred(event: GraphEvent, reason?: Reason): string {
  if (event.step !== 'barrier') return `${nameOf(event.object)} ${BARRED[event.step]}`;
  const subject = reason?.objects?.[0];
  return subject && subject !== event.object
    ? `${event.label} fails on ${nameOf(subject)}`
    : `${event.label} cannot pass`;
}

export function reasonOf({ gate, on }: Wait): Reason {
  return (on !== undefined && gate.reasonFor?.get(on)) || gate.reason;
}

export function linkOf(event: GraphEvent, text: string, reason: Reason, other?: KubeObject): Link {
  const stated = event.step === 'barrier' ? (reason.objects?.[0] ?? other) : undefined;
  const object = stated ?? event.object;
  const annotation = object && reason.annotations?.find((key) => key in object.annotations);
  const place = reason.at ?? (annotation ? annotationPlace(object, annotation) : object?.origin);
  const objects = [object, other, ...(reason.objects ?? [])].filter((named) => named !== undefined);
  const { because, imposedBy } = reason;
  return { object, event: event.step, text, because, imposedBy, origin: place && originOf(place), objects };
}

/** Says a path or a loop of waits in words. An object's own steps are left out, and a run of barriers is one link. */
export function linksOf(events: Events, waits: readonly Wait[]): Link[] {
  const links: Link[] = [];
  // The barrier at which the present run of them was entered, and by which event.
  let entry: Entry | undefined;
  for (const wait of waits) {
    const reason = reasonOf(wait);
    const event = events[wait.gate.event]!;
    const on = wait.on === undefined ? undefined : events[wait.on]!;
    if (on?.step === 'barrier' && !wait.gate.window && reason.imposedBy !== 'author') {
      if (event.step !== 'barrier') entry = { barrier: on, from: event, reason };
      continue;
    }
    const run = entry;
    entry = undefined;
    const isSource = run && event.step === 'barrier' && on?.object !== undefined && on.object === event.object;
    if (isSource && reason.imposedBy !== 'author') {
      links.push(linkOf(run.from, placement(run.from, run.barrier, true), { ...reason, because: '' }, on.object));
      continue;
    }
    const isOrder = reason.kind === 'order' && !wait.gate.window;
    if (run && isOrder && !isSent(run.from)) {
      links.push(linkOfWait(events, wait, run.from, reason));
      continue;
    }
    if (run) links.push(entering(run, false));
    if (reason.kind === 'step') continue;
    const waiter = run && isOrder && reason.imposedBy !== 'author' ? run.barrier : event;
    links.push(linkOfWait(events, wait, waiter, reason, waiter === run?.barrier));
  }
  if (entry) links.push(entering(entry, true));
  return links;
}

function isSent({ step }: GraphEvent): boolean {
  return step === 'applied' || step === 'deleting';
}

export function held({ step, object }: GraphEvent): string {
  const state = step === 'ready' ? READY_AS.get(object.type)?.[1] : undefined;
  return `${nameOf(object!)} ${state ?? HELD[step as Step]}`;
}

interface Entry {
  readonly barrier: GraphEvent;
  readonly from: GraphEvent;
  readonly reason: Reason;
}

/** Where a write or a delete is sent: in a step, or by what another object does. */
export function placement(event: GraphEvent, after: GraphEvent, namesOwner: boolean): string {
  const placed = `${nameOf(event.object!)} is ${event.step === 'deleting' ? 'deleted' : 'applied'}`;
  if (after.step !== 'barrier') return `${placed} ${after.step === 'deleting' ? 'with' : 'by'} ${nameOf(after.object)}`;
  if (!namesOwner || !after.object) return `${placed} in ${after.label}`;
  const step = /^(the start|the deletion) of /.test(after.label) ? '' : `, in ${after.label}`;
  return `${placed} by ${nameOf(after.object)}${step}`;
}

function entering({ from, barrier, reason }: Entry, endsChain: boolean): Link {
  const text = isSent(from) ? placement(from, barrier, false) : `${held(from)} until ${happening(barrier)}`;
  return linkOf(from, endsChain ? `${text}, which comes after that` : text, { ...reason, because: '' });
}

function linkOfWait(events: Events, wait: Wait, event: GraphEvent, reason: Reason, wasNamed = false): Link {
  const { gate } = wait;
  const on = wait.on === undefined ? undefined : events[wait.on]!;
  if (gate.window) return windowLink(events, gate.window, gate.window.event === gate.event ? wait.on : undefined);
  if (!on) return linkOf(event, barred(event, reason).replace(' cannot ', ' can never '), reason);

  const quorum = gate.count < gate.on.length && !gate.reasonFor ? ` (${gate.count} of ${gate.on.length})` : '';
  if (event.step !== 'barrier') {
    const state = gate.unmet && event.step === 'applied' ? `${nameOf(event.object)} is refused` : held(event);
    const text = `${state} until ${happening(on)}${quorum}`;
    return linkOf(event, text, reason, on.object);
  }
  if (reason.kind === 'need')
    return linkOf(event, `${barred(event, reason)} until ${happening(on)}`, reason, on.object);
  const elsewhere = reason.within && reason.within !== event.label ? `, in ${reason.within}` : '';
  const step = wasNamed && /^the .* step/.test(event.label) ? 'that step' : event.label;
  return linkOf(event, `${step} waits until ${happening(on)}${elsewhere}`, reason, on.object);
}

export function windowLink(events: Events, window: NonNullable<Wait['gate']['window']>, reopening?: EventId): Link {
  const [event, closedBy] = [events[window.event]!, events[window.closedBy]!];
  const until = reopening === undefined ? '' : `, until ${happening(events[reopening]!)}`;
  const text = `${barred(event, window.reason)} ${closedBy.step === 'barrier' ? 'after' : 'once'} ${happening(closedBy)}${until}`;
  const link = linkOf(event, text, window.reason, closedBy.object);
  const reopener = reopening === undefined ? undefined : events[reopening]!.object;
  return reopener ? { ...link, objects: [...link.objects, reopener] } : link;
}

/** Turns a loop so that it starts at an object's need, which is where a reader can take hold of it. */
export function turned(events: Events, loop: readonly Wait[]): Wait[] {
  const isOwn = (wait: Wait): boolean => events[wait.gate.event]!.step !== 'barrier';
  const need = loop.findIndex((wait) => wait.gate.reason.kind === 'need');
  const start = need >= 0 ? need : Math.max(loop.findIndex(isOwn), 0);
  return [...loop.slice(start), ...loop.slice(0, start)];
}
