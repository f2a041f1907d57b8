import { dump } from 'js-yaml';
import type { Learned, LearnedNotes } from '../learn/learned-rules.ts';
import { compareText } from '../model/collections.ts';
import { RuleSchema, type RuleSpec } from '../needs/rules/rule.ts';
import { DEFAULT_WIDTH, wrapped } from './chain.ts';
import { plain } from './text-format.ts';

const KEYS = Object.keys(RuleSchema.entries) as (keyof RuleSpec)[];

/** Prints a rule file that `--rules` reads. The same rules give the same text, in whatever order they come. */
export function learnedRulesText({ rules, notes }: Learned): string {
  const sorted = rules.toSorted((a, b) => compareText(a.name, b.name) || compareText(ruleText(a), ruleText(b)));
  const entries = withUniqueNames(sorted).map(ruleText);
  const body = entries.length > 0 ? `rules:\n${entries.join('\n')}` : 'rules: []\n';
  return [body, ...notes.filter(({ items }) => items.length > 0).map(commentText)].join('\n');
}

function withUniqueNames(rules: readonly RuleSpec[]): RuleSpec[] {
  const taken = new Set<string>();
  return rules.map((rule) => {
    let name = rule.name;
    for (let number = 2; taken.has(name); number++) name = `${rule.name}-${number}`;
    taken.add(name);
    return { ...rule, name };
  });
}

function ruleText(rule: RuleSpec): string {
  const marked: RuleSpec = { ...rule, learned: true, because: rule.because && plain(rule.because) };
  // The round trip drops the keys that have no value.
  const fields: unknown = JSON.parse(JSON.stringify(Object.fromEntries(KEYS.map((key) => [key, marked[key]]))));
  return dump([fields], { flowLevel: 2, flowBracketPadding: true, lineWidth: -1 }).replace(/^(?=.)/gm, '  ');
}

function commentText({ heading, items }: LearnedNotes): string {
  // YAML 1.1 also ends a comment at these separators, and YAML allows the two noncharacters nowhere.
  const linesOf = (item: string): string[] =>
    wrapped(item.replace(/[\u2028\u2029\uFFFE\uFFFF]/g, ' '), DEFAULT_WIDTH - 6);
  const lines = items.flatMap((item) => linesOf(item).map((line, index) => `#   ${index === 0 ? '-' : ' '} ${line}\n`));
  return `# ${plain(heading)}:\n${lines.join('')}`;
}
