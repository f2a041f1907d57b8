import type { VNode } from 'preact';
import type { PageFinding } from '../../data/page-data.ts';
import { hrefOf, type Route } from '../common/route.ts';
import { Paged } from '../common/widgets.tsx';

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
            <a
              class={`finding-link ${tone}`}
              href={hrefOf({ subject: route.subject, view: 'order', finding: String(index + 1) })}
            >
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
