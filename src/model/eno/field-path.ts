import { isRecord, listAt, textAt, valueAt, type Json, type JsonObject } from '../json.ts';

const LONGEST_PATH = 1000;
const MOST_STEPS = 50;

/** One step into an object: `.field`, `[2]`, `[*]` or `[key="value"]`. */
export type Step =
  | { readonly field: string }
  | { readonly index: number }
  | { readonly every: true }
  | { readonly key: string; readonly value: string };

const NAME = String.raw`[A-Za-z_]\w*`;
const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`;
const BRACKETS = String.raw`\[\s*(?:(\*)|(\d+)|(?:(${NAME})\s*=\s*)?(${QUOTED}))\s*\]`;
const STEP = new RegExp(String.raw`\s*(?:\.\s*(${NAME})|\.?${BRACKETS})`, 'y');

/** The steps of a path such as `self.spec.containers[name="app"].image`, or what is wrong with it. */
export function parseFieldPath(path: string): Step[] | { fault: string } {
  const text = path.trim();
  if (text.length > LONGEST_PATH) return { fault: `it is longer than ${LONGEST_PATH} characters` };
  if (!/^self\b/.test(text)) return { fault: 'it must begin with self' };
  const steps: Step[] = [];
  for (let at = 'self'.length; at < text.length; at = STEP.lastIndex) {
    STEP.lastIndex = at;
    const match = STEP.exec(text);
    if (!match) return { fault: `at character ${at + 1}, write .field, ["any-key"], [2], [*] or [name="value"]` };
    const [, field, every, index, key, quoted] = match;
    if (field) steps.push({ field });
    else if (every) steps.push({ every: true });
    else if (index) steps.push({ index: Number(index) });
    else steps.push(key ? { key, value: unquoted(quoted!) } : { field: unquoted(quoted!) });
  }
  if (steps.length > MOST_STEPS) return { fault: `it has more than ${MOST_STEPS} steps` };
  return steps.length > 0 ? steps : { fault: 'it must name a field of self' };
}

/** As in Eno, only the quote itself is ever escaped. */
function unquoted(quoted: string): string {
  const quote = quoted[0]!;
  return quoted.slice(1, -1).replaceAll(`\\${quote}`, quote);
}

/**
 * A copy with a value at a path, or without that field if there is no value. Missing maps are made, and maps that a
 * removal empties go too. Where the path does not fit, the very same object comes back.
 */
export function withValueAt(root: JsonObject, steps: readonly Step[], value: Json | undefined): JsonObject {
  return (changed(root, steps, value) ?? {}) as JsonObject;
}

function changed(node: Json | undefined, [step, ...rest]: readonly Step[], value: Json | undefined): Json | undefined {
  if (!step) return value;
  if (!('field' in step)) {
    if (!Array.isArray(node)) return node;
    const items = node.map((item, index) =>
      picks(step, item, index) ? (changed(item, rest, value) ?? (rest.length > 0 ? {} : undefined)) : item,
    );
    return items.every((item, index) => item === node[index]) ? node : items.filter((item) => item !== undefined);
  }
  if (node !== undefined && !isRecord(node)) return node;
  const before = valueAt(node, step.field);
  const after = changed(before, rest, value);
  if (after === before) return node;
  if (after !== undefined) return { ...node, [step.field]: after };
  const others = Object.entries(node!).filter(([field]) => field !== step.field);
  return others.length > 0 ? Object.fromEntries(others) : undefined;
}

function picks(step: Exclude<Step, { field: string }>, item: Json, index: number): boolean {
  return 'index' in step ? step.index === index : 'every' in step || textAt(item, step.key) === step.value;
}

/** The first value that a path leads to. */
export function firstAt(root: Json | undefined, steps: readonly Step[]): Json | undefined {
  return steps.reduce(
    (node, step) =>
      'field' in step ? valueAt(node, step.field) : listAt(node).find((item, index) => picks(step, item, index)),
    root,
  );
}

/** The part of a manager's `fieldsV1` at a path. List items are found there by key alone. */
export function ownedAt(fields: JsonObject | undefined, steps: readonly Step[]): JsonObject | undefined {
  return steps.reduce((node, step) => {
    const name = 'field' in step ? `f:${step.field}` : Object.keys(node ?? {}).find((entry) => isKeyOf(step, entry));
    const child = name === undefined ? undefined : valueAt(node, name);
    return isRecord(child) ? child : undefined;
  }, fields);
}

function isKeyOf(step: Step, entry: string): boolean {
  return 'key' in step && entry.startsWith('k:') && textAt(JSON.parse(entry.slice(2)) as Json, step.key) === step.value;
}
