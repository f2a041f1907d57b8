import type { VNode } from 'preact';
import { nameOf } from '../../../model/object.ts';
import type { CardWait } from '../../data/page-data.ts';
import { findingRoute, hrefOf } from '../common/route.ts';
import { capitalised, FileLocation, ObjectName, Paged, ReasonText, StateLabel } from '../common/widgets.tsx';
import { arrowInWords, type Arrow } from './arrows.ts';
import { useOrder } from './order-context.ts';

export function CardDetails({ card }: { card: number }): VNode {
  const { graphIndex, findings } = useOrder();
  const { kind, name, namespace, cluster, place, state, note, lane } = graphIndex.picture.cards[card]!;
  const owner = graphIndex.ownerOf(card);
  // Unmet waits come first.
  const waits = [...graphIndex.waitsOf(card)].sort((a, b) => Number(a.isMet ?? false) - Number(b.isMet ?? false));
  const facts = { Namespace: namespace, Cluster: cluster, Step: graphIndex.picture.lanes[lane]!.label };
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
      <h3>Why it waits</h3>
      {waits.length === 0 && <p class="because">Nothing holds it back.</p>}
      <Waits waits={waits} others={({ on }) => [...on]} />
      {graphIndex.waitsOn(card).length > 0 && <h3>What depends on it</h3>}
      <Waits waits={graphIndex.waitsOn(card)} others={(wait) => [wait.card]} />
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
  const { tone, kind, message, steps } = findings[index]!;
  return (
    <a class={`finding-link ${tone}`} href={hrefOf(findingRoute(route, index))}>
      {kind}: {message}
      <span class="because">{steps[0]?.text}</span>
    </a>
  );
}

function Waits({ waits, others }: { waits: readonly CardWait[]; others: (wait: CardWait) => number[] }): VNode {
  const { reasons } = useOrder().graphIndex.picture;
  return (
    <div class="waits">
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
    </div>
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
  const drawn = useOrder().findings.flatMap(({ cards }, index) => (cards.length > 0 ? index : []));
  return (
    <>
      {drawn.length > 0 && <h3>Findings</h3>}
      <Paged items={drawn} size={6}>
        {(index) => <FindingLink index={index} />}
      </Paged>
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
