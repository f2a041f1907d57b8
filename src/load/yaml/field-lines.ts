import { EVENT_ID, getScalarValue, type Event } from 'js-yaml';
import type { Path } from '../../model/json.ts';

/** The offset in `source` of the field at `path`, or of its nearest ancestor that is written there. */
export function offsetOf(source: string, events: readonly Event[], path: Path): number {
  let node = 1;
  let offset = startOf(events[node]) ?? 0;
  for (const step of path) {
    const isMapping = events[node]?.type === EVENT_ID.MAPPING;
    if (!isMapping && events[node]?.type !== EVENT_ID.SEQUENCE) break;
    let found: number | undefined;
    for (let at = node + 1, index = 0; events[at]?.type !== EVENT_ID.POP; index++) {
      const entry = events[at]!;
      const value = isMapping ? after(events, at) : at;
      const name = isMapping && entry.type === EVENT_ID.SCALAR ? getScalarValue(source, entry) : index;
      // No early exit: of two equal keys, the last is the one that counts.
      if (name === step) [found, offset] = [value, startOf(entry) ?? offset];
      at = after(events, value);
    }
    if (found === undefined) break;
    node = found;
  }
  return offset;
}

function after(events: readonly Event[], node: number): number {
  let depth = 0;
  let at = node;
  do {
    const { type } = events[at++]!;
    if (type === EVENT_ID.MAPPING || type === EVENT_ID.SEQUENCE) depth++;
    else if (type === EVENT_ID.POP) depth--;
  } while (depth > 0);
  return at;
}

function startOf(event: Event | undefined): number | undefined {
  const start = event && 'start' in event ? event.start : event && 'valueStart' in event ? event.valueStart : -1;
  return start < 0 ? undefined : start;
}

export function lineBreaksIn(text: string, end = text.length): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0 && at < end; at = text.indexOf('\n', at + 1)) count++;
  return count;
}
