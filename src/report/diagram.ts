import type { Picture, Story } from '../web/data/page-data.ts';
import { plain } from './terminal.ts';

interface Box {
  readonly id: string;
  readonly label: string;
  readonly cards: readonly { readonly id: string; readonly lines: readonly string[] }[];
  readonly boxes: readonly Box[];
}

/** `from` waits for `to`. A `step` joins two boxes, and every other kind two cards. */
interface Edge {
  readonly from: string;
  readonly to: string;
  readonly kind: 'step' | 'wait' | 'window' | 'fault' | 'missing';
  readonly label?: string;
}

/** A picture in the terms that Mermaid and DOT share. Ids are made up, so users' text stands in labels alone. */
export interface Diagram {
  readonly root: Box;
  readonly edges: readonly Edge[];
}

const FAULT_COLOUR = '#c02b33';

export function diagramOf({ id, stacks, lanes, cards, waits }: Picture, findings: readonly Story[]): Diagram {
  const laneBox = (lane: number): Box => ({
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
  const stackBox = (stack: number, label: string): Box => ({
    id: `stack${stack}`,
    label,
    cards: [],
    boxes: stacks[stack]!.lanes.map(laneBox),
  });

  const isStep = (lane: number): boolean => lanes[lane]!.isStep;
  const steps = stacks.flatMap((stack) => {
    const own = stack.lanes.filter(isStep);
    return own.slice(1).map((lane, index): Edge => ({ from: `step${lane}`, to: `step${own[index]}`, kind: 'step' }));
  });
  const edges = new Map<string, Edge>();
  const join = (from: number, to: number, kind: Edge['kind'], label?: string): void => {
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

const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);
const isFaulty = ({ kind }: Edge): boolean => kind === 'fault' || kind === 'missing';
const isDashed = ({ kind }: Edge): boolean => kind === 'window' || kind === 'missing';

export function mermaidLines({ root, edges }: Diagram): string[] {
  // Mermaid reads HTML, Markdown, directives and its own syntax in a label, so all but the plainest is an entity.
  const text = (label: string): string =>
    plain(label).replace(/[^\p{L}\p{N} ,./-]/gu, (letter) => `#${letter.codePointAt(0)};`);
  const contents = ({ cards, boxes }: Box): string[] => [
    ...cards.map(({ id, lines }) => `${id}["${lines.map(text).join('<br>')}"]`),
    ...boxes.flatMap((box) => [`subgraph ${box.id}["${text(box.label)}"]`, ...indented(contents(box)), 'end']),
  ];
  const links = edges.map((edge) => {
    const arrow = isDashed(edge) ? '-.->' : edge.kind === 'wait' ? '-->' : '==>';
    return `${edge.from} ${arrow}${edge.label ? `|"${text(edge.label)}"|` : ''} ${edge.to}`;
  });
  const faulty = edges.flatMap((edge, index) => (isFaulty(edge) ? index : []));
  const styles = faulty.length > 0 ? [`linkStyle ${faulty.join()} stroke:${FAULT_COLOUR},stroke-width:3px`] : [];
  return ['flowchart BT', ...indented([...contents(root), ...links, ...styles])];
}

export function dotLines({ root, edges }: Diagram): string[] {
  const text = (...lines: readonly string[]): string =>
    `"${lines.map((line) => plain(line).replace(/["\\]/g, '\\$&').replaceAll('&', '&amp;')).join('\\n')}"`;
  // DOT has no edge between clusters, only one between their members that is cut off at their borders.
  const members = new Map<string, string | undefined>();
  const contents = ({ id, cards, boxes }: Box): string[] => {
    members.set(id, cards[0]?.id);
    return [
      ...cards.map((card) => `${card.id} [label=${text(...card.lines)}];`),
      ...boxes.flatMap((box) => [
        `subgraph cluster_${box.id} {`,
        ...indented([`label=${text(box.label)};`, ...contents(box)]),
        '}',
      ]),
    ];
  };
  const body = contents(root);
  const links = edges.map((edge) => {
    const { from, to, kind, label } = edge;
    const attributes = [
      kind === 'step' && `ltail=cluster_${from}, lhead=cluster_${to}, penwidth=2`,
      label && `label=${text(label)}`,
      isDashed(edge) && 'style=dashed',
      isFaulty(edge) && `color="${FAULT_COLOUR}", fontcolor="${FAULT_COLOUR}", penwidth=2`,
    ].filter(Boolean);
    return `${members.get(from) ?? from} -> ${members.get(to) ?? to}${attributes.length > 0 ? ` [${attributes.join(', ')}]` : ''};`;
  });
  const settings = ['graph [rankdir=BT, compound=true, newrank=true, labelloc=b];', 'node [shape=box, style=rounded];'];
  return [`digraph ${text(root.label)} {`, ...indented([...settings, ...body, ...links]), '}'];
}
