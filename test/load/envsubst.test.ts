import { expect, test } from 'vitest';
import { substitute } from '../../src/load/sources/flux/envsubst.ts';
import { substituteIn } from '../../src/load/sources/flux/post-build.ts';

const strictly = (values: Record<string, string>) => ({
  values: new Map(Object.entries(values)),
  arePartial: false,
  isStrict: true,
});
const VARIABLES = strictly({ v: 'a/b.c', empty: '' });

test.each([
  ['$$HOME $${v} $$${v} $v $', '$HOME ${v} $a/b.c $v $'],
  ['${v:+x} ${empty:+x} ${unset:?x} ${unset=x}', 'a/b.c x x x'],
  ['${unset:=<${unset:-${v}}>}', '<a/b.c>'],
  ['${v//\\//-} ${v/b/} ${v/#a/}', 'a-b.c a/.c a/b.c'],
  ['${v#*} ${v%[a-c]} ${v: -1} ${v:x}', '/b.c a/b.c a/b.c a/b.c'],
])('%s gives what the envsubst of Flux gives', (text, result) => {
  expect(substitute(text, VARIABLES)).toBe(result);
});

test.each(['${unset}', '${unset^^}', '${v:=${unset}}', '${v-x}', '${a.b}', '${}', '${v', '${v/a}'])(
  '%s is an error for a cluster, and not for a check',
  (text) => {
    expect(() => substitute(text, VARIABLES)).toThrow(/is not set|cannot parse/);
    expect(() => substitute(text, { ...VARIABLES, isStrict: false })).not.toThrow();
  },
);

test.each([
  ['${v}', '3', 3],
  ['${v}', '"3"', '3'],
  ['${v}', '[a, b]', ['a', 'b']],
  ['${v}', '', null],
  ['a${v}', ' #b', 'a'],
  ['[${v}]', '1', '[1]'],
  ['a: ${v}', 'b: c', 'a: b: c'],
  ['a\n${v}\n', 'b: #c', 'a\nb: #c\n'],
  ['a\n${v}\n', '', 'a\n'],
])('%j with the value %j is read as YAML again', (text, v, result) => {
  expect(substituteIn({ field: text }, strictly({ v }), expect.unreachable)).toEqual({ field: result });
});

test('a value that breaks the YAML is an error that does not quote it', () => {
  const failures: unknown[] = [];
  substituteIn({ list: ['${v}'] }, strictly({ v: 'hunter2: x' }), (...failure) => failures.push(failure));
  expect(failures).toEqual([[['list', 0], "a variable's value makes the YAML invalid; put that value in quotes"]]);
});
