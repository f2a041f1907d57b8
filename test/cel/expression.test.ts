import { expect, test } from 'vitest';
import { compile, compileErrorOf } from '../../src/cel/expression.ts';

const self = {
  metadata: { name: 'db-0', labels: { 'app.kubernetes.io/name': 'db' } },
  spec: { replicas: 3, ratio: 0.5, big: 9007199254740993n, size: '1Gi' },
  status: { conditions: [{ type: 'Ready', status: 'True' }], none: null },
};
const evaluate = (source: string, value: object = self) => compile(source, ['self']).evaluate({ self: value });

test.each([
  'self.spec.replicas / 2 == 1',
  'self.spec.ratio < 1',
  'self.spec.big - 1 == 9007199254740992',
  "self.status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')",
  "self.metadata.labels['app.kubernetes.io/name'] == 'db'",
  '!has(self.status.phase) && self.status.none == null',
  "self.status.?phase.orValue('none') == 'none'",
  "self.metadata.name.matches('^db-[0-9]+$') && matches(self.metadata.name, 'db')",
  "self.metadata.name.replace('-', '.') == 'db.0'",
  "compareResourceQuantities(self.spec.size, '1000Mi') == 1",
  "string(base64.decode(base64.encode(b'hi'))) == 'hi'",
  '[[1], [1, 2]].flatten().distinct().slice(0, 2) == [1, 2]',
])('%s', (source) => {
  expect(evaluate(source)).toEqual({ value: true });
});

test.each([
  'self.status.phase == "x"',
  '1 / (self.spec.replicas - 3) == 0',
  "self.metadata.name.matches('(')",
  'self.constructor.name == ""',
])('%s gives an error, and does not throw', (source) => {
  expect(evaluate(source)).toEqual({ error: expect.stringMatching(/^[^\n]+$/) });
});

test.each([
  ['self.', /bad CEL/],
  ['other.spec', /other/],
  ['nonesuch(self)', /nonesuch/],
  [`'${'x'.repeat(10_000)}'`, /longer than 10000/],
  ['self.all(a, self.all(b, self.all(c, self.all(d, true))))', /more than 3 loops/],
  [`${'('.repeat(4000)}1${')'.repeat(4000)}`, /bad CEL/],
])('is refused before it runs (%#)', (source, message) => {
  expect(compileErrorOf(source, ['self'])).toMatch(message);
});

test('a pattern that would backtrack for ever is matched at once', () => {
  expect(evaluate("self.text.matches('^(a+)+$')", { text: `${'a'.repeat(5000)}!` })).toEqual({ value: false });
});

test.each([
  ['three loops over a long list', 'self.list.all(a, self.list.all(b, self.list.all(c, a + b + c >= 0)))'],
  ['a text that squares itself', `self.text${".replace('a', self.text)".repeat(6)}.size() > 0`],
  ['a list that doubles', `[[1]]${'.map(x, x + x)'.repeat(40)}.size() > 0`],
  ['a text that doubles', `['a']${'.map(x, x + x)'.repeat(40)}.size() > 0`],
  ['lists that share their parts', `[1]${'.map(x, [x, x])'.repeat(60)} == [1]${'.map(x, [x, x])'.repeat(60)}`],
])('%s runs out of its budget', (_, source) => {
  const value = { list: Array.from({ length: 5000 }, (_, index) => index), text: 'a'.repeat(1000) };
  expect(evaluate(source, value)).toEqual({ error: expect.stringContaining('too much work') });
});

test('each evaluation has a budget of its own', () => {
  const value = { list: Array.from({ length: 200 }, (_, index) => index) };
  for (let round = 0; round < 30; round++) {
    expect(evaluate('self.list.all(a, self.list.exists(b, a == b))', value)).toEqual({ value: true });
  }
});
