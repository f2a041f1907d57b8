import { describe, expect, test } from 'vitest';
import { generatedValuesKeeper } from '../../src/engine/generated-values.ts';
import { maskerOf } from '../../src/engine/masker.ts';
import { Requests } from '../../src/engine/requests.ts';
import { EmbeddedCluster } from '../../src/cluster/embedded/embedded-cluster.ts';
import { systemClock } from '../../src/model/clock.ts';
import { diffOf } from '../../src/report/diff.ts';
import { asYaml, configMap, object } from '../engine/objects.ts';
import { objectsOf } from '../manifests.ts';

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

describe('generated values', () => {
  /** What a chart renders from one seed. */
  const render = (seed: string, colour = 'blue') => {
    const marks = { checksum: seed.repeat(64), rollme: seed.repeat(5) };
    const trust = `-----BEGIN CERTIFICATE-----authority ${seed}`;
    return objectsOf(
      asYaml([
        object('v1', 'Secret', 'tls', {}, { data: { crt: base64(`-----BEGIN CERTIFICATE-----${seed}`) } }),
        configMap('trust', marks, { trust, colour }),
      ]),
    );
  };
  const keptFrom = async (colour: string, rotated: string[]) => {
    const cluster = new EmbeddedCluster(systemClock);
    for (const each of render('a')) {
      const type = (await cluster.resolve(each))!;
      await cluster.create({ type, namespace: 'default', name: each.name }, each.body);
    }
    const [first, second] = ['b', 'c'].map((seed) => {
      return { entries: render(seed, colour).map((object) => ({ object })), rules: [], order: 'declared' as const };
    });
    const keep = await generatedValuesKeeper(
      new Requests({ cluster, clock: systemClock, rules: [] }),
      [first, second],
      rotated,
    );
    const [secret, map] = keep.desired(first).entries.map(({ object }) => object.body as any);
    const { checksum, rollme } = map.metadata.annotations;
    const seeds = [Buffer.from(secret.data.crt, 'base64').toString(), map.data.trust, checksum, rollme];
    return seeds.map((text) => text.at(-1)).join('');
  };

  test('a certificate stays with its authority and its checksum, but a deliberate restart goes ahead', async () => {
    expect(await keptFrom('blue', [])).toBe('aaab');
  });

  test('a checksum moves when any setting does', async () => expect(await keptFrom('red', [])).toBe('aabb'));

  test('all are made anew together', async () => expect(await keptFrom('blue', ['tls'])).toBe('bbbb'));

  test('a Secret that is not generated cannot be rotated', async () => {
    await expect(keptFrom('blue', ['other'])).rejects.toThrow('no Secret other has a value that differs');
  });
});
