import { expect, it } from 'vitest';
import { parseDuration, parseGoDuration } from '../../src/model/duration.ts';

it.each([
  ['1h30m', 5_400_000],
  ['.5h', 1_800_000],
  ['2.m', 120_000],
  ['1s500000us', 1500],
  ['+5m', 300_000],
  ['-5m', -300_000],
  ['0', 0],
])('reads %s as Go does', (text, milliseconds) => {
  expect(parseGoDuration(text)).toBe(milliseconds);
});

it.each(['', '5', '.s', '5 m', '1d', '5m-1s'])('refuses "%s"', (text) => {
  expect(parseGoDuration(text)).toBeUndefined();
});

it('takes no sign and no bare zero in a flag or a field', () => {
  expect(['-5m', '+5m', '0'].map(parseDuration)).toEqual([undefined, undefined, undefined]);
});
