import type { VNode } from 'preact';
import type { CardWait, PageFinding } from '../../data/page-data.ts';
import { findingRoute, hrefOf, type Route } from '../common/route.ts';
import { capitalised, FileLocation, Paged, ReasonText, StateLabel, TruncatedName } from '../common/widgets.tsx';
import type { Arrow } from './arrows.ts';
import type { GraphIndex } from './graph-index.ts';

interface DetailsProps {
  graphIndex: GraphIndex;
  route: Route;
}

export function CardDetails({
  card,
  findings,
  ...context
}: DetailsProps & { card: number; findings: readonly PageFinding[] }): VNode {
  const { graphIndex, route } = context;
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
            <Chips cards={[owner]} {...context} />
          </dd>,
        ]}
      </dl>
      {findings.map(
        (finding, index) =>
          finding.picture === graphIndex.picture.id &&
          finding.cards.includes(card) && (
            <a class={`finding-link ${finding.tone}`} href={hrefOf(findingRoute(route, index))}>
              {finding.kind}: {finding.message}
            </a>
          ),
      )}
      <h3>Why it waits</h3>
      {waits.length === 0 && <p class="because">Nothing holds it back.</p>}
      <Waits waits={waits} others={({ on }) => on} {...context} />
      {graphIndex.waitsOn(card).length > 0 && <h3>What depends on it</h3>}
      <Waits waits={graphIndex.waitsOn(card)} others={(wait) => [wait.card]} {...context} />
    </>
  );
}

export function ArrowDetails({ arrow: { from, to, waits, kind }, ...context }: DetailsProps & { arrow: Arrow }): VNode {
  const [waiter, awaited] = [from, to].map((card) => context.graphIndex.picture.cards[card]!);
  return (
    <>
      <h2>
        {waiter!.kind} {waiter!.name} <span class="aside">{kind === 'window' ? 'must wait for' : 'waits for'}</span>{' '}
        {awaited!.kind} {awaited!.name}
      </h2>
      <Waits waits={waits} others={({ card, on }) => [card, ...on]} {...context} />
    </>
  );
}

function Waits({
  waits,
  others,
  ...context
}: DetailsProps & { waits: readonly CardWait[]; others: (wait: CardWait) => readonly number[] }): VNode {
  return (
    <Paged items={waits} size={10}>
      {(shown) => (
        <ul class="waits">
          {shown.map((wait) => (
            <li>
              <p>
                {wait.text} {wait.isMet !== undefined && <span class="tag">{wait.isMet ? 'met' : 'not yet'}</span>}
              </p>
              <ReasonText {...context.graphIndex.picture.reasons[wait.reason]!} place={wait.place} />
              <Chips cards={others(wait)} {...context} />
            </li>
          ))}
        </ul>
      )}
    </Paged>
  );
}

function Chips({ cards, graphIndex, route }: DetailsProps & { cards: readonly number[] }): VNode {
  return (
    <div class="chips">
      <Paged items={cards} size={6}>
        {(shown) =>
          shown.map((card) => {
            const { kind, name, state } = graphIndex.picture.cards[card]!;
            return (
              <a href={hrefOf({ ...route, ...graphIndex.routeTo(card) })} title={`${kind} ${name}`}>
                <span class="kind">{kind}</span>
                <TruncatedName text={name} />
                {state && <StateLabel state={state} />}
              </a>
            );
          })
        }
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
export function Legend({ findings, route }: { findings: readonly PageFinding[]; route: Route }): VNode {
  const drawn = [...findings.entries()].filter(([, { cards }]) => cards.length > 0);
  return (
    <>
      {drawn.length > 0 && <h3>Findings</h3>}
      <Paged items={drawn} size={6}>
        {(shown) =>
          shown.map(([index, { tone, kind, message, steps }]) => (
            <a class={`finding-link ${tone}`} href={hrefOf(findingRoute(route, index))}>
              {kind}: {message}
              <span class="because">{steps[0]?.text}</span>
            </a>
          ))
        }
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
