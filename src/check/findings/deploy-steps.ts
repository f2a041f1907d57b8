import { isRequest, type EventId, type Reason, type Wait } from '../../model/graph.ts';
import { describePlacement, linkOf, reasonOf, type Link } from '../../prove/describe-waits.ts';
import type { PhaseAnalysis } from '../phases/analysis.ts';

/** Where the deployer sends a write or a delete. */
interface Position {
  readonly event: EventId;
  /** The step that it is sent in, or the event that triggers it. */
  readonly after: EventId;
  readonly reason: Reason;
}

/** Returns the position of an event's object, then that of its Application or Kustomization, and so on upwards. */
export function positionsOf(analysis: PhaseAnalysis, start: EventId, witness?: readonly EventId[]): Position[] {
  const { graph, plan } = analysis;
  const upwards = (event: EventId): EventId | undefined => {
    const { step, object } = graph.events[event]!;
    if (step !== 'barrier') return event;
    const owner = object && plan.lifecyclesOf(object)[0];
    return owner?.removal?.deleting ?? owner?.applied;
  };
  const positions: Position[] = [];
  for (let event = upwards(start); event !== undefined;) {
    const position = positionOf(analysis, event, witness);
    if (!position || positions.some((earlier) => earlier.event === position.event)) break;
    positions.push(position);
    event = upwards(position.after);
  }
  return positions;
}

/** If a deletion has several causes, the first in `witness` is used. */
export function positionOf(
  { graph: { events }, network }: PhaseAnalysis,
  start: EventId,
  witness: readonly EventId[] = [],
): Position | undefined {
  for (let event: EventId | undefined = start; event !== undefined;) {
    const isSent = isRequest(events[event]!.step);
    const waits: Wait[] = network.gatesOf(event).map((gate) => {
      const first = gate.count < gate.on.length ? witness.find((earlier) => gate.on.includes(earlier)) : undefined;
      return { gate, on: first ?? gate.on[0] };
    });
    const order = waits.find((wait) => isSent && reasonOf(wait).kind === 'order');
    if (order?.on !== undefined) return { event, after: order.on, reason: reasonOf(order) };
    event = waits.find(({ gate, on }) => gate.reason.kind === 'step' && events[on!]!.step !== 'barrier')?.on;
  }
  return undefined;
}

/** Describes the positions of two unordered events, each up to the stack that holds both. */
export function unorderedLinks({ graph: { events } }: PhaseAnalysis, late: Position[], early: Position[]): Link[] {
  let shared = 0;
  while (shared < late.length && late.at(-1 - shared)!.event === early.at(-1 - shared)?.event) shared++;
  const sides = [late, early].map((positions) => positions.slice(0, positions.length - shared));
  const links = sides.flat().map(({ event, after, reason }) => {
    const cause = events[after]!;
    const because = cause.step === 'barrier' ? '' : reason.because;
    return linkOf(events[event]!, describePlacement(events[event]!, cause, true), { ...reason, because }, cause.object);
  });
  const [top, otherTop] = sides.map((positions) => positions.at(-1));
  if (!top || !otherTop) return links;

  const last = links.pop()!;
  const together = top.after === otherTop.after;
  const isDeletion = events[otherTop.event]!.step === 'deleting';
  const because = together && !isDeletion ? 'Nothing orders the two.' : otherTop.reason.because;
  return [...links, { ...last, text: together ? `${last.text} too` : last.text, because }];
}
