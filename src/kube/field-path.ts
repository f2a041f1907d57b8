// Paths into an object: plain ones, Eno's `self.spec.x`, and the JSON pointers and jq paths of Argo CD.
import { isRecord, listAt, textAt, valueAt, type Json, type JsonObject, type Path } from '../model/json.ts';

/** A path as users write it: `spec.template.cliques[0].name`. */
export function fieldName(path: Path): string {
  return path.map((step, index) => (typeof step === 'number' ? `[${step}]` : index > 0 ? `.${step}` : step)).join('');
}

export function isWithin(path: Path, prefix: Path): boolean {
  return prefix.every((step, index) => path[index] === step);
}

/** Returns a copy without the field at a path. Values off the path are shared. */
export function withoutField<T extends Json | undefined>(value: T, [step, ...rest]: Path): T {
  if (Array.isArray(value)) return value.map((item, index) => (index === step ? withoutField(item, rest) : item)) as T;
  if (!isRecord(value) || step === undefined || !(step in value)) return value;
  const { [step]: inner, ...others }: JsonObject = value;
  return (rest.length === 0 ? others : { ...others, [step]: withoutField(inner, rest) }) as T;
}

/** Returns a copy with a value at a path. It creates missing maps, and replaces a scalar that is in the way. */
export function withField(parent: Json | undefined, [step, ...rest]: Path, value: Json): Json {
  if (step === undefined) return value;
  if (Array.isArray(parent)) return parent.map((item, index) => (index === step ? withField(item, rest, value) : item));
  const fields = isRecord(parent) ? parent : {};
  return { ...fields, [step]: withField(fields[step], rest, value) };
}

/** These fields identify a list item. A mount or a port may also have a name, so its own key comes first. */
const ITEM_KEYS = ['mountPath', 'containerPort', 'port', 'name'];

/** Finds the same item in another version of a list: by its key, or else by its position. */
export function counterpartOf(item: Json, place: number, others: readonly Json[]): Json | undefined {
  const key = ITEM_KEYS.find((field) => ['string', 'number'].includes(typeof valueAt(item, field)));
  if (key === undefined) return others[place];
  const isSame = (other: Json | undefined): boolean => valueAt(other, key) === valueAt(item, key);
  return isSame(others[place]) ? others[place] : others.find(isSame);
}

const LONGEST_PATH = 1000;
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

/**
 * One step of a path that may match many values: a key or a position, every child, or a filter on the current value.
 */
export type FieldSelector = string | { readonly every: true } | { readonly test: (value: Json | undefined) => boolean };

const JQ_STRING = String.raw`"(?:[^"\\]|\\["\\/])*"`;
const JQ_FIELDS = String.raw`(?:\.[A-Za-z_]\w*)+`;
const JQ_COMPARISON = String.raw`(${JQ_FIELDS}|\.)\s*([=!]=)\s*(${JQ_STRING}|-?(?:0|[1-9]\d*)|true|false)`;
const JQ_JOINED = new RegExp(String.raw`(and|or)?\s*${JQ_COMPARISON}`, 'g');
const JQ_STEP = new RegExp(
  String.raw`\s*(?:\.([A-Za-z_]\w*)|\.(${JQ_STRING})|\.?\[\s*(${JQ_STRING}|\d+|)\s*\]|select\(\s*(${JQ_COMPARISON}(?:\s+(?:and|or)\s+${JQ_COMPARISON})*)\s*\)|\||\.(?=\s*\|))\??`,
  'y',
);

export function parsePointer(pointer: string): FieldSelector[] | undefined {
  if (!pointer.startsWith('/') || pointer.length > LONGEST_PATH) return undefined;
  return pointer
    .slice(1)
    .split('/')
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** Parses the subset of jq that paths use: fields, `[]`, `[N]`, pipes, and `select` with `==`, `!=`, `and`, `or`. */
export function parseJqPath(expression: string): FieldSelector[] | undefined {
  const text = expression.trim();
  if (text.length > LONGEST_PATH) return undefined;
  const steps: FieldSelector[] = [];
  for (let at = 0; at < text.length; at = JQ_STEP.lastIndex) {
    JQ_STEP.lastIndex = at;
    const match = JQ_STEP.exec(text);
    if (!match) return undefined;
    const [, name, quoted, bracketed, condition] = match;
    if (name) steps.push(name);
    else if (quoted || bracketed) steps.push(jqValueOf(quoted ?? bracketed!));
    else if (bracketed === '') steps.push({ every: true });
    else if (condition) steps.push({ test: testOf(condition) });
  }
  return steps.length > 0 ? steps : undefined;
}

function testOf(condition: string): (value: Json | undefined) => boolean {
  const alternatives: ((value: Json | undefined) => boolean)[][] = [];
  for (const [, joint, path, operator, literal] of condition.matchAll(JQ_JOINED)) {
    if (joint !== 'and') alternatives.push([]);
    const fields = path!.split('.').filter(Boolean);
    const wanted = literal!.startsWith('"') ? jqValueOf(literal!) : (JSON.parse(literal!) as Json);
    alternatives.at(-1)!.push((value) => (valueAt(value, ...fields) === wanted) === (operator === '=='));
  }
  return (value) => alternatives.some((tests) => tests.every((test) => test(value)));
}

function jqValueOf(text: string): string {
  return text.startsWith('"') ? text.slice(1, -1).replace(/\\(.)/g, '$1') : text;
}
