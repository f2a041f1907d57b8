import { useEffect, useState } from 'preact/hooks';

const PARTS = ['subject', 'view', 'phase', 'finding', 'step', 'object', 'run', 'on'] as const;

/** The page's state. It is kept in the URL fragment, so that any state can be linked to. */
export type Route = Readonly<Partial<Record<(typeof PARTS)[number], string>>>;

export const NOTHING_SELECTED: Route = { step: undefined, object: undefined, run: undefined, on: undefined };

export function hrefOf(route: Route): string {
  const pairs = PARTS.flatMap((part) => (route[part] === undefined ? [] : [[part, route[part]]]));
  return `#${new URLSearchParams(pairs).toString().replaceAll('%2F', '/')}`;
}

export function findingRoute({ subject }: Route, index: number): Route {
  return { subject, view: 'order', finding: String(index + 1) };
}

export function navigate(route: Route): void {
  location.hash = hrefOf(route);
}

function current(): Route {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

export function useRoute(): Route {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const follow = (): void => setRoute(current());
    follow();
    addEventListener('hashchange', follow);
    return () => removeEventListener('hashchange', follow);
  }, []);
  return route;
}
