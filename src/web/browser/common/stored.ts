import { useState } from 'preact/hooks';

/** Holds the values where the browser refuses storage, as it does in a sandboxed frame. */
const inMemory = new Map<string, unknown>();

function read(key: string): unknown {
  try {
    if (!inMemory.has(key)) inMemory.set(key, JSON.parse(sessionStorage.getItem(key) ?? 'null'));
  } catch {
    // Nothing is stored.
  }
  return inMemory.get(key);
}

/** State that lasts as long as the browser's tab, so that Back and a reload show the page as it was. */
export function useStored<T>(name: string, initial: T): [T, (value: T) => void] {
  const key = `${location.pathname} ${name}`;
  const [, redraw] = useState<unknown>();
  const store = (value: T): void => {
    inMemory.set(key, value);
    redraw({});
    try {
      sessionStorage.setItem(key, JSON.stringify(value));
    } catch {
      // The value lasts until the page is closed.
    }
  };
  return [(read(key) ?? initial) as T, store];
}
