// The JSON pointers and jq paths of Argo CD's `ignoreDifferences`.
import { valueAt, type Json } from '../model/json.ts';
import { LONGEST_PATH } from './field-path.ts';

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
