import type { VNode } from 'preact';
import type { CardWait, PageFinding } from '../../data/page-data.ts';
import { hrefOf, type Route } from '../common/route.ts';
import { capitalised } from '../common/text.ts';
import { FileLocation, Paged, ReasonText, StateLabel, TruncatedName } from '../common/widgets.tsx';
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
            <a
              class={`finding-link ${finding.tone}`}
              href={hrefOf({ subject: route.subject, view: 'order', finding: String(index + 1) })}
            >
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
