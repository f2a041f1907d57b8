import { isRecord, recordAt, type Json } from '../model/json.ts';
import type { KubeObject } from '../model/object.ts';
import { CONVENTIONS, wordsOf } from './conventions.ts';
import { conditionsIn } from './status-parts.ts';

const PLAIN_VALUE = /^[\w./ -]{1,60}$/;

/** An entry for `rules:` in tideway.yaml that makes an unverified kind verified. Its expression is a guess to edit. */
export function suggestedRule({ group, kind }: KubeObject, live: Json | undefined): string {
  return [
    `- name: ${kind.toLowerCase()}-status`,
    `  match: { group: ${group}, kind: ${kind} }`,
    `  readyWhen: ${guessFrom(live)}`,
  ].join('\n');
}

function guessFrom(live: Json | undefined): string {
  const status = recordAt(live, 'status');
  const fields = Object.keys(status).filter((field) => /^[a-zA-Z]\w*$/.test(field) && !isRecord(status[field]));
  const state = fields.find((field) => CONVENTIONS.stateFields.test(wordsOf(field)));
  const value = state && status[state];
  if (typeof value === 'string' && PLAIN_VALUE.test(value)) return `self.status.${state} == '${value}'`;
  const condition = conditionsIn(status).find(({ type, isTrue }) => isTrue && PLAIN_VALUE.test(type));
  if (condition && Array.isArray(status.conditions))
    return `self.status.conditions.exists(c, c.type == '${condition.type}' && c.status == 'True')`;
  const other = fields.find((field) => !CONVENTIONS.generationFields.test(wordsOf(field)));
  return other ? `has(self.status.${other})` : "'true'";
}
