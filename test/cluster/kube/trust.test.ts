import { join } from 'node:path';
import { generate } from 'selfsigned';
import { afterEach, expect, test, vi } from 'vitest';
import { servingCertificate } from '../../control-plane/certificates.ts';
import { address, clientOf, echo, folderWith, mockServer } from './mock-server.ts';

afterEach(() => vi.unstubAllEnvs());

async function issued(name, ca, extensions) {
  const pems = await generate([{ name: 'commonName', value: name }], {
    keyType: 'ec',
    algorithm: 'sha256',
    ca,
    extensions,
  });
  return { cert: pems.cert, key: pems.private };
}

const [root, stranger] = await Promise.all([servingCertificate('root'), servingCertificate('stranger')]);
const intermediate = await issued('intermediate', root, [{ name: 'basicConstraints', cA: true }]);
const forLoopback = [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }];
const [leaf, sibling] = await Promise.all(['api', 'api'].map((name) => issued(name, intermediate, forLoopback)));

async function call(authority, more = {}) {
  const { cluster } = await mockServer(echo, { key: leaf.key, cert: `${leaf.cert}\n${intermediate.cert}` });
  const client = await clientOf({
    ...cluster,
    'certificate-authority-data': authority && btoa(authority.cert),
    ...more,
  });
  return client.get(address).then(
    () => 'trusted',
    (error) => error.reason,
  );
}

test.each([
  ['the root', root, 'trusted'],
  ['the intermediate', intermediate, 'trusted'],
  ["the server's own certificate", leaf, 'trusted'],
  ['another certificate of that name and issuer', sibling, 'Untrusted'],
  ['another root', stranger, 'Untrusted'],
])('with %s as the authority', async (_, authority, result) => {
  expect(await call(authority)).toBe(result);
});

test('a pinned certificate must still have the name of the server', async () => {
  expect(await call(leaf, { 'tls-server-name': 'other.test' })).toBe('Untrusted');
});

test.each([
  ['SSL_CERT_FILE', 'roots/ours.pem'],
  ['SSL_CERT_DIR', 'roots'],
  ['NODE_EXTRA_CA_CERTS', 'roots/ours.pem'],
])('%s counts only if the kubeconfig has no authority', async (variable, path) => {
  expect(await call(undefined)).toBe('Untrusted');
  const folder = folderWith({ 'roots/ours.pem': `# Ours\n${stranger.cert}\n${root.cert}`, 'roots/README': 'Roots.' });
  vi.stubEnv(variable, join(folder, path));
  expect([await call(undefined), await call(stranger)]).toEqual(['trusted', 'Untrusted']);
});
