import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { CardState, Tone, WaitReasonText } from '../../data/page-data.ts';

const RING = 'M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2';
const QUESTION_MARK = 'M5.3 5.6a2.8 2.8 0 1 1 4 2.6c-.9.5-1.3 1-1.3 2M8 13v.1';
const TRIANGLE = 'M8 2.2L14.3 13.3H1.7zM8 6.5v3M8 11.3v.1';
const SHAPES = {
  waiting: RING,
  applied: `${RING}M8 5v3l2 1.5`,
  ready: 'M3 8.5l3.2 3.2L13 4.8',
  unverified: QUESTION_MARK,
  unknown: QUESTION_MARK,
  missing: TRIANGLE,
  deleting: 'M8 2.5v10M4 8.5l4 4 4-4',
  gone: `${RING}M3.8 12.2l8.4-8.4`,
  failed: 'M4 4l8 8M12 4l-8 8',
  warning: TRIANGLE,
  chevron: 'M6 3.5L10.5 8 6 12.5',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.3 10.3L14 14',
  theme: 'M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a4.6 4.6 0 0 0 7 7z',
  loop: 'M13.3 8A5.3 5.3 0 1 1 11.6 4.1M12 1.3v3.2H8.8',
  reordered: 'M5 13V3M2.5 5.5L5 3l2.5 2.5M11 3v10M8.5 10.5L11 13l2.5-2.5',
  tide: 'M1.5 5.5c2.2-2.7 4.3-2.7 6.5 0s4.3 2.7 6.5 0M1.5 10.5c2.2-2.7 4.3-2.7 6.5 0s4.3 2.7 6.5 0',
} as const;

const TONE_SHAPES = { good: 'ready', warn: 'warning', bad: 'failed', busy: 'applied' } as const;

export function Icon({ shape }: { shape: keyof typeof SHAPES }): VNode {
  return (
    <svg class={`icon ${shape}-icon`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={SHAPES[shape]} />
    </svg>
  );
}

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return (
    <span class={`badge ${tone}`}>
      <Icon shape={TONE_SHAPES[tone]} />
      {children}
    </span>
  );
}

interface BannerProps {
  tone: Tone;
  shape?: keyof typeof SHAPES;
  label: string;
  title: string;
  text: string | false;
}

export function Banner({ tone, shape = TONE_SHAPES[tone], label, title, text }: BannerProps): VNode {
  return (
    <section class={`banner ${tone}`} aria-label={label}>
      <Icon shape={shape} />
      <div>
        <h2>{title}</h2>
        {text && <p>{text}</p>}
      </div>
    </section>
  );
}

/** Shows an icon and a word, so that no state depends on colour alone. */
export function StateLabel({ state, count }: { state: CardState; count?: number }): VNode {
  return (
    <span class={`state ${state}`}>
      <Icon shape={state} />
      {count?.toLocaleString('en')} {state}
    </span>
  );
}

const KEPT_END = 10;

/** Truncates in the middle, since names often differ only at the end. */
export function TruncatedName({ text }: { text: string }): VNode {
  const letters = [...text];
  const cut = letters.length > KEPT_END ? -KEPT_END : letters.length;
  return (
    <span class="name">
      <span>{letters.slice(0, cut).join('')}</span>
      <span>{letters.slice(cut).join('')}</span>
    </span>
  );
}

export function ObjectName({ kind, name, state }: { kind: string; name: string; state?: CardState }): VNode[] {
  return [
    <span class="kind">{kind}</span>,
    <TruncatedName text={name} />,
    <>{state && <StateLabel state={state} />}</>,
  ];
}

/** Shows the whole path, with a line break after a slash where it needs one. */
export function FileLocation({ place }: { place?: string }): VNode | null {
  return place ? <code class="place">{place.split(/(?<=\/)/).map((part) => [part, <wbr />])}</code> : null;
}

export function ReasonText({ because, imposedBy, place }: WaitReasonText & { place?: string }): VNode {
  return (
    <>
      {because && <p class="because">{because}</p>}
      <p class="source">
        {imposedBy && (
          <span class="tag" title="Who imposed it">
            {imposedBy}
          </span>
        )}
        <FileLocation place={place} />
      </p>
    </>
  );
}

/** Backticks mark commands, as they do in the terminal. */
export function Prose({ text }: { text: string }): VNode {
  return <>{text.split('`').map((part, index) => (index % 2 === 1 ? <code>{part}</code> : part))}</>;
}

/** Shows the first `size` items, and a button for more. */
export function Paged<T>(props: {
  items: readonly T[];
  size: number;
  children: (item: T, index: number) => VNode;
}): VNode {
  const { items, size, children } = props;
  const [most, setMost] = useState(size);
  return (
    <>
      {items.slice(0, most).map(children)}
      {items.length > most && (
        <button class="quiet more" onClick={() => setMost(most * 2)}>
          Show more ({(items.length - most).toLocaleString('en')} left)
        </button>
      )}
    </>
  );
}

export function classes(...names: (string | false | undefined)[]): string {
  return names.filter(Boolean).join(' ');
}

export function capitalised(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
