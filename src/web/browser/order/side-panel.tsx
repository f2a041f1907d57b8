import type { VNode } from 'preact';
import { groupBy } from '../../../model/collections.ts';
import { nameOf } from '../../../model/object.ts';
import type { CardWait } from '../../data/page-data.ts';
import { findingRoute, hrefOf } from '../common/route.ts';
import { capitalised, classes, FileLocation, ObjectName, Paged, ReasonText, StateLabel } from '../common/widgets.tsx';
import { arrowInWords, type Arrow } from './arrows.ts';
import { useOrder } from './order-context.ts';

export function CardDetails({ card }: { card: number }): VNode {
  const { graphIndex, findings } = useOrder();
  const { kind, name, namespace, cluster, place, state, note, moved, lane } = graphIndex.picture.cards[card]!;
  const owner = graphIndex.ownerOf(card);
  const [own, others] = [graphIndex.waitsOf(card), graphIndex.waitsOn(card)];
  const gatesAmong = (all: readonly CardWait[]): CardWait[] => all.filter(({ isWindow }) => !isWindow);
  // Unmet waits come first.
  const waits = gatesAmong(own).sort((a, b) => Number(a.isMet ?? false) - Number(b.isMet ?? false));
  const windows = [...own, ...others].filter(({ isWindow }) => isWindow);
  const step = [graphIndex.picture.lanes[lane]!.label, moved].filter(Boolean).join(', ');
  const facts = { Namespace: namespace, Cluster: cluster, Step: step };
  return (
    <>
      <p class="labels">
        <span class="kind">{kind}</span>
        {state && <StateLabel state={state} />}
      </p>
      <h2>{name}</h2>
      <FileLocation place={place} />
      {note && <p class="help">{capitalised(note)}</p>}
      <dl>
        {Object.entries(facts).map(([term, text]) => text && [<dt>{term}</dt>, <dd>{text}</dd>])}
        {owner !== undefined && [
          <dt>Stack</dt>,
          <dd>
            <Chips cards={[owner]} />
          </dd>,
        ]}
      </dl>
      {findings.map(
        (one, index) =>
          one.picture === graphIndex.picture.id && one.cards.includes(card) && <FindingLink index={index} />,
      )}
      {waits.length === 0 && <p class="remark">Nothing holds it back.</p>}
      <Waits title="Why it waits" waits={waits} others={({ on }) => [...on]} />
      <Waits title="What waits for it" waits={gatesAmong(others)} others={(wait) => [wait.card]} />
      <Waits
        title="Needs that the deployer does not know"
        waits={windows}
        others={(wait) => [wait.card, ...wait.on].filter((one) => one !== card)}
      />
    </>
  );
}

export function ArrowDetails({ arrow }: { arrow: Arrow }): VNode {
  return (
    <>
      <h2>{arrowInWords(arrow, useOrder().graphIndex.picture.cards)}</h2>
      <Waits waits={arrow.waits} others={({ card, on }) => [card, ...on]} />
    </>
  );
}

function FindingLink({ index }: { index: number }): VNode {
  const { findings, route } = useOrder();
  const { tone, kind, message, steps, change } = findings[index]!;
  return (
    <a
      class={classes('finding-link', tone, change === 'reordered' && 'change')}
      href={hrefOf(findingRoute(route, index))}
      aria-current={route.finding === String(index + 1)}
    >
      {change === 'reordered' ? capitalised(message) : `${kind}: ${message}`}
      <span class="because">{steps[0]?.text}</span>
    </a>
  );
}

function Waits({
  title,
  waits,
  others,
}: {
  title?: string;
  waits: readonly CardWait[];
  others: (wait: CardWait) => number[];
}): VNode {
  const { reasons } = useOrder().graphIndex.picture;
  return (
    <section class="waits" aria-label={title}>
      {title && waits.length > 0 && <h3>{title}</h3>}
      <Paged items={waits} size={10}>
        {(wait) => (
          <div>
            <p>
              {wait.text} {wait.isMet !== undefined && <span class="tag">{wait.isMet ? 'met' : 'not yet'}</span>}
            </p>
            <ReasonText {...reasons[wait.reason]!} place={wait.place} />
            <Chips cards={others(wait)} />
          </div>
        )}
      </Paged>
    </section>
  );
}

function Chips({ cards }: { cards: readonly number[] }): VNode {
  const { graphIndex, route } = useOrder();
  return (
    <div class="chips">
      <Paged items={cards} size={6}>
        {(card) => (
          <a href={hrefOf({ ...route, ...graphIndex.routeTo(card) })} title={nameOf(graphIndex.picture.cards[card]!)}>
            <ObjectName {...graphIndex.picture.cards[card]!} />
          </a>
        )}
      </Paged>
    </div>
  );
}

const ARROWS = { wait: 'waits for', some: 'waits for some of, as in “2 of 3”', window: 'must not go before' };
const KEYS = {
  '/': 'find an object',
  '1 2 3': 'switch views',
  p: 'next phase',
  n: 'next finding',
  '← ↑ ↓ →': 'move in the picture',
  '+ −': 'unfold or fold all',
  Esc: 'clear the selection',
};

/** What the side panel shows while nothing is selected. */
export function Legend(): VNode {
  const { findings } = useOrder();
  const drawn = [...findings.keys()].filter((index) => findings[index]!.cards.length > 0);
  const lists = groupBy(drawn, (index) => (findings[index]!.change === 'reordered' ? 'Reordered' : 'Findings'));
  return (
    <>
      {[...lists].reverse().map(([title, indices]) => (
        <>
          <h3>{title}</h3>
          <Paged items={indices} size={6}>
            {(index) => <FindingLink index={index} />}
          </Paged>
        </>
      ))}
      <h3>How to read it</h3>
      <p class="because">
        Steps run from top to bottom. Select an object or an arrow to see why it waits, who imposed that, and where. An
        arrow that others imply is left out.
      </p>
      <dl class="key">
        {Object.entries(ARROWS).map(([kind, text]) => [
          <dt>
            <svg class={`arrow ${kind}`} width="48" height="10" aria-label={`${kind} arrow`}>
              <path class="shaft" d="M0 5h41" />
              <path class="head" d="M48 5l-7 4v-8z" />
            </svg>
          </dt>,
          <dd>{text}</dd>,
        ])}
      </dl>
      <h3>Keys</h3>
      <dl class="key">
        {Object.entries(KEYS).map(([keys, text]) => [
          <dt>
            {keys.split(' ').map((key) => (
              <kbd>{key}</kbd>
            ))}
          </dt>,
          <dd>{text}</dd>,
        ])}
      </dl>
    </>
  );
}
