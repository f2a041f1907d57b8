const UNITS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };
const PART = /(\d+(?:\.\d+)?)(ms|s|m|h)/gy;

/** How long a run may take unless it is told otherwise. */
export const DEFAULT_TIMEOUT = 600_000;

/** Milliseconds in a duration such as `90s` or `1h30m`, as kubectl writes them. */
export function parseDuration(text: string): number | undefined {
  let total = 0;
  let length = 0;
  for (const [part, amount, unit = ''] of text.matchAll(PART)) {
    total += Number(amount) * (UNITS[unit] ?? 0);
    length += part.length;
  }
  return length > 0 && length === text.length ? total : undefined;
}

export function formatDuration(milliseconds: number): string {
  if (milliseconds < 59_950) return `${(milliseconds / 1000).toFixed(1)}s`;
  const seconds = Math.round(milliseconds / 1000);
  return `${Math.floor(seconds / 60)}m${String(seconds % 60).padStart(2, '0')}s`;
}
