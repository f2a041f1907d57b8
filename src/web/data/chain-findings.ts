import type { Diagnosis } from '../../diagnose/diagnose.ts';
import { distinct } from '../../model/collections.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Link } from '../../prove/describe-waits.ts';
import { kubectlCommand } from '../../report/diagnosis.ts';
import { locationText } from './object-ref.ts';
import type { FindingArrow, FindingStep, PageFinding } from './page-data.ts';

interface BlockerContext {
  readonly picture?: string;
  readonly cardOf: CardOf;
  readonly hasFailed: boolean;
  readonly kubectlFlags: readonly string[];
}

export function stuckFinding(
  message: string,
  waits: readonly Link[],
  diagnosis: Diagnosis | undefined,
  { picture, cardOf, hasFailed, kubectlFlags }: BlockerContext,
): PageFinding {
  const { chain: causes = [], loopsTo, others = [], repairs = [], unseen = [] } = diagnosis?.stuck ? diagnosis : {};
  const loop = causes.slice(loopsTo ?? causes.length).map(({ text }) => text);
  const chain = [...waits, ...causes];
  return {
    kind: hasFailed ? 'failed' : 'waiting',
    tone: hasFailed ? 'bad' : 'warn',
    message,
    picture,
    ...chainOnCards({ chain, isLoop: false }, cardOf),
    rootCause: loop.length > 0 ? `These wait for each other: ${loop.join('; ')}` : (chain.at(-1)?.text ?? message),
    remarks: [
      ...others.flatMap((other) => other.chain.slice(-1).map(({ text }) => `also: ${text}`)),
      ...unseen.map((gap) => `could not see: ${gap.message}`),
    ],
    repairs: repairs.map(({ kubectl, ...repair }) => ({
      ...repair,
      command: kubectl && kubectlCommand(kubectl, kubectlFlags),
    })),
  };
}

interface ChainInput {
  readonly chain: readonly Link[];
  readonly isLoop: boolean;
  /** The first link names two objects that nothing keeps in order. */
  readonly isUnordered?: boolean;
}

type CardOf = (object: KubeObject) => number | undefined;

interface ObjectArrow {
  readonly from: KubeObject;
  readonly to: KubeObject;
  readonly steps: number[];
}

/** Converts a chain to numbered steps, and to arrows between the cards that it names. */
export function chainOnCards(
  input: ChainInput,
  cardOf: CardOf,
): Pick<PageFinding, 'steps' | 'isLoop' | 'hops' | 'cards'> {
  const { chain, isLoop, isUnordered } = input;
  const steps = chain.map(({ text, because, imposedBy, origin }): FindingStep => {
    return { text, because, imposedBy, place: locationText(origin) };
  });
  // A cycle's first link continues from where its last one ends.
  const last = isLoop ? arrowsOf(chain, false).at(-1) : undefined;
  const arrows = arrowsOf(chain, isLoop, last?.steps.includes(chain.length - 1) ? last.to : undefined);
  const [first] = arrows;
  if (isUnordered && !isLoop && first?.steps[0] === 0) arrows.push({ from: first.to, to: first.from, steps: [] });
  const hops = arrows.flatMap((arrow): FindingArrow[] => {
    const [from, to] = [cardOf(arrow.from), cardOf(arrow.to)];
    if (from === undefined || to === undefined || from === to) return [];
    return [{ from, to, steps: arrow.steps, label: labelOf(arrow, chain) }];
  });
  const cards = distinct([
    ...hops.flatMap(({ from, to }) => [from, to]),
    ...chain.flatMap(({ object }) => (object && cardOf(object)) ?? []),
  ]);
  return { steps, isLoop, hops, cards };
}

function arrowsOf(chain: readonly Link[], isLoop: boolean, closing?: KubeObject): ObjectArrow[] {
  const arrows: ObjectArrow[] = [];
  let here = closing;
  let placing: number[] = [];
  chain.forEach((link, index) => {
    const objects = distinct(link.objects);
    // "Wave 2 waits until X is ready" names only X. What waits is the object that the link before put in wave 2.
    const isOfStep = link.event === 'barrier' && objects.length === 1;
    const goesOn = here && (isOfStep || (isLoop && objects.includes(here)));
    const from = goesOn ? here : objects[0];
    const others = objects.filter((object) => object !== from);
    const next = chain[(index + 1) % chain.length]!.object;
    const to = others.find((object) => isLoop && object === next) ?? others[0];
    if (from && to) arrows.push({ from, to, steps: [...(isOfStep ? placing : []), index] });
    placing = to ? [] : [index];
    here = to ?? from;
  });
  // "X is applied in wave 0, which comes after that" closes a loop that began at a step, and names X alone.
  const start = arrows[0]?.from;
  if (isLoop && start && here && here !== start && placing.length > 0)
    arrows.push({ from: here, to: start, steps: placing });
  return arrows;
}

function labelOf({ from, to, steps }: ObjectArrow, chain: readonly Link[]): string {
  const link = chain[steps.at(-1) ?? -1];
  if (!link) return `nothing makes ${from.kind} wait for ${to.kind}`;
  const { subject = from, text } = link.caption ?? { text: link.text };
  return subject.key === from.key ? text : `${subject.kind} ${text}`;
}
