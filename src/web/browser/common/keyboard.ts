import { useEffect, useRef } from 'preact/hooks';

/** Binds single keys, which work anywhere but in a form field. */
export function useKeys(actions: Readonly<Record<string, (() => void) | undefined>>): void {
  const latest = useRef(actions);
  latest.current = actions;
  useEffect(() => {
    const act = (event: KeyboardEvent): void => {
      const action = latest.current[event.key];
      const isInField = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
      if (!action || isInField || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    };
    addEventListener('keydown', act);
    return () => removeEventListener('keydown', act);
  }, []);
}

const DIRECTIONS = new Map([
  ['ArrowLeft', [-1, 0]],
  ['ArrowRight', [1, 0]],
  ['ArrowUp', [0, -1]],
  ['ArrowDown', [0, 1]],
]);

/** An arrow key moves to the nearest stop in its direction, and keeps to its row or column where it can. */
export function moveFocus(event: KeyboardEvent): void {
  const [dx = 0, dy = 0] = DIRECTIONS.get(event.key) ?? [];
  if ((dx === 0 && dy === 0) || event.altKey || event.metaKey) return;
  const here = (event.target as Element).getBoundingClientRect();
  let best: { stop: HTMLElement; cost: number } | undefined;
  for (const stop of (event.currentTarget as Element).querySelectorAll<HTMLElement>('[data-stop]')) {
    const there = stop.getBoundingClientRect();
    const [x, y] = [there.left - here.left, there.top - here.top];
    const along = x * dx + y * dy;
    const cost = along + Math.abs(x * dy) * 2 + Math.abs(y * dx) * 20;
    if (along > 20 && cost < (best?.cost ?? Infinity)) best = { stop, cost };
  }
  if (!best) return;
  event.preventDefault();
  best.stop.focus();
}
