import { describe, expect, test } from 'vitest';
import { maskerOf } from '../../src/kube/secrets/maskers.ts';
import { diffOf } from '../../src/report/diff.ts';

const base64 = (text: string) => Buffer.from(text).toString('base64');

describe('masking', () => {
  const stringData = { password: 'p@ss/word-1', user: 'root', name: 'shop', key: 'the first line\nthe second line\n' };
  const mask = maskerOf([{ stringData }], new Set(['shop']));

  test.for([
    ['login=xp@ss/word-1x', 'login=x***x'],
    [`${base64('p@ss/word-1')} p%40ss%2Fword-1`, '*** ***'],
    ['> the second line', '> ***'],
    ['root in the chroot of shop', '*** in the chroot of shop'],
  ])('%s', ([text, masked]) => expect(mask(text)).toBe(masked));

  test('shows that a hidden value changes, however short it is', () => {
    const lines = diffOf(
      { before: { data: { a: 'MQ==', b: 'Mg==' } }, after: { data: { a: 'MQ==', b: 'Mw==' } } },
      true,
      String,
    );
    expect(lines.slice(1)).toEqual([' data:', "   a: '***'", "-  b: '*** (before)'", "+  b: '*** (after)'"]);
  });
});
