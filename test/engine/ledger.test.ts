import { createHash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { Requests } from '../../src/engine/clients/requests.ts';
import { readRevision } from '../../src/engine/ledger/read-ledger.ts';
import { sleep } from '../../src/model/clock.ts';
import { configMap, GATED, object } from './objects.ts';
import { desiredOf, ID, Rig } from './rig.ts';

/** Text that does not compress. */
const noise = (seed: number, length: number) =>
  createHash('shake256', { outputLength: length }).update(String(seed)).digest('base64');
const bulky = [1, 2, 3].map((seed) => configMap(`bulky-${seed}`, {}, { noise: noise(seed, 600_000) }));
const base64 = (text: string) => Buffer.from(text).toString('base64');

describe('a ledger', () => {
  test('is cut into Secrets below the size limit, and reads back whole', async () => {
    const rig = new Rig();
    await rig.apply(bulky);
    const secrets = [...rig.cluster.objects()].filter(({ kind }) => kind === 'Secret');
    expect(secrets.length).toBeGreaterThan(3);
    for (const { data } of secrets)
      expect(Buffer.from(Object.values(data!).join(''), 'base64').length).toBeLessThan(2 ** 20);
    expect((await rig.ledger())!.revision.entries.map((entry) => entry.object.body)).toEqual(bulky);
    await rig.delete();
    expect(rig.names('Secret')).toEqual([]);
  });

  test('has objects that are large written a few at a time, and small ones together', async () => {
    const mostAtOnce = async (length: number) => {
      const rig = new Rig();
      const apply = rig.cluster.apply.bind(rig.cluster);
      let [now, most] = [0, 0];
      rig.cluster.apply = async (...request) => {
        most = Math.max(most, ++now);
        await sleep(rig.clock, 10);
        return apply(...request).finally(() => now--);
      };
      await rig.apply([...'abcdefgh'].map((name) => configMap(name, {}, { text: 'x'.repeat(length) })));
      expect(rig.names('ConfigMap')).toHaveLength(8);
      return most;
    };
    expect([await mostAtOnce(200_000), await mostAtOnce(200)]).toEqual([4, 8]);
  });

  test('keeps integers that a double cannot hold', async () => {
    const rig = new Rig();
    const desired = desiredOf([object('v1', 'Service', 'big', {}, { spec: {} })]);
    desired.entries[0].object.body.spec = { count: 9007199254740993n };
    await rig.apply(desired);
    expect((await rig.ledger())!.revision.entries[0].object.body.spec).toEqual({ count: 9007199254740993n });
  });

  test('keeps the last ten revisions, and the last one that was ready', async () => {
    const rig = new Rig();
    await rig.apply([configMap('settings', {}, { good: 'yes' })]);
    for (let attempt = 0; attempt < 12; attempt++)
      await rig.apply([configMap('settings', GATED, { attempt: `${attempt}` })]);
    const ledger = (await rig.ledger())!;
    expect(ledger.head.revisions.map(({ number }) => number)).toEqual([1, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13]);
    expect(rig.names('Secret')).toHaveLength(11);
    const first = await readRevision(new Requests(rig.site), ID, ledger, 1);
    expect(first!.entries[0].object.body.data).toEqual({ good: 'yes' });
  });

  test.each<[string, RegExp, (rig: Rig, slice: string) => unknown]>([
    ['a missing slice', /is missing/, (rig, slice) => rig.cluster.delete(rig.address('Secret', slice))],
    ['a damaged slice', /is damaged/, (rig, slice) => rig.patch('Secret', slice, { data: { slice: base64('other') } })],
    ['a damaged head', /is damaged/, (rig) => rig.patch('Secret', 'tideway.head.app', { data: { head: base64('{') } })],
    [
      'damaged states',
      /is damaged/,
      (rig) => rig.patch('Secret', 'tideway.head.app', { data: { states: base64('x') } }),
    ],
    [
      'a newer format',
      /format 2.*Upgrade/,
      (rig) => rig.patch('Secret', 'tideway.head.app', { data: { head: base64('{"format":2}') } }),
    ],
  ])('with %s stops every run, and nothing is deleted', async (_, message, damage) => {
    const rig = new Rig();
    await rig.apply(bulky.slice(0, 1));
    await damage(
      rig,
      rig.names('Secret').find((name) => name.includes('-m0.'))!,
    );
    const before = [...rig.cluster.objects()];
    await expect(rig.apply([configMap('other')])).rejects.toThrow(message);
    await expect(rig.delete()).rejects.toThrow(message);
    expect([...rig.cluster.objects()]).toEqual(before);
  });
});
