import type { Diagram, DiagramBox, DiagramEdge } from '../../report/diagram.ts';
import type { PageFinding, PhaseView } from './page-data.ts';

/** Converts the page's view of one phase for `tideway graph`. */
export function diagramOf({ id, stacks, lanes, cards, waits }: PhaseView, findings: readonly PageFinding[]): Diagram {
  const laneBox = (lane: number): DiagramBox => ({
    id: `step${lane}`,
    label: lanes[lane]!.label,
    cards: lanes[lane]!.cards.map((card) => {
      const { kind, namespace, name } = cards[card]!;
      return { id: `n${card}`, lines: [kind, namespace ? `${namespace}/${name}` : name] };
    }),
    boxes: lanes[lane]!.cards.flatMap((card) => {
      const { opens, kind, name } = cards[card]!;
      return opens === undefined ? [] : stackBox(opens, `inside ${kind} ${name}`);
    }),
  });
  const stackBox = (stack: number, label: string): DiagramBox => ({
    id: `stack${stack}`,
    label,
    cards: [],
    boxes: stacks[stack]!.lanes.map(laneBox),
  });

  const isStep = (lane: number): boolean => lanes[lane]!.isStep;
  const steps = stacks.flatMap((stack) => {
    const own = stack.lanes.filter(isStep);
    return own
      .slice(1)
      .map((lane, index): DiagramEdge => ({ from: `step${lane}`, to: `step${own[index]}`, kind: 'step' }));
  });
  const edges = new Map<string, DiagramEdge>();
  const join = (from: number, to: number, kind: DiagramEdge['kind'], label?: string): void => {
    const known = edges.get(`${from} ${to}`);
    if (!known?.label || kind === 'fault') edges.set(`${from} ${to}`, { from: `n${from}`, to: `n${to}`, kind, label });
  };
  for (const { card, on, isWindow, isImplied, quorum } of waits) {
    for (const other of isImplied ? [] : on) {
      if (isWindow) join(other, card, 'window');
      else join(card, other, 'wait', quorum);
    }
  }
  for (const { hops } of findings.filter(({ picture, isFault }) => picture === id && isFault)) {
    for (const { from, to, steps: told, label } of hops) join(from, to, told.length > 0 ? 'fault' : 'missing', label);
  }
  return { root: stackBox(0, id), edges: [...steps, ...edges.values()] };
}
