import { randomBytes } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { releaseIn } from '../../src/app/get.ts';
import { MASKED_VALUE } from '../../src/kube/secrets/mask.ts';
import { givenValues } from '../../src/load/render/helm/given-values.ts';
import { Sandbox } from '../../src/load/render/sandbox.ts';
import { RevisionMasker } from '../../src/report/masked-revision.ts';
import { droppedValueWarnings } from '../../src/revision/chart-releases.ts';
import { withSecretTexts } from '../../src/revision/secret-texts.ts';
import { configMap } from '../engine/objects.ts';
import { desiredOf, ID, Rig } from '../engine/rig.ts';

const release = (tree: any, more = {}) => ({
  ...{ name: 'app', namespace: 'default', chart: { name: 'shop', version: '1.0.0' } },
  values: { tree, integers: [], secrets: [] },
  ...more,
});
const secret = (stringData: any) => ({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData });

describe('a value that the last revision had', () => {
  test.for<[string, any, any, string?]>([
    ['is named by its whole path', { a: { b: 1, 'c.d': 2 }, e: 3 }, { e: 4 }, 'a.b and a.c\\.d'],
    ['is named if it is null, which removed a default', { a: null }, {}, 'a'],
    ['is named if its list is shorter', { a: [1, 2, 3] }, { a: [3] }, 'a[1] and a[2]'],
    ['is not named if something replaces its map', { a: { b: 1 } }, { a: null }],
    ['is not named if it is an empty map', { a: {} }, {}],
  ])('%s', ([, before, after, named]) => {
    const warnings = droppedValueWarnings([release(before)], [release(after)]);
    expect(warnings.map((warning) => warning.split(': ')[1])).toEqual(named ? [`${named}.`] : []);
  });

  test('is looked for in the same release', () => {
    const [one, two] = [release({ a: 1 }, { owner: 'one' }), release({ b: 1 }, { owner: 'two' })];
    expect(droppedValueWarnings([one, two], [two, one])).toEqual([]);
  });
});

describe('the values that Helm gets', () => {
  function given(flags: string[], reused?: any, files = {}) {
    const sandbox = new Sandbox(undefined!);
    for (const [name, text] of Object.entries<string>(files)) sandbox.write(name, text);
    return givenValues(flags, { reused } as any, sandbox);
  }

  test('have a reused integer set again, unless a file replaces it', () => {
    const values = { tree: { kept: 1, replaced: 2 }, integers: [['kept'], ['replaced']], secrets: [] };
    expect(given(['--values=new'], { values }, { new: 'replaced: 2' })).toEqual({
      flags: ['--values=values-0.yaml', '--set=kept=1', '--values=new'],
      values: { ...values, integers: [['kept']] },
    });
  });

  test("note those that a Secret's template uses, since it may hash them", () => {
    const files = { 'chart/templates/s.yaml': 'kind: Secret\nstringData: {x: {{ htpasswd "a" .Values.gate.word }} }' };
    expect(given(['--set=gate.word=open,size=2'], undefined, files).values!.secrets).toEqual([['gate', 'word']]);
  });

  test('never hold a mask', () => {
    expect(() => given([`--set=db.password=${MASKED_VALUE}`])).toThrow('a mask is given as db.password');
  });
});

describe('get', () => {
  const revisionOf = (desired: any) => ({ number: 1, ...desired });

  test('masks each value that reaches a Secret or is named like a credential, and no other', () => {
    const revision = revisionOf(desiredOf([secret({ pin: '12', conf: 'word = sesame', token: 'Zk39dkq0Aw' })]));
    const hidden = { pin: 12, word: 'sesame', url: 'db://u:Zk39dkq0Aw@db', encoded: btoa('Zk39dkq0Aw'), apiKey: 'k' };
    const plain = { replicas: 2, on: true, password: '', existingSecret: 'login', tolerations: [{ key: 'gpu' }] };
    const env = [{ name: 'DB_PASSWORD', value: 'plain' }];
    expect(new RevisionMasker(ID, revision).values(release({ ...hidden, ...plain, env }).values).shown).toEqual({
      ...Object.fromEntries(Object.keys(hidden).map((key) => [key, MASKED_VALUE])),
      ...plain,
      env: [{ name: 'DB_PASSWORD', value: MASKED_VALUE }],
    });
  });

  test('needs no more of a Secret that was looked up than the revision holds', () => {
    const desired = desiredOf([{ ...configMap('c'), data: { line: 'use Zk39dkq0Aw here' } }]);
    const read = secret({ url: 'db://u:Zk39dkq0Aw@db', other: 'never-used-1' });
    expect(withSecretTexts(desired, [read]).secretTexts).toEqual(['Zk39dkq0Aw']);
  });

  test('asks which release is meant', () => {
    const releases = ['a', 'b'].map((namespace) => release({}, { namespace, owner: namespace }));
    expect(() => releaseIn(ID, revisionOf({ releases }), 'app')).toThrow('Give --release a/app or b/app.');
    expect(releaseIn(ID, revisionOf({ releases }), 'b/app')).toBe(releases[1]);
  });
});

test('other values with the same objects are stored in the same revision, and leave no Secret behind', async () => {
  const rig = new Rig();
  const apply = (tree: any, more = {}) =>
    rig.apply({ ...desiredOf([configMap('c')]), releases: [release(tree, more)] });
  await apply({ large: randomBytes(60_000).toString('hex') });
  const { head } = (await rig.ledger())!;
  expect(rig.names('Secret')).toHaveLength(2);

  rig.log();
  await apply({ small: 1 });
  const ledger = (await rig.ledger())!;
  expect([rig.log('applied'), rig.names('Secret')]).toEqual([[], ['tideway.head.app']]);
  expect(ledger.revision.releases).toEqual([release({ small: 1 })]);
  expect(ledger.head).toMatchObject({
    installed: true,
    revisions: [{ number: 1, created: head.revisions[0].created }],
  });

  await apply({ small: 1 }, { notes: 'another time' });
  expect((await rig.ledger())!.version).toBe(ledger.version);
});
