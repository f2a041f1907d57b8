// A chart is a function here, with seeded randomness, so that thousands of renders are quick.
import { createHash } from 'node:crypto';
import { hashSync } from 'bcryptjs';
import { generate } from 'selfsigned';
import { describe, expect, test } from 'vitest';
import { keepGeneratedValues } from '../../src/app/request/generated-values.ts';
import { EmbeddedCluster } from '../../src/cluster/embedded/embedded-cluster.ts';
import { ApiError } from '../../src/cluster/port.ts';
import { Requests } from '../../src/engine/clients/requests.ts';
import { systemClock } from '../../src/model/clock.ts';
import { renewalsOf } from '../../src/revision/generated/certificates.ts';
import { PasswordHasher } from '../../src/revision/generated/password-hashes.ts';
import { objectsOf } from '../manifests.ts';

const ALNUM = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789';
const ASCII = String.fromCharCode(...Array.from({ length: 95 }, (_, index) => 32 + index));
const HEX = '0123456789abcdef';
const base64 = (text: string) => Buffer.from(text).toString('base64');
const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');

/** Within a render, one name gives one text. */
type Random = (name: string, length?: number, alphabet?: string) => string;
type Chart = (random: Random) => object[];

function randomOf(seed: string): Random {
  return (name, length = 16, alphabet = ALNUM) => {
    const bytes = createHash('shake256', { outputLength: length }).update(`${seed} ${name}`).digest();
    return [...bytes].map((byte) => alphabet[byte % alphabet.length]).join('');
  };
}

const secret = (stringData: object, name = 'app') => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name },
  stringData,
});
const configMap = (data: object, name = 'settings', annotations = {}) => {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, annotations }, data };
};
const pod = (env: object, annotations = {}) => ({
  ...{ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'web', annotations } },
  spec: { containers: [{ name: 'web', env: Object.entries(env).map(([name, value]) => ({ name, value })) }] },
});

/** Installs `before`, and gives what an upgrade to `after` applies. `old` and `fresh` are the two renders' randomness. */
async function upgrade(
  before: Chart,
  after: Chart,
  { seed = 0, rotate = [], cluster = new EmbeddedCluster(systemClock), deleted = [] } = {},
) {
  const render = (chart: Chart, turn: unknown) =>
    objectsOf(
      chart(randomOf(`${seed} ${turn}`))
        .map((each) => JSON.stringify(each))
        .join('\n---\n'),
    );
  const installed = render(before, 'old');
  for (const each of installed.filter(({ name }) => !deleted.includes(name))) {
    await cluster.create({ type: await cluster.resolve(each), namespace: 'default', name: each.name }, each.body);
  }
  let renders = 0;
  const again = async () => {
    return {
      desired: {
        entries: render(after, renders++).map((object) => ({ object })),
        rules: [],
        order: 'declared' as const,
      },
    };
  };
  const requests = new Requests({ cluster, clock: systemClock, rules: [] });
  const options = { requests, rotate, hasher: new PasswordHasher(), recorded: async () => installed };
  const settled = await keepGeneratedValues(
    await again(),
    { again, revealingPasswords: again, after: again, before: again },
    options,
  );
  return {
    bodies: settled.desired.entries.map(({ object }) => object.body as any),
    named: settled.generated.map(({ object, path }) => `${object.name} ${path.join('.')}`),
    ...{ warnings: settled.warnings, old: randomOf(`${seed} old`), fresh: randomOf(`${seed} 0`) },
  };
}

type Text = (random: Random) => string;
const user = (r: Random, name: string) => ({ password: r(name), user: name });
const uuid = (r: Random) => [8, 4, 4, 4, 12].map((length, index) => r(`uuid ${index}`, length, HEX)).join('-');

test('a Secret that was deleted gets its recorded values back, unless it is rotated', async () => {
  const chart = (r: Random) => [secret({ password: r('a') }), pod({}, { 'checksum/secret': sha256(r('a')) })];
  const restored = await upgrade(chart, chart, { deleted: ['app'] });
  expect(restored.bodies).toEqual(chart(restored.old));
  expect(restored.warnings).toEqual([expect.stringContaining('Secret default/app is missing')]);
  const rotated = await upgrade(chart, chart, { deleted: ['app'], rotate: ['app'] });
  expect([rotated.bodies[0], rotated.warnings]).toEqual([chart(rotated.fresh)[0], []]);
});

describe('only the random part is kept', () => {
  test.for<[string, Text, Text]>([
    ['a file', (r) => `host = old\nkey = ${r('a')}\n`, (r) => `host = db-new\nkey = ${r('a')}\n`],
    ['a URL', (r) => `pg://app:${r('a')}@a/x`, (r) => `postgres://other:${r('a')}@bb/x`],
    ['a lost suffix', (r) => `url=${r('a')}?ssl=off`, (r) => `url=${r('a')}`],
    ['a glued prefix', (r) => `v1${r('a')}`, (r) => `v2${r('a')}`],
    ['a host between two', (r) => `${r('a')}@db1/${r('b')}`, (r) => `${r('a')}@db2/${r('b')}`],
    ['digits', (r) => `pin=${r('a', 6, '0123456789')} x`, (r) => `# new\npin=${r('a', 6, '0123456789')} y`],
    ['hexadecimal', (r) => `a: 1\nkey: ${r('a', 32, HEX)}`, (r) => `key: ${r('a', 32, HEX)}\nb: 2`],
    ['a UUID', (r) => `id=${uuid(r)};old`, (r) => `new;id=${uuid(r)}`],
    ['base64', (r) => `k: ${r('a', 43, `${ALNUM}+/`)}=\nh: a`, (r) => `k: ${r('a', 43, `${ALNUM}+/`)}=\nh: bb`],
    ['punctuation', (r) => `k=${r('a', 20, ASCII)}\nh=a`, (r) => `h=bb\nk=${r('a', 20, ASCII)}`],
    [
      'punctuation that JSON escapes',
      (r) => JSON.stringify({ first: r('a', 20, ASCII), host: 'old', second: r('b', 20, ASCII) }),
      (r) => JSON.stringify({ first: r('a', 20, ASCII), host: 'newer', second: r('b', 20, ASCII) }),
    ],
    [
      'lines that come, go and move',
      (r) => `gone = ${r('gone')}\nsession = ${r('a')}\nx = 1\ncookie = ${r('b')}\n`,
      (r) => `# new\ncookie = ${r('b')}\n\ny = 2\nsession = ${r('a')}\n`,
    ],
    [
      'sections with one key',
      (r) => ['a', 'gone', 'b'].map((name) => `[${name}]\nkey=${r(name)}\n`).join(''),
      (r) => ['b', 'a'].map((name) => `[${name}]\nkey=${r(name)}\n`).join(''),
    ],
    [
      'items whose name comes last',
      (r) => JSON.stringify(['ann', 'gone', 'bob'].map((name) => user(r, name))),
      (r) => JSON.stringify(['ann', 'bob'].map((name) => user(r, name))),
    ],
    [
      'a login in base64',
      (r) => JSON.stringify({ 'a.example': { auth: base64(`ann:${r('a')}`) } }),
      (r) => JSON.stringify({ 'b.example': { auth: base64(`robert:${r('a')}`) } }),
    ],
  ])('%s', async ([, before, after]) => {
    for (let seed = 0; seed < Number(process.env.SEEDS ?? 40); seed++) {
      const chartOf = (text: Text) => (r: Random) => [secret({ text: text(r) })];
      const { bodies, named, old, warnings } = await upgrade(chartOf(before), chartOf(after), { seed });
      expect([seed, bodies[0].stringData.text, named, warnings]).toEqual([
        seed,
        after(old),
        ['app stringData.text'],
        [],
      ]);
    }
  });

  test('a new part is generated, takes the value of no other, and is warned of', async () => {
    const { bodies, old, fresh, warnings } = await upgrade(
      (r) => [secret({ text: `old_key = ${r('a')}\nname = abcdefghijklmnop` })],
      (r) => [secret({ text: `new_key = ${r('b')}\nold_key = ${r('a')}\nname = abcdefghijklmnop` })],
    );
    expect(bodies[0].stringData.text).toBe(`new_key = ${fresh('b')}\nold_key = ${old('a')}\nname = abcdefghijklmnop`);
    expect(warnings).toEqual([expect.stringMatching(/stringData.text of Secret \S+ gets a newly generated part/)]);
  });

  test('a live value of another length stays', async () => {
    const chart = (length: number) => (r: Random) => [
      secret({ whole: r('a', length), url: `a:${r('b', length)}@db${length}` }),
    ];
    const { bodies, old } = await upgrade(chart(10), chart(32));
    expect(bodies[0].stringData).toEqual({ whole: old('a', 10), url: `a:${old('b', 10)}@db32` });
  });

  test('in a ConfigMap and in env, but not in an annotation, a name or the time', async () => {
    let second = 10;
    const chart = (host: string) => (r: Random) => {
      const name = `run-${r('name', 6, HEX)}`;
      const times = { at: `2027-01-01T10:00:${second++}Z`, epoch: `17987616${second}` };
      return [
        configMap({ url: `${host}?key=${r('a')}`, name, ...times }),
        pod({ KEY: r('b') }, { rollme: r('c', 5) }),
        secret({}, name),
      ];
    };
    const { bodies, named, old, fresh } = await upgrade(chart('old'), chart('new'));
    expect(bodies.slice(0, 2)).toEqual([
      configMap({
        url: `new?key=${old('a')}`,
        name: `run-${fresh('name', 6, HEX)}`,
        at: '2027-01-01T10:00:11Z',
        epoch: '1798761612',
      }),
      pod({ KEY: old('b') }, { rollme: fresh('c', 5) }),
    ]);
    expect(named).toEqual(['settings data.url', 'web spec.containers.0.env.0.value']);
  });

  test('what is new and made from a kept value is made from the live one', async () => {
    const derived = (r: Random) => ({ url: `db://a:${r('a')}@b`, encoded: base64(r('a')), digest: sha256(r('a')) });
    const { bodies, old } = await upgrade(
      (r) => [secret({ password: r('a') })],
      (r) => [secret({ password: r('a') }), secret(derived(r), 'client')],
    );
    expect(bodies[1].stringData).toEqual(derived(old));
  });

  test('a text with too many parts to match is kept whole, with a warning', async () => {
    const text = (r: Random, head: string) =>
      head + Array.from({ length: 1500 }, (_, index) => `key = ${r(`${index}`)}\n`).join('');
    const { bodies, old, warnings } = await upgrade(
      (r) => [secret({ text: text(r, 'a\n') })],
      (r) => [secret({ text: text(r, 'b\n') })],
    );
    expect([bodies[0].stringData.text, warnings]).toEqual([
      text(old, 'a\n'),
      [expect.stringContaining('any change to it left out')],
    ]);
  });

  test('a Secret that cannot be read is not given a new value', async () => {
    const cluster = new EmbeddedCluster(systemClock);
    cluster.get = () => Promise.reject(new ApiError(403, 'Forbidden', 'no'));
    const chart = (r: Random) => [secret({ password: r('a') })];
    await expect(upgrade(chart, chart, { cluster })).rejects.toThrow(
      'cannot be read, so its generated values cannot be kept',
    );
  });
});

describe('a checksum', () => {
  const chart =
    (data: object, unrelated = 'a') =>
    (r: Random) => [
      secret({ password: r('a'), ...data }),
      configMap({ unrelated }),
      pod({}, { checksum: sha256(r('its own')) }),
    ];
  test.for<[string, Chart, string[], 'old' | 'fresh']>([
    ['stays while its settings do', chart({ host: 'a' }, 'b'), [], 'old'],
    ['moves with a value', chart({ host: 'b' }), [], 'fresh'],
    ['moves when a key goes', chart({}), [], 'fresh'],
    ['moves with a rotation', chart({ host: 'a' }), ['app'], 'fresh'],
  ])('%s', async ([, after, rotate, expected]) => {
    const { bodies, old } = await upgrade(chart({ host: 'a' }), after, { rotate });
    expect(bodies[2].metadata.annotations.checksum === sha256(old('its own'))).toBe(expected === 'old');
    expect(bodies[0].stringData.password === old('a')).toBe(rotate.length === 0);
  });

  test('a Secret that is not generated cannot be rotated', async () => {
    await expect(upgrade(chart({}), chart({}), { rotate: ['other'] })).rejects.toThrow(
      'no Secret other has a value that differs',
    );
  });
});

describe('a hash', () => {
  const hash = (r: Random, password: string) => hashSync(password, `$2a$04$${r('salt', 21)}e`);

  test('of a kept password stays, and one that is added is of the kept password', async () => {
    const first = (r: Random) => secret({ password: r('a'), hash: hash(r, r('a')) });
    const { bodies, old, fresh } = await upgrade(
      (r) => [first(r)],
      (r) => [
        first(r),
        secret({ users: `bob:${hash((name, length) => r(`other ${name}`, length), r('a'))}` }, 'proxy'),
      ],
    );
    expect(bodies[0]).toEqual(first(old));
    expect(bodies[1].stringData.users).toBe(`bob:${hash((name, length) => fresh(`other ${name}`, length), old('a'))}`);
  });

  test('whose password is nowhere to be found stays, with a warning', async () => {
    const chart = (r: Random) => [secret({ hash: hash(r, r('unsaid')) })];
    const { bodies, old, warnings } = await upgrade(chart, chart);
    expect([bodies, warnings]).toEqual([chart(old), [expect.stringContaining('not known which password')]]);
  });
});

test.for([
  [365, 31, undefined],
  [365, 29, 'expiring'],
  [9, 4, undefined],
  [9, 2, 'expiring'],
] as const)('a certificate for %i days with %i left: %s', async ([days, left, reason]) => {
  const [notBeforeDate, notAfterDate] = [new Date(0), new Date(days * 86_400_000)];
  const made = () => generate([{ name: 'commonName', value: 'a' }], { keyType: 'ec', notBeforeDate, notAfterDate });
  const [fresh, live] = [await made(), await made()];
  const pems = (['cert', 'private'] as const).map((part) => ({
    fresh: fresh[part],
    live: live[part],
    isRotated: false,
  }));
  const renewals = renewalsOf(pems, [], (days - left) * 86_400_000);
  expect(pems.map((pem) => renewals.get(pem))).toEqual([reason, reason]);
});
