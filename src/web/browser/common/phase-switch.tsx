import type { VNode } from 'preact';
import { distinct } from '../../../model/collections.ts';
import type { PhaseView } from '../../data/page-data.ts';
import { useKeys } from './keyboard.ts';
import { hrefOf, navigate, type Route } from './route.ts';
import { capitalised } from './widgets.tsx';

/** Keeps the selected object, so that it can be followed from its install to its teardown. */
export function PhaseSwitch({ pictures, route }: { pictures: readonly PhaseView[]; route: Route }): VNode {
  const { subject, view, object, phase: shown } = route;
  const { input } = pictures.find(({ id }) => id === shown)!;
  const inputs = distinct(pictures.map((picture) => picture.input));
  const own = pictures.filter((picture) => picture.input === input);
  const to = ({ id }: PhaseView): Route => ({ subject, view, object, phase: id });
  useKeys({ p: () => navigate(to(own[(own.findIndex(({ id }) => id === shown) + 1) % own.length]!)) });
  return (
    <>
      {inputs.length > 1 && (
        <select
          aria-label="Entry point"
          value={input}
          onChange={({ currentTarget }) =>
            navigate(to(pictures.find((picture) => picture.input === currentTarget.value)!))
          }
        >
          {inputs.map((name) => (
            <option value={name}>{name}</option>
          ))}
        </select>
      )}
      <nav class="switch" aria-label="Phases">
        {own.map((picture) => (
          <a href={hrefOf(to(picture))} aria-current={picture.id === shown}>
            {capitalised(picture.phase)}
          </a>
        ))}
      </nav>
    </>
  );
}
