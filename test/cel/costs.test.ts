import { expect, test } from 'vitest';
import { BudgetExhausted } from '../../src/cel/budget.ts';
import { compile, compileErrorOf } from '../../src/cel/expression.ts';
import { VirtualClock } from '../../src/cluster/embedded/virtual-clock.ts';
import { CelBudgets } from '../../src/controllers/context/cel-budgets.ts';

const numbers = (length: number) => Array.from({ length }, (_, index) => index);
const map = () => Object.fromEntries(numbers(5000).map((index) => [`k${index}`, index]));
const self = {
  kind: 'Widget',
  metadata: { name: 'w' },
  list: numbers(100),
  text: 'a'.repeat(50_000),
  a: map(),
  b: map(),
};
const evaluate = (source: string) => compile(source, ['self']).evaluate({ self });
const repeated = (test: string) => `self.list.all(i, self.list.all(j, ${test}))`;

// Counted by their nodes alone, these would all be far within the limit.
test.each([
  repeated("self.kind.matches('^[A-Za-z]{1,1000}$')"),
  repeated("!self.kind.matches('(x{30}y){30}' + string(j))"),
  repeated("!self.kind.matches('(?i)[\\\\x{100}-\\\\x{1E000}]' + string(j))"),
  "!self.text.matches('(a|b){200}\\\\d')",
  repeated('self.a == self.b'),
  repeated('size(self.a) > 0'),
  repeated('self.a.exists(key, true)'),
  repeated("timestamp(j).getHours('Europe/Paris') >= 0"),
  repeated('self.missing || self.absent || true'),
  "self.text.lastIndexOf(self.text.substring(25000) + 'b') < 0",
  "self.text.split('').join(self.text) != ''",
  "duration(self.text.replace('a', '1')) > duration('1s')",
])('%s is too much work', (source) => {
  expect(evaluate(source)).toEqual({ error: expect.stringContaining('too much work') });
});

test.each([
  "self.a.all(key, self.a[key] >= 0) && self.a == self.b && 'k1' in self.a",
  "self.text.matches('^[a-z]+$') && !self.text.contains('error')",
  "self.list.all(i, ('pod-' + string(i)).matches('^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$'))",
])('%s is not', (source) => {
  expect(evaluate(source)).toEqual({ value: true });
});

test('expressions that share a budget are stopped together, also when they are only compiled', () => {
  const budgets = new CelBudgets(new VirtualClock(), new Map());
  const source = 'self.list.all(i, self.list.slice(0, 30).all(j, j >= 0)) || true';
  const evaluateMany = (count: number) => budgets.ordinary().apply(() => numbers(count).map(() => evaluate(source)));
  expect(evaluateMany(1)).toEqual([{ value: true }]);
  expect(() => evaluateMany(50)).toThrow(/too much work.*stopped at Widget w/);
  const compileMany = () =>
    numbers(50).map((index) => compileErrorOf(`self.kind == '${'x'.repeat(1000)}${index}'`, ['self']));
  expect(() => budgets.ordinary().apply(compileMany)).toThrow(BudgetExhausted);
});
