import { dump } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { maskerOf, notesMaskerOf, sentenceMaskerOf } from '../../src/kube/secrets/maskers.ts';
import { TextSearch } from '../../src/kube/secrets/text-search.ts';
import { secretValuesOf } from '../../src/kube/secrets/values.ts';
import { diffOf } from '../../src/report/diff.ts';
import { seeded } from '../seeded.ts';

const base64 = (text: string) => Buffer.from(text).toString('base64');
const holding = (value: string, key = 'value') => maskerOf([{ stringData: { [key]: value } }]);

test('the search finds what a plain one does, on patterns that overlap in every way', () => {
  for (let seed = 0; seed < 300; seed++) {
    const { times, pick } = seeded(seed);
    const word = (shortest: number, longest: number) => times(shortest, longest, () => pick(['a', 'b'])).join('');
    const patterns = new Set<string>(times(1, 12, () => word(1, 7)));
    const search = new TextSearch(patterns);
    for (const text of times(3, 3, () => word(0, 40))) {
      const expected = [...text].flatMap((_, last) => {
        const start = [...text].findIndex((_, first) => patterns.has(text.slice(first, last + 1)));
        return start < 0 ? [] : { start, end: last + 1 };
      });
      expect(search.find(text), `seed ${seed}`).toEqual(expected);
    }
  }
});

describe('a value is masked', () => {
  const value = `pä's "<w>&rd" (1)+\\x 😀`;
  const json = (text: string) => JSON.stringify(text).slice(1, -1);
  const bytes = (lead: string) => [...Buffer.from(value)].map((byte) => lead + byte.toString(16)).join('');

  test.for([
    ['in JSON', json(value)],
    ['in JSON within JSON within JSON', json(json(json(value)))],
    ["in Go's JSON", json(value).replace(/[<>&]/g, (each) => `\\u00${each.charCodeAt(0).toString(16)}`)],
    [
      'in ASCII JSON',
      json(value).replace(/[^ -~]/g, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, '0')}`),
    ],
    ["in Go's %+q", json(value).replace('ä', '\\u00e4').replace('😀', '\\U0001f600')],
    ['as escaped bytes', bytes('\\x')],
    ['in a URL', encodeURIComponent(value)],
    ['in a URL within a URL', encodeURIComponent(encodeURIComponent(value))],
    ['in a query string', new URLSearchParams({ a: value }).toString().slice(2)],
    ['with every byte escaped in lower case', bytes('%')],
    ['in HTML', value.replace('&', '&amp;').replace('<', '&lt;').replace("'", '&#39;').replaceAll('"', '&#x22;')],
    ["in YAML's single quotes", value.replace("'", "''")],
    ["in a shell's single quotes", value.replace("'", "'\\''")],
    ['in hexadecimal', bytes('')],
    ['in wrapped base64', base64(value).replace(/.{20}/, '$&\n  ')],
  ])('%s', ([, form]) => expect(holding(value)(`before [${form}] after`)).toBe('before [***] after'));

  test('in base64 at every alignment, also twice encoded, escaped first or fit for a URL', () => {
    const password = 'S3kr?t>>"pw"~~';
    const mask = holding(password);
    for (const before of ['', 'u', 'us', 'use']) {
      for (const inner of [password, base64(password), json(password), encodeURIComponent(password)]) {
        for (const encoding of ['base64', 'base64url'] as const) {
          const masked = mask(Buffer.from(`login:${before}${inner}@example`).toString(encoding));
          const [head, tail] = masked.split('***');
          expect(`login:${before}`.startsWith(Buffer.from(head, encoding).toString()), masked).toBe(true);
          expect(tail.length, masked).toBeLessThanOrEqual(base64('=@example').length + 2);
        }
      }
    }
  });

  test('where YAML has folded it', () => {
    const phrase = 'a long pass phrase '.repeat(6).trim();
    expect(holding(phrase)(dump({ a: phrase }))).toBe('a: >-\n  ***\n');
  });

  test('where it was written under `data` with no encoding', () => {
    expect(maskerOf([{ data: { a: 'not base64!', b: 'password' } }])('not base64!, password')).toBe('***, ***');
  });

  test('where it overlaps another', () => {
    expect(maskerOf([{ stringData: { a: 'abcd1234wx', b: '34wxyz5678' } }])('(abcd1234wxyz5678)')).toBe('(***)');
  });

  test('where someone else has cut it, if it is a long token', () => {
    const token = 'ghp_4fT9xQ2mZ7bL1vN8cR5kW3yH6jD0sA';
    expect(holding(token)(`${token.slice(0, 20)}... and ...${token.slice(12)}`)).toBe('***... and ...***');
  });
});

describe('a part of a value is masked alone', () => {
  const login = { auths: { 'registry.example.com': { auth: base64('robot:hunter') } } };

  test.for([
    ['postgres://app:hunter@db.example.com:5432/shop', 'hunter'],
    ['postgres://app:p%40ss%2Fw@db.example.com/shop', 'p@ss/w'],
    ['redis://:hun@ter@db.example.com', 'hun@ter'],
    ['app:hunter@tcp(db.example.com:3306)/shop', 'hunter'],
    ['jdbc:postgresql://db.example.com/shop?password=hunter&ssl=true', 'hunter'],
    ['https://x9Fq2Lm7Zt@db.example.com/shop.git', 'x9Fq2Lm7Zt'],
    ['Server=db.example.com;Pwd=hunter;Database=shop', 'hunter'],
    ['host=db.example.com password=hunter dbname=shop', 'hunter'],
    ['db.example.com:5432:shop:app:hunter', 'hunter'],
    [JSON.stringify(login), 'hunter'],
    [JSON.stringify({ host: 'db.example.com', list: [{ value: 'x9Fq2Lm7Zt' }] }), 'x9Fq2Lm7Zt'],
    [JSON.stringify({ env: [{ name: 'DB_PASSWORD', value: 'hun"ter' }] }), 'hun"ter'],
    [JSON.stringify({ url: 'amqp://app:hunter@db.example.com' }), 'hunter'],
    ['db:\n  host: db.example.com\n  password: two words # rotate\n', 'two words'],
    ["[db]\nhost = db.example.com\napi_key = 'it''s'\n", "it's"],
    ['export DB_NAME=shop\nexport TOKEN="a\\tb c"\n', 'a\tb c'],
    ['bind db.example.com\nrequirepass hunter\n', 'hunter'],
    ['<db><host>db.example.com</host><password>hunter</password></db>', 'hunter'],
    ['Bearer hunter', 'hunter'],
  ])('of %j', ([value, part]) => {
    expect(holding(value)(`cannot reach shop at db.example.com:5432 with "${part}"`)).toBe(
      'cannot reach shop at db.example.com:5432 with "***"',
    );
  });
});

test('the last setting of a very long file is masked too', () => {
  const file = Array.from({ length: 1500 }, (_, index) => `token${index}: t0ken-${index}x`).join('\n');
  expect(holding(file)('bad t0ken-1499x')).toBe('bad ***');
});

test("a value stays inside an object's name or a Secret's key", () => {
  const mask = maskerOf([{ stringData: { 'admin-user': 'admin' } }], new Set(['shop-admin']));
  expect(mask('admin cannot find key admin-user in shop-admin')).toBe('*** cannot find key admin-user in shop-admin');
});

test("Tideway's sentences keep their words, and lose a value that is no word", () => {
  const values = ['ready', 'wave', 'Deployment', 'not ready', 'sync-wave', '1000', 's3cret-value'];
  const secrets = [{ stringData: Object.fromEntries(values.entries()) }];
  const sentence = 'Deployment web is not ready until wave 1000 (sync-wave), and Role';
  expect(sentenceMaskerOf(secrets)(`${sentence} s3cret-value`)).toBe(`${sentence} ***`);
  expect(maskerOf(secrets)('login ready, in wave')).toBe('login ***, in ***');
});

describe("a chart's notes", () => {
  const notes = (stringData: Record<string, string>) => notesMaskerOf(secretValuesOf({ stringData }), new Set(['db']));

  test.for<[Record<string, string>, string]>([
    [
      { 'admin-user': 'admin', 'admin-password': 's3cret-value' },
      "kubectl get secret -o jsonpath='{.data.admin-password}'",
    ],
    [{ username: 'root', host: 'db.shop.svc', port: '3306' }, 'mysql -h db.shop.svc -P 3306 -uroot && echo root'],
    [{ 'postgres-password': 'postgres' }, 'run --image bitnami/postgresql -- psql -U postgres -d postgres'],
    [{ key: 'password' }, 'export DB_password=$(get {.data.root-password}); login --password "$DB_password"'],
  ])('keep a command whole: %j', ([values, command]) => expect(notes(values)(command)).toBe(command));

  test.for<[Record<string, string>, string, string]>([
    [{ user: 'admin', password: 's3cret-value' }, 'Log in as admin:s3cret-value.', 'Log in as admin:***.'],
    [{ user: 'admin', password: 'admin' }, 'Username: admin\nPassword: admin', 'Username: admin\nPassword: ***'],
    [{ p: 'swordfish' }, 'mysql -pswordfish, or say swordfish.', 'mysql -p***, or say ***.'],
    [{ url: 'mysql://app:hunter2@db' }, 'mysql --password=hunter2', 'mysql --password=***'],
    [{ username: 'AKIA4FT9XQ2MZ7BL' }, 'id AKIA4FT9XQ2MZ7BL', 'id ***'],
  ])('lose a password: %j', ([values, text, shown]) => expect(notes(values)(text)).toBe(shown));
});

test("a Secret's diff hides the values under a misspelt or misplaced field, and in a copy of the object", () => {
  const annotations = { 'kapp.k14s.io/original': '{"p":"pw3"}', team: 'shop' };
  const after = { kind: 'Secret', metadata: { name: 's', data: { p: 'pw1' }, annotations }, stringdata: { p: 'pw2' } };
  const text = diffOf({ after }, true, String).join('\n');
  expect(text).not.toContain('pw');
  expect(text).toMatch(/team: shop.*name: s.*stringdata:\s+\+ +p: '\*\*\*'/s);
});
