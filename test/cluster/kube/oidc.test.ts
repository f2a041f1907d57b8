import { existsSync, lstatSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { dump, load } from 'js-yaml';
import { afterEach, expect, test, vi } from 'vitest';
import { address, certificate, connectWith, echo, folderWith, kubeconfigOf, mockServer } from './mock-server.ts';

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

const jwt = (exp) => `e30.${Buffer.from(JSON.stringify({ exp })).toString('base64url')}.signature`;
const [EXPIRED, VALID] = [jwt(1000), jwt(99999999999)];

/** An issuer that rotates its refresh token, and a kubeconfig whose user is in a file of its own, behind a link. */
async function setUp({ config = { 'id-token': EXPIRED }, loginInForm = false, status = 200 } = {}) {
  const used = [];
  const issuer = await mockServer(
    async (request, response) => {
      if (request.url.startsWith('/realm/')) return response.writeHead(302, { location: '/moved' }).end();
      if (request.url === '/moved')
        return response.end(JSON.stringify({ token_endpoint: `${issuer.cluster.server}/token` }));
      const form = new URLSearchParams(await text(request));
      const login = loginInForm
        ? form.get('client_secret') === 's:3'
        : request.headers.authorization === `Basic ${btoa('cli:s%3A3')}`;
      if (!login) return response.writeHead(401).end();
      used.push(form.get('refresh_token'));
      const granted = { id_token: VALID, refresh_token: 'second' };
      const refused = { error: 'invalid_grant', error_description: 'first-hunter2 is spent' };
      response.writeHead(status).end(JSON.stringify(status === 200 ? granted : refused));
    },
    { http1: true },
  );
  const settings = {
    ...{ 'idp-issuer-url': `${issuer.cluster.server}/realm/`, 'idp-certificate-authority-data': certificate.caBundle },
    ...{ 'client-id': 'cli', 'client-secret': 's:3', 'refresh-token': 'first-hunter2', ...config },
  };
  const { users, ...rest } = kubeconfigOf((await mockServer(echo)).cluster, {
    'auth-provider': { name: 'oidc', config: settings },
  });
  const folder = folderWith({ clusters: rest, real: `# Mine\n${dump({ users }, { lineWidth: -1 })}` });
  const file = join(folder, 'users');
  symlinkSync('real', file);
  vi.stubEnv('KUBECONFIG', [join(folder, 'clusters'), file].join(delimiter));
  const stored = () => load(readFileSync(file, 'utf8')).users[0].user['auth-provider'].config;
  return { used, file, settings, stored };
}

const tokenSent = async () => (await (await connectWith({})).cluster.get(address)).headers.authorization.slice(7);

test.each([false, true])(
  'an expired token is renewed once, and stored in place (login in the form: %s)',
  async (loginInForm) => {
    const { used, file } = await setUp({ loginInForm });
    const before = readFileSync(file, 'utf8');
    expect([await tokenSent(), await tokenSent(), used]).toEqual([VALID, VALID, ['first-hunter2']]);
    expect(readFileSync(file, 'utf8')).toBe(before.replace(EXPIRED, VALID).replace('first-hunter2', 'second'));
    expect([lstatSync(file).isSymbolicLink(), existsSync(`${file}.lock`)]).toEqual([true, false]);
  },
);

test('a first id-token is stored, and a refresh token that also stands elsewhere changes only there', async () => {
  const { settings, stored } = await setUp({ config: { 'refresh-token': 'cli' } });
  await tokenSent();
  expect(stored()).toEqual({ ...settings, 'id-token': VALID, 'refresh-token': 'second' });
});

test('tokens that kubectl has stored meanwhile are taken up', async () => {
  const soon = jwt(Date.now() / 1000 + 60);
  const { used, file } = await setUp({ config: { 'id-token': soon } });
  const { cluster } = await connectWith({});
  writeFileSync(file, readFileSync(file, 'utf8').replace(soon, VALID));
  vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 55_000);
  expect([(await cluster.get(address)).headers.authorization, used]).toEqual([`Bearer ${VALID}`, []]);
});

test("another program's lock is respected, with a warning", async () => {
  const { file, settings, stored } = await setUp();
  writeFileSync(`${file}.lock`, '');
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  expect([await tokenSent(), stored(), existsSync(`${file}.lock`)]).toEqual([VALID, settings, true]);
  expect(write).toHaveBeenCalledWith(expect.stringContaining(`not stored in ${file} (${file}.lock exists)`));
});

test('a refusal asks for a new login, and quotes no token', async () => {
  const { settings, stored } = await setUp({ status: 400 });
  await expect(tokenSent()).rejects.toThrow(
    /the oidc issuer refused to renew the id-token \(invalid_grant\); log in again$/,
  );
  expect(stored()).toEqual(settings);
});

test('an issuer that is down is not a reason to log in again', async () => {
  await setUp({ status: 503, loginInForm: true });
  await expect(tokenSent()).rejects.toMatchObject({ reason: 'Unreachable', message: 'The oidc issuer answered 503' });
});
