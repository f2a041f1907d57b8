import { plain } from './text-format.ts';

export interface DiagramBox {
  readonly id: string;
  readonly label: string;
  readonly cards: readonly { readonly id: string; readonly lines: readonly string[] }[];
  readonly boxes: readonly DiagramBox[];
}

/** `from` waits for `to`. A `step` joins two boxes, and every other kind two cards. */
export interface DiagramEdge {
  readonly from: string;
  readonly to: string;
  readonly kind: 'step' | 'wait' | 'window' | 'fault' | 'missing';
  readonly label?: string;
}

/** A graph in the terms that Mermaid and DOT share. Ids are generated, so users' text appears only in labels. */
export interface Diagram {
  readonly root: DiagramBox;
  readonly edges: readonly DiagramEdge[];
}

const FAULT_COLOUR = '#c02b33';

const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);
const isFaulty = ({ kind }: DiagramEdge): boolean => kind === 'fault' || kind === 'missing';
const isDashed = ({ kind }: DiagramEdge): boolean => kind === 'window' || kind === 'missing';

export function mermaidLines({ root, edges }: Diagram): string[] {
  // Mermaid interprets HTML, Markdown and directives in a label, so any other character becomes an entity.
  const text = (label: string): string =>
    plain(label).replace(/[^\p{L}\p{N} ,./-]/gu, (letter) => `#${letter.codePointAt(0)};`);
  const contents = ({ cards, boxes }: DiagramBox): string[] => [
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
  const contents = ({ id, cards, boxes }: DiagramBox): string[] => {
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
