import { describe, expect, test } from 'vitest';
import { compile } from '../../../src/cel/expression.ts';
import { overriddenBody } from '../../../src/cel/overrides.ts';
import { firstAt, parseFieldPath, withValueAt } from '../../../src/kube/eno-path.ts';
import { seeded } from '../../seeded.ts';
import { eno } from './objects.ts';

const spec = () => ({
  map: { only: 1 },
  empty: null,
  text: 'x',
  items: [
    { name: 'a', size: 1 },
    { name: 'b', size: 2 },
  ],
});
const after = (overrides, live?) =>
  overriddenBody({ annotations: eno({ overrides }), body: { spec: spec() } }, live, {}).spec;
const sizes = (a, b) => ({
  items: [
    { name: 'a', size: a },
    { name: 'b', size: b },
  ],
});

describe('an override', () => {
  const fieldsV1 = { 'f:spec': { 'f:items': { 'k:{"name":"a"}': { '.': {}, 'f:size': {} } } } };
  const live = {
    metadata: { managedFields: [{ manager: 'tideway', fieldsV1 }] },
    spec: { size: 7, none: null, memory: '1Gi' },
  };

  test.for<[string, object, object]>([
    ['sets a field', { path: 'self.spec.text', value: 'y' }, { text: 'y' }],
    ['makes missing maps', { path: `self.spec['a-b']["c.\\"d"]`, value: false }, { 'a-b': { 'c."d': false } }],
    ['picks an item by index', { path: 'self.spec.items[1].size', value: 0 }, sizes(1, 0)],
    ['picks every item', { path: 'self.spec.items[*].size', value: 9 }, sizes(9, 9)],
    ['picks an item by key', { path: 'self.spec.items[name="a"].size', value: 9 }, sizes(9, 2)],
    [
      'leaves out a null, and the map that this empties',
      { path: 'self.spec.map.only', value: null },
      { map: undefined },
    ],
    ['leaves out a field with no value', { path: 'self.spec.text' }, { text: undefined }],
    [
      'computes from the live object',
      { path: 'self.spec.text', valueExpression: '{"n": [self.spec.size + 1]}' },
      { text: { n: [8] } },
    ],
    [
      'compares quantities',
      { path: 'self.spec.text', value: 'y', condition: 'compareResourceQuantities(self.spec.memory, "1G") > 0' },
      { text: 'y' },
    ],
    [
      'knows a path that is ours',
      { path: 'self.spec.items[name="a"].size', value: 9, condition: 'pathManagedByEno' },
      sizes(9, 2),
    ],
    [
      'knows one that is not',
      { path: 'self.spec.items[name="b"].size', value: 9, condition: '!pathManagedByEno' },
      sizes(1, 9),
    ],
  ])('%s', ([, override, change]) => {
    expect(after([override], live)).toEqual({ ...spec(), ...change });
  });

  test.for<[string, object]>([
    ['a false condition', { condition: 'false' }],
    ['a condition that is no boolean', { condition: '"true"' }],
    ['a failing condition', { condition: 'self.spec.missing' }],
    ['an expression that gives null', { value: null, valueExpression: 'self.spec.none' }],
    ['a failing expression', { value: null, valueExpression: 'self.spec.missing' }],
    ['a null parent', { path: 'self.spec.empty.field' }],
    ['a bad index', { path: 'self.spec.items[2].size' }],
    ['a parent of another type', { path: 'self.spec.text.field' }],
    ['a missing list', { path: 'self.spec.missing[0].field' }],
  ])('is skipped for %s', ([, override]) => {
    expect(after([{ path: 'self.spec.text', value: 'y', ...override }], live)).toEqual(spec());
  });

  test('with no live object, sees an empty self and computes nothing; later entries win', () => {
    const overrides = [
      { path: 'self.spec.text', value: 'first' },
      { path: 'self.spec.text', value: 'second', condition: 'size(self) == 0' },
      { path: 'self.spec.text', valueExpression: '"third"' },
    ];
    expect(after(overrides)).toEqual({ ...spec(), text: 'second' });
  });
});

describe('the path parser', () => {
  const { between, pick, times } = seeded(647);
  const text = () => times(0, 5, () => pick([...`ab.-/[]*="' é\n`])).join('');
  const quoted = (value, quote = pick(['"', "'"])) => quote + value.replaceAll(quote, `\\${quote}`) + quote;
  const randomStep = (): [object, string] => {
    const [name, value, index] = [pick(['a', '_b1', 'self', '__proto__', 'constructor']), text(), between(0, 99)];
    return pick([
      [{ field: name }, `.${name}`],
      [{ field: value }, `[${quoted(value)}]`],
      [{ index }, `[ ${index} ]`],
      [{ every: true }, '[*]'],
      [{ key: name, value }, `[${name}=${quoted(value)}]`],
    ]);
  };

  test('reads back every path that is written, and a write changes no shared object', () => {
    for (let round = 0; round < 3000; round++) {
      const parts = times(1, 6, randomStep);
      const steps = parseFieldPath(`self${parts.map(([, written]) => written).join('')}`);
      expect(steps).toEqual(parts.map(([step]) => step));
      const root = Object.freeze({});
      const result = withValueAt(root, steps, 'x');
      if (steps.every((step) => 'field' in step)) expect(firstAt(result, steps)).toBe('x');
      else expect(result).toBe(root);
    }
    expect(Object.keys(Object.prototype)).toEqual([]);
  });

  test('gives steps or a fault for any text', () => {
    const pieces = ['self', '.', '[', ']', '"', "'", '\\', '*', '=', 'a', '0', ' ', '-', '.a', '["a"]', '\0', '😀'];
    const results = times(20_000, 20_000, () => parseFieldPath(`self${times(0, 6, () => pick(pieces)).join('')}`));
    const read = results.filter(Array.isArray);
    expect(read.length).toBeGreaterThan(200);
    expect(read.every((steps) => steps.length > 0 && withValueAt({ a: [{}] }, steps, 1))).toBe(true);
    expect(results.filter((result) => 'fault' in result).length).toBe(results.length - read.length);
  });

  test.for([
    '',
    'self',
    'spec.a',
    'selfish.a',
    'self.',
    'self.a-b',
    'self[a]',
    'self[-1]',
    'self["a]',
    'self[a=1]',
    `self${'.a'.repeat(51)}`,
  ])('refuses %j', (path) => expect(parseFieldPath(path)).toHaveProperty('fault'));
});

test.for([
  `'a-b-c'.replace('-', '+', 1) == 'a+b-c' && 'ab'.replace('', '.') == '.a.b.' && 'a-b'.replace('-', '') == 'ab'`,
  `'añb'.reverse() == 'bña' && 'añb'.charAt(1) == 'ñ'`,
  `'%s has %d, %.2f%% or %x %s'.format(['a', 3, 0.5, 255, [1, {'k': true}]]) == 'a has 3, 0.50% or ff [1, {k: true}]'`,
  `strings.quote('a"\\n') == '"a\\\\"\\\\n"'`,
  `[3, 1, 10].sort() == [1, 3, 10] && [1, 2].reverse() == [2, 1] && lists.range(3) == [0, 1, 2]`,
  `[[1, [2]], [3]].flatten(2) == [1, 2, 3] && [[1, [2]]].flatten().size() == 2 && [1, 2, 3].slice(1, 2) == [2]`,
  `[{'a': 1, 'b': 2}, {'b': 2, 'a': 1}, 1, '1'].distinct().size() == 3`,
  `(self.items.sortBy(i, (0 - i.size))).sortBy(i, 1)[0].name == 'b'`,
  `string(base64.decode(base64.encode(b'hi'))) == 'hi'`,
  `string(timestamp('2026-01-02T03:04:10Z')) == '2026-01-02T03:04:10Z' && int(timestamp(60)) == 60`,
  `string(duration('1m30s')) == '90s' && int(2u) == 2`,
  `compareResourceQuantities('1000m', '1') == 0 && compareResourceQuantities('1G', '1Gi') == -1`,
])('CEL: %s', (source) => {
  expect(compile(source, ['self']).evaluate({ self: spec() })).toEqual({ value: true });
});

test.for([
  `[1].slice(0, 2)`,
  `[1, 'a'].sort()`,
  `'%d'.format(['a'])`,
  `lists.range(100000000)`,
  `compareResourceQuantities('a', '1')`,
])('CEL: %s is an error', (source) => expect(compile(source, []).evaluate({})).toHaveProperty('error'));
