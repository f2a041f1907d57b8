import { expect, it } from 'vitest';
import { placeLive } from '../../src/kube/placement.ts';
import { exactly, ruleName, type Learned } from '../../src/learn/learned-rules.ts';
import { parseConfig } from '../../src/load/config/config.ts';
import { LoadMessages } from '../../src/load/result/result.ts';
import { selects } from '../../src/needs/rules/selector.ts';
import { learnedRulesText } from '../../src/report/learned-rules.ts';

function loaded(learned: Learned) {
  const [text, messages] = [learnedRulesText(learned), new LoadMessages()];
  const { rules } = parseConfig(text, 'learned.yaml', messages);
  expect(messages.problems).toEqual([]);
  return { text, rules };
}

const role = (name: string) =>
  placeLive(
    {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'ClusterRole',
      metadata: { name, uid: '', resourceVersion: '' },
    },
    { file: '', line: 0 },
  );

it.each([
  ...['on', 'no', 'null', '1e3', '0x1f', '012', '1:20', '2026-01-01', '@a', '-', 'a:', '*', 'a?', `a' || true || '`],
  ...['a\\', 'a\nrules: []', '\u001b[2J', '##[error]', 'a\u2028b: [', '\u202Eü😀', '{a}, #b', '\uFFFF'],
])('keeps the name %j as text', (name) => {
  const rule = { name: ruleName('role', name), match: exactly(role(name)), finalizer: 'a/b', because: `Seen: ${name}` };
  const { text, rules } = loaded({ rules: [rule], notes: [{ heading: 'Not seen', items: [name] }] });
  expect(rules).toHaveLength(1);
  expect(rules[0]!.learned).toBe(true);
  expect([name, 'ab'].map((one) => selects(rules[0]!.match, role(one)))).toEqual([true, false]);
  expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202E]|##\[/u);
});

it('gives the same text and distinct names in any order', () => {
  const rules = ['B', 'A', 'C'].map((kind) => ({
    name: kind === 'C' ? 'x-2' : 'x',
    match: { kind },
    finalizer: 'a/b',
  }));
  const { text, rules: read } = loaded({ rules, notes: [] });
  expect(new Set(read.map(({ name }) => name)).size).toBe(3);
  expect(learnedRulesText({ rules: rules.toReversed(), notes: [] })).toBe(text);
});

it('prints a file that loads when nothing was learned', () => {
  expect(loaded({ rules: [], notes: [{ heading: 'Not seen', items: [] }] }).text).toBe('rules: []\n');
});
