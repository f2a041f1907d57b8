import { APPLICATION } from '../kube/gitops-types.ts';
import { distinct } from '../model/collections.ts';
import {
  barrierLabel,
  isRequest,
  type EventId,
  type EventStep,
  type Gate,
  type GraphEvent,
  type Reason,
  type Wait,
  type Window,
} from '../model/graph.ts';
import { annotationPlace, nameOf, originOf, type KubeObject, type Origin } from '../model/object.ts';

/** Says what waits for what. */
export interface Sentence {
  readonly text: string;
  /** A shorter form for an arrow in a picture. It calls objects by their kinds, and leaves out its `subject`. */
  readonly caption?: { readonly subject?: KubeObject; readonly text: string };
}

/** One line of an explanation, made from a gate or a window. */
export interface Link extends Sentence {
  readonly object?: KubeObject;
  readonly event: EventStep | 'barrier';
  readonly because: string;
  readonly imposedBy: string;
  readonly origin?: Origin;
  /** Every object that the link names. */
  readonly objects: readonly KubeObject[];
}

type Events = readonly GraphEvent[];
type Namer = (object: KubeObject) => string;
type Phrase = (name: Namer) => string;

/** The words for a step: for one object and for several that have taken it, and for one that has not or cannot. */
const WORDS: Readonly<Record<EventStep, Readonly<Record<'done' | 'allDone' | 'notDone' | 'verb', string>>>> = {
  applied: { done: 'exists', allDone: 'exist', notDone: 'is not applied', verb: 'be applied' },
  admitted: { done: 'has pods', allDone: 'have pods', notDone: 'gets no pods', verb: 'get pods' },
  current: { done: 'is ready', allDone: 'are ready', notDone: 'is not ready', verb: 'become ready' },
  ready: { done: 'is ready', allDone: 'are ready', notDone: 'is not ready', verb: 'become ready' },
  deleting: { done: 'is deleted', allDone: 'are deleted', notDone: 'is not deleted', verb: 'be deleted' },
  gone: { done: 'is gone', allDone: 'are gone', notDone: 'does not go away', verb: 'finish terminating' },
};

/** The kinds that have their own word for being ready, and for not being so. */
const READY_AS = new Map([
  ['Job.batch', ['has completed', 'does not complete']],
  [APPLICATION, ['is Healthy', 'is not Healthy']],
  ['PersistentVolumeClaim', ['is bound', 'is not bound']],
  ['CustomResourceDefinition.apiextensions.k8s.io', ['is Established', 'is not Established']],
]);

/** Words an event as a condition, such as "Job migrate has completed". */
export function describeCondition(event: GraphEvent, name: Namer = nameOf): string {
  if (event.step === 'barrier') return barrierLabel(event.name);
  const state = event.step === 'ready' ? READY_AS.get(event.object.type)?.[0] : undefined;
  return `${name(event.object)} ${state ?? WORDS[event.step].done}`;
}

/** Words an event by what it does to the content that a reason is about, as in "Secret login has the key user". */
function describeChange(event: GraphEvent, { content }: Reason, verb: 'has' | 'loses', name: Namer = nameOf): string {
  const isAbout = event.step !== 'barrier' && content?.of.some(({ key }) => key === event.object.key);
  if (!isAbout || event.step === 'deleting' || event.step === 'gone') return describeCondition(event, name);
  return `${name(event.object)} ${verb} ${content!.name}`;
}

function sentenceOf(subject: KubeObject | undefined, phrase: Phrase, caption = phrase): Sentence {
  const text = subject ? `${nameOf(subject)} ${phrase(nameOf)}` : phrase(nameOf);
  return { text, caption: { subject, text: caption(({ kind }) => kind) } };
}

export function sentenceAbout(subject: KubeObject, predicate: string): Sentence {
  return sentenceOf(subject, () => predicate);
}

/** Says that an event is ruled out, as in "Pod web cannot be applied", and adds `rest`. */
function ruledOut(event: GraphEvent, reason: Reason, rest: Phrase = () => '', verb = 'cannot'): Sentence {
  if (event.step !== 'barrier')
    return sentenceOf(event.object, (name) => `${verb} ${WORDS[event.step].verb}${rest(name)}`);
  const subject = reason.objects?.[0];
  return sentenceOf(undefined, (name) => {
    const predicate = subject && subject !== event.object ? `fails on ${name(subject)}` : `${verb} pass`;
    return `${describeCondition(event)} ${predicate}${rest(name)}`;
  });
}

/** Says that an event has yet to happen, as in "Pod web is not ready until CONDITION". */
function delayed(event: GraphEvent, reason: Reason, condition: Phrase): Sentence {
  if (event.step === 'barrier') return ruledOut(event, reason, (name) => ` until ${condition(name)}`);
  const state = event.step === 'ready' ? READY_AS.get(event.object.type)?.[1] : undefined;
  return sentenceOf(event.object, (name) => `${state ?? WORDS[event.step].notDone} until ${condition(name)}`);
}

/** Says where an object is applied or deleted: in a step of the deployer, or by another object. */
export function describePlacement(event: GraphEvent, after: GraphEvent, namesOwner: boolean, rest = ''): Sentence {
  const verb = event.step === 'deleting' ? 'is deleted' : 'is applied';
  const cause = after.step !== 'barrier' || namesOwner ? after.object : undefined;
  if (!cause) return sentenceAbout(event.object!, `${verb} in ${describeCondition(after)}${rest}`);
  const isStep = after.step === 'barrier' && !(typeof after.name === 'object' && 'owner' in after.name);
  const by =
    (step: string): Phrase =>
    (name) =>
      `${verb} ${after.step === 'deleting' ? 'with' : 'by'} ${name(cause)}${step}${rest}`;
  return sentenceOf(event.object, by(isStep ? `, in ${describeCondition(after)}` : ''), by(''));
}

export function reasonOf({ gate, on }: Wait): Reason {
  return (on !== undefined && gate.reasonFor?.get(on)) || gate.reason;
}

/** Returns "2 of 3" for a gate that needs only some of its objects. */
export function quorumOf({ on, count, reasonFor, window }: Gate): string | undefined {
  return count < on.length && !reasonFor && !window ? `${count} of ${on.length}` : undefined;
}

export function linkOf(event: GraphEvent, sentence: Sentence, reason: Reason, other?: KubeObject): Link {
  const stated = event.step === 'barrier' ? (reason.objects?.[0] ?? other) : undefined;
  const object = stated ?? event.object;
  const annotation = object && reason.annotations?.find((key) => key in object.annotations);
  const place = reason.at ?? (annotation ? annotationPlace(object, annotation) : object?.origin);
  const objects = [object, other, ...(reason.objects ?? [])].filter((named) => named !== undefined);
  const { because, imposedBy } = reason;
  return { object, event: event.step, ...sentence, because, imposedBy, origin: place && originOf(place), objects };
}

/** The first of several consecutive barriers on a path, and the event that waits for it. */
interface BarrierEntry {
  readonly barrier: GraphEvent;
  readonly from: GraphEvent;
  readonly reason: Reason;
}

/** Words a path or a cycle of waits. It omits an object's own steps, and joins consecutive barriers in one link. */
export function linksOf(events: Events, waits: readonly Wait[]): Link[] {
  const links: Link[] = [];
  let entry: BarrierEntry | undefined;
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
      links.push(
        linkOf(run.from, describePlacement(run.from, run.barrier, true), { ...reason, because: '' }, on.object),
      );
      continue;
    }
    const isOrder = reason.kind === 'order' && !wait.gate.window;
    if (run && isOrder && !isRequest(run.from.step)) {
      links.push(linkOfWait(events, wait, run.from, reason));
      continue;
    }
    if (run) links.push(entryLink(run, false));
    if (reason.kind === 'step') continue;
    const waiter = run && isOrder && reason.imposedBy !== 'author' ? run.barrier : event;
    links.push(linkOfWait(events, wait, waiter, reason, waiter === run?.barrier));
  }
  if (entry) links.push(entryLink(entry, true));
  return links;
}

function entryLink({ from, barrier, reason }: BarrierEntry, endsChain: boolean): Link {
  const rest = endsChain ? ', which comes after that' : '';
  const sentence = isRequest(from.step)
    ? describePlacement(from, barrier, false, rest)
    : delayed(from, reason, () => describeCondition(barrier) + rest);
  return linkOf(from, sentence, { ...reason, because: '' });
}

function neverLink(event: GraphEvent, reason: Reason): Link {
  const isSure = !reason.contested || !(reason.contested.dependsOn ?? reason.guess);
  return linkOf(event, ruledOut(event, reason, undefined, isSure ? 'can never' : 'may never'), reason);
}

function linkOfWait(events: Events, wait: Wait, event: GraphEvent, reason: Reason, wasNamed = false): Link {
  const { gate } = wait;
  const on = wait.on === undefined ? undefined : events[wait.on]!;
  if (gate.window) return windowLink(events, gate.window, gate.window.event === gate.event ? wait.on : undefined);
  if (!on) return neverLink(event, reason);

  const link = (sentence: Sentence): Link => linkOf(event, sentence, reason, on.object);
  const quorum = event.step !== 'barrier' && quorumOf(gate);
  const isRelease = reason.contested && (on.step === 'applied' || on.step === 'ready');
  const condition: Phrase = (name) =>
    (isRelease ? `${name(on.object)} is updated` : describeChange(on, reason, 'has', name)) +
    (quorum ? ` (${quorum})` : '');
  if (gate.unmet && event.step === 'applied')
    return link(sentenceOf(event.object, (name) => `is refused until ${condition(name)}`));
  if (event.step !== 'barrier' || reason.kind === 'need') return link(delayed(event, reason, condition));
  const step = reason.within && reason.within !== event.within ? `, in ${barrierLabel(reason.within.name)}` : '';
  const waits =
    (subject: string): Phrase =>
    (name) =>
      `${subject} waits until ${condition(name)}${step}`;
  const isNamedStep = wasNamed && typeof event.name === 'object' && event.name.code === 'step';
  return link(
    isNamedStep
      ? sentenceOf(undefined, waits('that step'), waits('its step'))
      : sentenceOf(undefined, waits(describeCondition(event))),
  );
}

/** Words a whole gate, with all of its inputs. */
export function gateLink(events: Events, { event: id, on, count, reason }: Gate): Link {
  const event = events[id]!;
  const inputs = on.map((input) => events[input]!);
  const [first] = inputs;
  if (!first) return neverLink(event, reason);
  const until = (condition: string): Link =>
    linkOf(
      event,
      delayed(event, reason, () => condition),
      reason,
    );
  if (on.length === 1)
    return until(`${describeCondition(first)}${reason.within && first.step === 'barrier' ? ' begins' : ''}`);
  if (on.length === 2)
    return until(distinct(inputs.map((input) => describeCondition(input))).join(count === 1 ? ', or ' : ' and '));
  const states = distinct(inputs.map(({ step }) => (step === 'barrier' ? 'are done' : WORDS[step].allDone)));
  const howMany = count < on.length ? `${count} of ${on.length}` : `all ${on.length}`;
  return until(`${howMany} objects ${states.length === 1 ? states[0] : 'are done'}`);
}

export function windowLink(events: Events, window: Window, reopening?: EventId): Link {
  const [event, closedBy] = [events[window.event]!, events[window.closedBy]!];
  const reopener = reopening === undefined ? undefined : events[reopening];
  const until = reopener ? `, until ${describeChange(reopener, window.reason, 'has')}` : '';
  const when: Phrase = (name) =>
    ` ${closedBy.step === 'barrier' ? 'after' : 'once'} ${describeChange(closedBy, window.reason, 'loses', name)}${until}`;
  const link = linkOf(event, ruledOut(event, window.reason, when), window.reason, closedBy.object);
  return reopener?.object ? { ...link, objects: [...link.objects, reopener.object] } : link;
}

/** Rotates a cycle so that it starts at an object's need, which is the easiest link to understand. */
export function startingAtNeed(events: Events, loop: readonly Wait[]): Wait[] {
  const isOwn = (wait: Wait): boolean => events[wait.gate.event]!.step !== 'barrier';
  const need = loop.findIndex((wait) => wait.gate.reason.kind === 'need');
  const start = need >= 0 ? need : Math.max(loop.findIndex(isOwn), 0);
  return [...loop.slice(start), ...loop.slice(0, start)];
}
