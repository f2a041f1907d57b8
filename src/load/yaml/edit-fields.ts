// Changes fields in the text of one YAML document, and leaves every other character as it is.
import { isDeepStrictEqual } from 'node:util';
import { COLLECTION_STYLE, EVENT_ID, getScalarValue, parseEvents, SCALAR_STYLE, type Event } from 'js-yaml';
import { withField, withoutField } from '../../kube/field-path.ts';
import { listAt, valueAt, type Json, type Path } from '../../model/json.ts';
import { parseValue } from './documents.ts';

/** Sets a field, or adds an item at the end of a list. With no `value`, it removes the field or the list item. */
export interface FieldEdit {
  readonly path: Path;
  readonly value?: Scalar;
}

type Scalar = string | boolean;

/** Where a value is written, quotes and brackets included. A value that is left out has no length. */
interface Node {
  readonly event: Event;
  readonly start: number;
  readonly end: number;
  readonly entries: readonly Entry[];
  readonly isFlow: boolean;
}

/** A field of a map, or an item of a list. */
interface Entry {
  readonly name: string | number;
  readonly start: number;
  readonly value: Node;
}

type Splice = readonly [start: number, end: number, text: string];

/**
 * Returns the edited text, or nothing if it would not read as exactly the edited value. That happens where an anchor
 * shares the field with another.
 */
export function editFields(text: string, edits: readonly FieldEdit[], lineBreak: string): string | undefined {
  let expected = parseValue(text);
  for (const given of edits) {
    if (expected === undefined) return undefined;
    const edit = withEmptiedParent(expected, given);
    const splice = spliceFor(text, edit, lineBreak);
    if (!splice) return undefined;
    text = text.slice(0, splice[0]) + splice[2] + text.slice(splice[1]);
    expected = edited(expected, edit);
    if (!isDeepStrictEqual(parseValue(text), expected)) return undefined;
  }
  return text;
}

/** The last entry of a map or a list takes the map or the list with it. */
function withEmptiedParent(document: Json, edit: FieldEdit): FieldEdit {
  const path = edit.path.slice(0, -1);
  return edit.value === undefined && Object.keys(valueAt(document, ...path) ?? {}).length === 1 ? { path } : edit;
}

function edited(document: Json, { path, value }: FieldEdit): Json {
  const [parent, last] = [path.slice(0, -1), path.at(-1)];
  if (value !== undefined && typeof last === 'number')
    return withField(document, parent, listAt(document, ...parent).toSpliced(last, 1, value));
  if (value !== undefined) return withField(document, path, value);
  if (typeof last === 'string') return withoutField(document, path);
  return withField(document, parent, listAt(document, ...parent).toSpliced(last!, 1));
}

function spliceFor(text: string, { path, value }: FieldEdit, lineBreak: string): Splice | undefined {
  let node = treeOf(text);
  let holder: { parent: Node; entry: Entry } | undefined;
  for (const [depth, step] of path.entries()) {
    if (!node) return undefined;
    const entry: Entry | undefined = node.entries.findLast(({ name }) => name === step);
    if (!entry) {
      if (value === undefined) return undefined;
      if (node.event.type === EVENT_ID.SEQUENCE) return newItem(text, node, value, lineBreak);
      return addition(text, node, holder, path.slice(depth), value, lineBreak);
    }
    holder = { parent: node, entry };
    node = entry.value;
  }
  if (!node || !holder) return undefined;
  if (value === undefined) return removal(text, holder.parent, holder.entry);
  const { event, start, end } = node;
  if (event.type !== EVENT_ID.SCALAR || start === end) return undefined;
  if (typeof value === 'boolean') return [start, end, `${value}`];
  if (event.style === SCALAR_STYLE.SINGLE_QUOTED) return [start, end, `'${value.replaceAll("'", "''")}'`];
  if (event.style === SCALAR_STYLE.DOUBLE_QUOTED) return [start, end, JSON.stringify(value)];
  return event.style === SCALAR_STYLE.PLAIN ? [start, end, scalar(value, holder.parent.isFlow)] : undefined;
}

function newItem(text: string, { entries, isFlow, start }: Node, value: Scalar, lineBreak: string): Splice {
  const last = entries.at(-1);
  if (!last) return [start + 1, start + 1, scalar(value, true)];
  if (isFlow) return [last.value.end, last.value.end, `, ${scalar(value, true)}`];
  const at = endOfLine(text, last.value.end);
  return [at, at, `${lineBreak}${marginOf(text, last.start)}${scalar(value)}`];
}

/** Adds a field to a map, with the maps on its path that are missing. A path that ends in 0 starts a list. */
function addition(
  text: string,
  map: Node,
  holder: { parent: Node; entry: Entry } | undefined,
  path: Path,
  value: Scalar,
  lineBreak: string,
): Splice | undefined {
  const keys = path.at(-1) === 0 ? path.slice(0, -1) : path;
  const whole = (item: string): string => (keys === path ? item : `[${item}]`);
  const [last, outer] = [map.entries.at(-1), holder ? columnOf(text, holder.entry.start) : 0];
  const isMap = map.event.type === EVENT_ID.MAPPING;
  if (!isMap && map.event.type !== EVENT_ID.SCALAR) return undefined;
  if (!map.isFlow && !holder?.parent.isFlow && (isMap || map.start === map.end)) {
    const column = last ? columnOf(text, last.start) : outer + 2;
    const indent = (depth: number): string => ' '.repeat(column + depth * (column - outer || 2));
    const lines = keys.map((key, depth) => `${lineBreak}${indent(depth)}${scalar(`${key}`, false)}:`);
    const at = endOfLine(text, map.end);
    return [at, at, `${lines.join('')} ${whole(scalar(value, keys !== path))}`];
  }
  const isJson = text[(last ?? holder?.entry)?.start ?? 0] === '"';
  const written = (word: Scalar): string => (isJson ? JSON.stringify(word) : scalar(word, true));
  const field = `${keys.map(String).map(written).join(': {')}: ${whole(written(value))}${'}'.repeat(keys.length - 1)}`;
  if (!last) return isMap ? [map.start + 1, map.start + 1, field] : [map.start, map.end, `{${field}}`];
  // A line of its own goes above the last one, which keeps its comment and needs no comma.
  const margin = marginOf(text, last.start);
  if (margin.trim() === '') return [last.start, last.start, `${field},${lineBreak}${margin}`];
  return [last.value.end, last.value.end, `, ${field}`];
}

function removal(text: string, { entries, isFlow }: Node, entry: Entry): Splice | undefined {
  if (isFlow) {
    const [previous, next] = [-1, 1].map((offset) => entries[entries.indexOf(entry) + offset]);
    const [start, end] = next ? [entry.start, next.start] : [previous?.value.end ?? entry.start, entry.value.end];
    return /\s#/.test(text.slice(start, end)) ? undefined : [start, end, ''];
  }
  const margin = marginOf(text, entry.start);
  if (!(typeof entry.name === 'number' ? /^\s*-\s+$/ : /^\s*$/).test(margin)) return undefined;
  const [start, end] = [entry.start - margin.length, endOfLine(text, entry.value.end)];
  // The line break before the entry goes, so that a file with none at its end gains none.
  const from = start - (/\r?\n$/.exec(text.slice(Math.max(start - 2, 0), start))?.[0].length ?? 0);
  const comments = text.slice(from, end).match(/\r?\n[ \t]*#[^\r\n]*/g) ?? [];
  return [from, end, comments.join('')];
}

/** Writes a text bare if YAML reads it back as that text. */
export function scalar(value: Scalar, isInFlow = false): string {
  if (typeof value === 'boolean') return `${value}`;
  const isBare = /^[A-Za-z]([\w./=, -]*\w)?$/.test(value) && !(isInFlow && value.includes(','));
  return isBare && parseValue(value) === value ? value : JSON.stringify(value);
}

function marginOf(text: string, offset: number): string {
  return text.slice(text.lastIndexOf('\n', offset) + 1, offset);
}

function columnOf(text: string, offset: number): number {
  return marginOf(text, offset).length;
}

function endOfLine(text: string, offset: number): number {
  return offset + text.slice(offset).search(/\r?\n|$/);
}

function treeOf(text: string): Node | undefined {
  let events: Event[];
  try {
    events = parseEvents(text, {});
  } catch {
    // kubectl reads some text that the YAML standard does not allow.
    return undefined;
  }
  let [next, position] = [1, 0];
  const read = (): Node => {
    const event = events[next++]!;
    if (event.type !== EVENT_ID.MAPPING && event.type !== EVENT_ID.SEQUENCE) {
      const [start, end] = spanOf(text, event) ?? [position, position];
      position = end;
      return { event, start, end, entries: [], isFlow: false };
    }
    const isFlow = event.style === COLLECTION_STYLE.FLOW;
    const entries: Entry[] = [];
    position = event.start + (isFlow ? 1 : 0);
    while (events[next]!.type !== EVENT_ID.POP) {
      const first = read();
      if (event.type === EVENT_ID.SEQUENCE) entries.push({ name: entries.length, start: first.start, value: first });
      else {
        const name = first.event.type === EVENT_ID.SCALAR ? getScalarValue(text, first.event) : '';
        entries.push({ name, start: first.start, value: read() });
      }
    }
    next++;
    if (isFlow) position += /^(?:[\s,:]|#.*)*[\]}]?/.exec(text.slice(position))![0].length;
    return { event, start: event.start, end: position, entries, isFlow };
  };
  return read();
}

function spanOf(text: string, event: Event): [start: number, end: number] | undefined {
  if (event.type === EVENT_ID.ALIAS) return [event.anchorStart - 1, event.anchorEnd];
  if (event.type !== EVENT_ID.SCALAR || event.valueStart < 0) return undefined;
  const { valueStart, valueEnd, style } = event;
  const isQuoted = style === SCALAR_STYLE.SINGLE_QUOTED || style === SCALAR_STYLE.DOUBLE_QUOTED;
  // A block of text ends with the line breaks after it.
  return isQuoted ? [valueStart - 1, valueEnd + 1] : [valueStart, text.slice(0, valueEnd).trimEnd().length];
}
