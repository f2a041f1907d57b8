import type { EventId, Reason } from '../model/graph.ts';
import { linkOf, placement, reasonOf, type Link } from '../prove/chain.ts';
import type { Wait } from '../prove/knots.ts';
import type { Analysis } from './analysis.ts';

/** Where the deployer sends a write or a delete. */
export interface Position {
  readonly event: EventId;
  /** The step that it is sent in, or what else sets it off. */
  readonly after: EventId;
  readonly reason: Reason;
}

/** The position of an event's object, then of the Application or Kustomization that sends it, and so on upwards. */
export function positionsOf(
  analysis: Analysis,
  start: EventId,
  happensFirst: (a: EventId, b: EventId) => number,
): Position[] {
  const { graph, plan } = analysis;
  const positions: Position[] = [];
  for (let event: EventId | undefined = start; event !== undefined;) {
    const position = positionOf(analysis, event, happensFirst);
    if (!position || positions.some((earlier) => earlier.event === position.event)) break;
    positions.push(position);
    const after = graph.events[position.after]!;
    const owner = after.step === 'barrier' && after.object ? plan.livesOf(after.object)[0] : undefined;
    event = after.step !== 'barrier' ? position.after : (owner?.removal?.deleting ?? owner?.applied);
  }
  return positions;
}

function positionOf(
  { graph: { events }, network }: Analysis,
  start: EventId,
  happensFirst: (a: EventId, b: EventId) => number,
): Position | undefined {
  for (let event: EventId | undefined = start; event !== undefined;) {
    const { step } = events[event]!;
    const waits: Wait[] = network
      .gatesOf(event)
      .filter((gate) => gate.reason.kind !== 'need')
      .flatMap((gate) => (gate.reason.kind === 'step' || step === 'applied' || step === 'deleting' ? gate : []))
      .map((gate) => ({ gate, on: gate.count < gate.on.length ? gate.on.toSorted(happensFirst)[0] : gate.on[0] }));
    const order = waits.find((wait) => reasonOf(wait).kind === 'order');
    if (order?.on !== undefined) return { event, after: order.on, reason: reasonOf(order) };
    event = step === 'barrier' ? undefined : waits[0]?.on;
  }
  return undefined;
}

/** Says where two events lie that nothing keeps in order, each up to the stack that holds both. */
export function unorderedLinks({ graph: { events } }: Analysis, late: Position[], early: Position[]): Link[] {
  while (late.length > 0 && late.at(-1)!.event === early.at(-1)?.event)
    [late, early] = [late.slice(0, -1), early.slice(0, -1)];
  const linkAt = ({ event, after, reason }: Position, because = ''): Link => {
    const cause = events[after]!;
    const text = placement(events[event]!, cause, true);
    return linkOf(
      events[event]!,
      text,
      { ...reason, because: cause.step === 'barrier' ? because : reason.because },
      cause.object,
    );
  };
  const [top, otherTop] = [late.at(-1), early.at(-1)];
  const links = [...late, ...early].map((position) => linkAt(position));
  if (!top || !otherTop) return links;

  const last = linkAt(otherTop, otherTop.reason.because);
  const [step, otherStep] = [top, otherTop].map(({ after }) => events[after]!);
  const together = step!.step === 'barrier' && otherStep!.step === 'barrier' && step!.label === otherStep!.label;
  const text = together && step!.object === otherStep!.object ? `${last.text} too` : last.text;
  return [...links.slice(0, -1), { ...last, text }];
}
