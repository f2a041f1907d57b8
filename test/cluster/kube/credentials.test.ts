import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { isatty } from 'node:tty';
import { expect, onTestFinished, test, vi } from 'vitest';
import { servingCertificate } from '../../control-plane/certificates.ts';
import { address, clientOf, echo, folderWith, listen, mockServer } from './mock-server.ts';

vi.mock('node:tty', () => ({ isatty: vi.fn(() => false) }));

const [alice, bob] = await Promise.all([servingCertificate('alice'), servingCertificate('bob')]);
const askingForCertificates = { requestCert: true, ca: [alice.cert, bob.cert] };

/** A plugin that prints the given statuses, one each time it runs. */
function plugin(...statuses) {
  const script = `#!${process.execPath}
    const fs = require('node:fs');
    fs.appendFileSync(__dirname + '/runs', '.');
    const status = JSON.parse(process.env.STATUSES)[fs.statSync(__dirname + '/runs').size - 1];
    if (status.token === 'info') status.token = process.env.KUBERNETES_EXEC_INFO;
    console.log(JSON.stringify({ status }));`;
  const env = [{ name: 'STATUSES', value: JSON.stringify(statuses) }];
  const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: './login.cjs', env, provideClusterInfo: true };
  return [{ exec }, { 'login.cjs': script }];
}

const accepting = (isValid) => (request, response) =>
  isValid(request) ? echo(request, response) : response.writeHead(401).end();
const tokenSeen = async (client) => (await client.get(address)).headers.authorization.replace('Bearer ', '');

test('a client certificate identifies the user', async () => {
  const { cluster } = await mockServer(echo, askingForCertificates);
  const user = { 'client-certificate-data': alice.caBundle, 'client-key': 'key.pem' };
  const client = await clientOf(cluster, user, { 'key.pem': alice.key });
  expect((await client.get(address)).peer).toBe('alice');
});

test("a plugin's token with no expiry is kept until it is refused, then renewed once for all callers", async () => {
  let valid = 'one';
  const { cluster } = await mockServer(accepting(({ headers }) => headers.authorization === `Bearer ${valid}`));
  const client = await clientOf(cluster, ...plugin({ token: 'one' }, { token: 'two' }, { token: 'three' }));
  expect([await tokenSeen(client), await tokenSeen(client)]).toEqual(['one', 'one']);
  valid = 'two';
  expect(await Promise.all([1, 2, 3].map(() => tokenSeen(client)))).toEqual(['two', 'two', 'two']);
  valid = 'none';
  await expect(client.get(address)).rejects.toMatchObject({
    status: 401,
    reason: 'Unauthorized',
    message: expect.stringContaining(`${cluster.server} does not accept the credentials`),
  });
});

test('an expired token is not sent', async () => {
  const stale = { token: 'stale', expirationTimestamp: '2001-01-01T00:00:00Z' };
  const client = await clientOf((await mockServer()).cluster, ...plugin(stale, { token: 'fresh' }));
  expect(await tokenSeen(client)).toBe('fresh');
});

test('a plugin is told about the cluster', async () => {
  const { cluster } = await mockServer();
  expect(JSON.parse(await tokenSeen(await clientOf(cluster, ...plugin({ token: 'info' }))))).toEqual({
    apiVersion: 'client.authentication.k8s.io/v1',
    kind: 'ExecCredential',
    spec: { interactive: false, cluster },
  });
});

test.each([
  ['IfAvailable', true, true],
  ['Always', true, true],
  ['Never', true, false],
  ['IfAvailable', false, false],
  ['Always', false, 'standard input is not a terminal'],
  ['Sometimes', true, 'must be Never, IfAvailable or Always'],
])('interactiveMode %s, on a terminal: %s', async (interactiveMode, isTerminal, expected) => {
  vi.mocked(isatty).mockReturnValue(isTerminal);
  onTestFinished(() => void vi.mocked(isatty).mockReturnValue(false));
  const [{ exec }, files] = plugin({ token: 'info' });
  const client = clientOf((await mockServer()).cluster, { exec: { ...exec, interactiveMode } }, files);
  if (typeof expected === 'string') return expect(client).rejects.toThrow(expected);
  expect(JSON.parse(await tokenSeen(await client)).spec.interactive).toBe(expected);
});

test.each([false, true])('a renewed certificate gets a new connection (HTTP/1.1: %s)', async (http1) => {
  const onlyBob = accepting(({ socket }) => socket.getPeerCertificate().subject.CN === 'bob');
  const { cluster } = await mockServer(onlyBob, { ...askingForCertificates, http1 });
  const statuses = [alice, bob].map(({ cert, key }) => ({ clientCertificateData: cert, clientKeyData: key }));
  expect((await (await clientOf(cluster, ...plugin(...statuses))).get(address)).peer).toBe('bob');
});

test('a token file is read again after a refusal', async () => {
  const tokenFile = join(folderWith({ token: 'old' }), 'token');
  const { cluster } = await mockServer(accepting(({ headers }) => headers.authorization === 'Bearer new'));
  const client = await clientOf(cluster, { tokenFile });
  writeFileSync(tokenFile, 'new');
  expect(await tokenSeen(client)).toBe('new');
});

test('an OIDC id-token is sent while it is valid', async () => {
  const token = `e30.${Buffer.from('{"exp":99999999999}').toString('base64url')}.signature`;
  const user = { 'auth-provider': { name: 'oidc', config: { 'id-token': token } } };
  expect(await tokenSeen(await clientOf((await mockServer()).cluster, user))).toBe(token);
});

test('a token is not sent over plain HTTP', async () => {
  const { port } = await listen(createServer(echo));
  const client = await clientOf({ server: `http://127.0.0.1:${port}` }, { token: 'secret' });
  expect((await client.get(address)).headers).not.toHaveProperty('authorization');
});
