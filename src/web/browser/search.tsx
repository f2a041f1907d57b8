import type { VNode } from 'preact';
import { useMemo, useRef, useState } from 'preact/hooks';
import type { Card, PhaseView } from '../data/page-data.ts';
import { useKeys } from './common/keyboard.ts';
import { navigate, type Route } from './common/route.ts';
import { Icon, ObjectName } from './common/widgets.tsx';

const MOST_SHOWN = 10;

interface Match {
  readonly card: Card;
  readonly picture: PhaseView;
  readonly points: number;
}

/** Finds the objects whose identity, file or state contains every word, each in the first phase that has it. */
function matchesOf(query: string, pictures: readonly PhaseView[], phase?: string): Match[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const shownFirst = pictures.toSorted((a, b) => Number(b.id === phase) - Number(a.id === phase));
  const pointsFor = (part: string): number =>
    words.reduce((sum, word) => sum + (part.toLowerCase() === word ? 3 : Number(part.toLowerCase().includes(word))), 0);
  const found = new Map<string, Match>();
  for (const picture of words.length > 0 ? shownFirst : []) {
    for (const card of picture.cards) {
      const text = `${card.id} ${card.place ?? ''} ${card.state ?? ''}`.toLowerCase();
      if (found.has(card.id) || !words.every((word) => text.includes(word))) continue;
      found.set(card.id, { card, picture, points: pointsFor(card.name) + pointsFor(card.kind) });
    }
  }
  return [...found.values()].sort((a, b) => b.points - a.points);
}

export function SearchBox({ pictures, route }: { pictures: readonly PhaseView[]; route: Route }): VNode {
  const [query, setQuery] = useState('');
  const [active, setActive] = useState(0);
  const field = useRef<HTMLInputElement>(null);
  const matches = useMemo(() => matchesOf(query, pictures, route.phase), [query, pictures, route.phase]);
  const shown = matches.slice(0, MOST_SHOWN);
  useKeys({ '/': () => field.current?.focus() });

  const open = ({ card, picture }: Match): void => {
    navigate({ subject: route.subject, view: 'order', phase: picture.id, object: card.id });
    field.current?.blur();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === 'Enter' && shown[active]) open(shown[active]);
    else if (event.key === 'Escape') field.current?.blur();
    else if (event.key === 'ArrowDown') setActive(Math.min(active + 1, shown.length - 1));
    else if (event.key === 'ArrowUp') setActive(Math.max(active - 1, 0));
    else return;
    event.preventDefault();
  };
  return (
    <div class="search">
      <Icon shape="search" />
      <input
        ref={field}
        role="combobox"
        aria-label="Find an object"
        aria-expanded={query !== ''}
        aria-controls="matches"
        aria-activedescendant={shown[active] && `match-${active}`}
        placeholder="Find an object"
        spellcheck={false}
        value={query}
        onInput={({ currentTarget }) => {
          setQuery(currentTarget.value);
          setActive(0);
        }}
        onBlur={() => setQuery('')}
        onKeyDown={onKeyDown}
      />
      <kbd>/</kbd>
      {query.trim() && (
        <div class="matches" onMouseDown={(event) => event.preventDefault()}>
          <ul id="matches" role="listbox" aria-label="Objects">
            {shown.map((match, index) => (
              <li id={`match-${index}`} role="option" aria-selected={index === active} onClick={() => open(match)}>
                <ObjectName {...match.card} />
                <span class="aside">{match.card.namespace}</span>
              </li>
            ))}
          </ul>
          {matches.length === 0 && <p>No object matches.</p>}
          {matches.length > MOST_SHOWN && <p>and {(matches.length - MOST_SHOWN).toLocaleString('en')} more</p>}
        </div>
      )}
    </div>
  );
}
