const UNITS = new Map(
  Object.entries({ ns: 1e-6, us: 1e-3, µs: 1e-3, μs: 1e-3, ms: 1, s: 1000, m: 60_000, h: 3_600_000 }),
);
const PART = /(\d+(?:\.\d*)?|\.\d+)([nuµμm]?s|m|h)/gy;

/** How long a run may take unless it is told otherwise. */
export const DEFAULT_TIMEOUT = 600_000;

/** Milliseconds in a duration such as `90s` or `1h30m`, as kubectl writes them. */
export function parseDuration(text: string): number | undefined {
  let total = 0;
  let length = 0;
  for (const [part, amount, unit = ''] of text.matchAll(PART)) {
    total += Number(amount) * UNITS.get(unit)!;
    length += part.length;
  }
  return length > 0 && length === text.length ? total : undefined;
}

/** The same as Go reads it, which also takes a sign, and `0` with no unit. */
export function parseGoDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[+-]/, '');
  const length = unsigned === '0' ? 0 : parseDuration(unsigned);
  return length && text.startsWith('-') ? -length : length;
}

export function formatDuration(milliseconds: number): string {
  if (milliseconds < 59_950) return `${(milliseconds / 1000).toFixed(1)}s`;
  const seconds = Math.round(milliseconds / 1000);
  return `${Math.floor(seconds / 60)}m${String(seconds % 60).padStart(2, '0')}s`;
}
