import { basename } from 'node:path';
import { fileURLToPath } from 'node:url';
import { throwIfAny } from '../../model/problem.ts';
import type { Rule } from '../../needs/rules/rule.ts';
import { filesUnder } from '../files/files.ts';
import { LoadMessages } from '../result/result.ts';
import { readConfigs } from './config.ts';

/** The rule files as JSON. The bundler defines it. */
declare const COMPILED_RULES: string | undefined;

let shipped: readonly Rule[] | undefined;

export function shippedRules(): readonly Rule[] {
  return (shipped ??= typeof COMPILED_RULES === 'string' ? (JSON.parse(COMPILED_RULES) as Rule[]) : readShippedRules());
}

function readShippedRules(): Rule[] {
  const messages = new LoadMessages();
  const files = filesUnder(fileURLToPath(new URL('../../../rules', import.meta.url)), { messages });
  const { rules } = readConfigs(files, messages, (path) => `rules/${basename(path)}`);
  throwIfAny(messages.problems);
  return rules.map((rule) => ({ ...rule, source: 'shipped' }));
}
