import { valueAt, type Json } from '../../model/json.ts';

const LONGEST = 1000;

/** One step of a path: a key or a position, every child, or a test of where the path has got to. */
export type Selector = string | { readonly every: true } | { readonly test: (value: Json | undefined) => boolean };

const QUOTED = String.raw`"(?:[^"\\]|\\["\\/])*"`;
const FIELDS = String.raw`(?:\.[A-Za-z_]\w*)+`;
const COMPARISON = String.raw`(${FIELDS}|\.)\s*([=!]=)\s*(${QUOTED}|-?(?:0|[1-9]\d*)|true|false)`;
const STEP = new RegExp(
  String.raw`\s*(?:\.([A-Za-z_]\w*)|\.(${QUOTED})|\.?\[\s*(${QUOTED}|\d+|)\s*\]|select\(\s*(${COMPARISON}(?:\s+(?:and|or)\s+${COMPARISON})*)\s*\)|\||\.(?=\s*\|))\??`,
  'y',
);

export function parsePointer(pointer: string): Selector[] | undefined {
  if (!pointer.startsWith('/') || pointer.length > LONGEST) return undefined;
  return pointer
    .slice(1)
    .split('/')
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** The part of jq that paths are written in: fields, `[]`, `[N]`, pipes, and `select` with `==`, `!=`, `and`, `or`. */
export function parseJqPath(expression: string): Selector[] | undefined {
  const text = expression.trim();
  if (text.length > LONGEST) return undefined;
  const steps: Selector[] = [];
  for (let at = 0; at < text.length; at = STEP.lastIndex) {
    STEP.lastIndex = at;
    const match = STEP.exec(text);
    if (!match) return undefined;
    const [, name, quoted, bracketed, condition] = match;
    if (name) steps.push(name);
    else if (quoted || bracketed) steps.push(unquoted(quoted ?? bracketed!));
    else if (bracketed === '') steps.push({ every: true });
    else if (condition) steps.push({ test: testOf(condition) });
  }
  return steps.length > 0 ? steps : undefined;
}

function testOf(condition: string): (value: Json | undefined) => boolean {
  const alternatives: ((value: Json | undefined) => boolean)[][] = [];
  for (const [, joint, path, operator, literal] of condition.matchAll(new RegExp(`(and|or)?\\s*${COMPARISON}`, 'g'))) {
    if (joint !== 'and') alternatives.push([]);
    const fields = path!.split('.').filter(Boolean);
    const wanted = literal!.startsWith('"') ? unquoted(literal!) : (JSON.parse(literal!) as Json);
    alternatives.at(-1)!.push((value) => (valueAt(value, ...fields) === wanted) === (operator === '=='));
  }
  return (value) => alternatives.some((tests) => tests.every((test) => test(value)));
}

function unquoted(text: string): string {
  return text.startsWith('"') ? text.slice(1, -1).replace(/\\(.)/g, '$1') : text;
}
