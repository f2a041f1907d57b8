import { delimiter, join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Credentials } from '../../../src/cluster/kube/credentials.ts';
import { endpointOf } from '../../../src/cluster/kube/endpoint.ts';
import { chooseContext } from '../../../src/cluster/kube/kubeconfig.ts';
import { InputError } from '../../../src/model/problem.ts';
import { address, certificate, clientOf, connectWith, folderWith, kubeconfigOf, mockServer } from './mock-server.ts';

beforeEach(() => {
  vi.stubEnv('HOME', folderWith({}));
  vi.stubEnv('KUBECONFIG', '');
  vi.stubEnv('KUBERNETES_SERVICE_HOST', '');
});
afterEach(() => vi.unstubAllEnvs());

test('having no kubeconfig is an error', async () => {
  await expect(connectWith({})).rejects.toThrow(InputError);
  await expect(connectWith({})).rejects.toThrow('No kubeconfig was found');
  await expect(connectWith({ kubeconfig: join(process.env.HOME, 'absent') })).rejects.toThrow('ENOENT');
});

test('~/.kube/config is the default, and its paths are relative to it', async () => {
  const { server } = (await mockServer()).cluster;
  const config = kubeconfigOf({ server, 'certificate-authority': 'ca.pem' }, { tokenFile: 'token' });
  vi.stubEnv('HOME', folderWith({ '.kube/config': config, '.kube/ca.pem': certificate.cert, '.kube/token': 'abc\n' }));
  const { cluster, ...chosen } = await connectWith({});
  expect(chosen).toEqual({ context: 'main', namespace: 'default' });
  expect((await cluster.get(address)).headers.authorization).toBe('Bearer abc');
});

test('of the files in KUBECONFIG, the first to define a name wins', async () => {
  const mock = await mockServer();
  const folder = folderWith({
    empty: '# nothing yet\n',
    a: kubeconfigOf(mock.cluster, { token: 'first' }, 'a', 'one'),
    b: kubeconfigOf(mock.cluster, { token: 'second' }, 'b', 'two'),
  });
  vi.stubEnv('KUBECONFIG', ['absent', 'empty', 'a', 'b'].map((name) => join(folder, name)).join(delimiter));
  expect(await connectWith({})).toMatchObject({ context: 'a', namespace: 'one' });
  const { cluster, namespace } = await connectWith({ context: 'b' });
  expect(namespace).toBe('two');
  expect((await cluster.get(address)).headers.authorization).toBe('Bearer first');
  await expect(connectWith({ context: 'c' })).rejects.toThrow('There is no context "c"');
  await expect(connectWith({ context: 'bb' })).rejects.toThrow('did you mean b?');
});

test('a pod uses its own account, unless a context is asked for', async () => {
  vi.stubEnv('KUBERNETES_SERVICE_HOST', '::1');
  vi.stubEnv('KUBERNETES_SERVICE_PORT', '6443');
  const account = folderWith({ token: 'own', namespace: 'jobs\n', 'ca.crt': certificate.cert });
  const { namespace, cluster, user } = chooseContext({}, account);
  expect(namespace).toBe('jobs');
  expect(endpointOf(cluster)).toMatchObject({ url: new URL('https://[::1]:6443'), ca: certificate.cert });
  expect((await new Credentials(user, cluster).current()).headers).toEqual({ authorization: 'Bearer own' });
  expect(() => chooseContext({ context: 'staging' }, account)).toThrow('No kubeconfig was found');
});

test("a path in the server's URL is kept", async () => {
  const { cluster } = await mockServer();
  const client = await clientOf({ ...cluster, server: `${cluster.server}/clusters/c1/` });
  expect((await client.get(address)).url).toBe('/clusters/c1/api/v1/namespaces/shop/configmaps/settings');
});

const server = 'https://127.0.0.1';
const printing = (text) => ({ exec: { command: process.execPath, args: ['-e', `console.log('${text}')`] } });

test.each([
  ['users:\n- user: {token: hunter2\n  name: [', 'not valid YAML'],
  ['hunter2', 'not a mapping'],
  [{ users: [{ name: 'a', user: { token: 'hunter2' } }] }, 'No current-context'],
  [{ ...kubeconfigOf({ server }), users: [] }, 'no user "user"'],
  [kubeconfigOf({}), 'server is missing'],
  [kubeconfigOf({ server: 'https://me:hunter2@' }), 'server is not'],
  [kubeconfigOf({ server, 'certificate-authority-data': 'hunter2' }), 'not PEM'],
  [kubeconfigOf({ server, 'proxy-url': 'socks4://me:hunter2@127.0.0.1' }), 'proxy-url must be an http'],
  [kubeconfigOf({ server }, { token: ['hunter2'] }), 'token must be a string'],
  [kubeconfigOf({ server }, { token: 'hunter2\nmore' }), 'HTTP cannot carry'],
  [kubeconfigOf({ server }, { 'client-key': 'hunter2' }), 'client-key cannot be read'],
  [kubeconfigOf({ server }, { 'client-key-data': 'hunter2' }), 'given together'],
  [kubeconfigOf({ server }, { 'client-key-data': 'hunter2', 'client-certificate-data': 'hunter2' }), 'not usable'],
  [kubeconfigOf({ server }, { 'auth-provider': { name: 'gcp' } }), '"gcp" is not supported'],
  [kubeconfigOf({ server }, { 'auth-provider': { name: 'oidc', config: { 'id-token': 'hunter2' } } }), 'log in'],
  [kubeconfigOf({ server }, printing('hunter2')), 'printed no ExecCredential'],
  [kubeconfigOf({ server }, { exec: { command: './absent', installHint: 'Get it.' } }), 'was not found. Get it.'],
])('bad kubeconfig %# is refused without quoting a credential', async (config, message) => {
  const error = await connectWith({ kubeconfig: join(folderWith({ config }), 'config') }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain(message);
  expect(error.message).not.toContain('hunter2');
});
