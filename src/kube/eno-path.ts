// The paths of Eno's overrides, such as `self.spec.containers[name="app"].image`.
import { isRecord, listAt, textAt, valueAt, type Json, type JsonObject } from '../model/json.ts';
import { LONGEST_PATH } from './field-path.ts';

const MOST_STEPS = 50;

/** One step into an object: `.field`, `[2]`, `[*]` or `[key="value"]`. */
export type FieldStep =
  | { readonly field: string }
  | { readonly index: number }
  | { readonly every: true }
  | { readonly key: string; readonly value: string };

const NAME = String.raw`[A-Za-z_]\w*`;
const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`;
const BRACKETS = String.raw`\[\s*(?:(\*)|(\d+)|(?:(${NAME})\s*=\s*)?(${QUOTED}))\s*\]`;
const STEP = new RegExp(String.raw`\s*(?:\.\s*(${NAME})|\.?${BRACKETS})`, 'y');

/** The steps of a path such as `self.spec.containers[name="app"].image`, or what is wrong with it. */
export function parseFieldPath(path: string): FieldStep[] | { fault: string } {
  const text = path.trim();
  if (text.length > LONGEST_PATH) return { fault: `it is longer than ${LONGEST_PATH} characters` };
  if (!/^self\b/.test(text)) return { fault: 'it must begin with self' };
  const steps: FieldStep[] = [];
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
 * Returns a copy with a value at a path, or without the field if the value is `undefined`. It creates missing maps and
 * removes those that become empty. If the path does not fit the object, it returns the same object.
 */
export function withValueAt(root: JsonObject, steps: readonly FieldStep[], value: Json | undefined): JsonObject {
  return (changed(root, steps, value) ?? {}) as JsonObject;
}

function changed(
  node: Json | undefined,
  [step, ...rest]: readonly FieldStep[],
  value: Json | undefined,
): Json | undefined {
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

function picks(step: Exclude<FieldStep, { field: string }>, item: Json, index: number): boolean {
  return 'index' in step ? step.index === index : 'every' in step || textAt(item, step.key) === step.value;
}

export function firstAt(root: Json | undefined, steps: readonly FieldStep[]): Json | undefined {
  return steps.reduce(
    (node, step) =>
      'field' in step ? valueAt(node, step.field) : listAt(node).find((item, index) => picks(step, item, index)),
    root,
  );
}
