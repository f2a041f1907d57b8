import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { build } from 'esbuild';
import { loadAll } from 'js-yaml';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { folderWith } from '../cli.ts';
import { answerGit, repository } from '../controllers/compositions/sources.ts';
import { configMap, deployment, resourceList, stage } from '../controllers/compositions/test-namespace.ts';
import { admin, deployController } from './deployed.ts';
import { BUSYBOX, loadImage, nodeFiles } from './images.ts';

const WEB = 'tideway.test/web-synthesizer:1';

beforeAll(async () => {
  const outfile = join(folderWith({}), 'web.mjs');
  const alias = { 'tideway/synthesizer': './src/synthesizer/index.ts' };
  await build({
    entryPoints: ['examples/synthesizer/web.ts'],
    bundle: true,
    platform: 'node',
    format: 'esm',
    alias,
    outfile,
  });
  // It has no shell.
  loadImage(WEB, { files: { ...nodeFiles(), '/web.mjs': outfile } });
  await deployController();
});

it('renders a chart from git under its read-only root, and follows a new commit', async () => {
  const { folder, commit } = repository();
  const web = deployment('web', { containers: [{ name: 'main', image: BUSYBOX }] });
  web.spec.replicas = 1;
  commit({
    'app/Chart.yaml': { apiVersion: 'v2', name: 'app', version: '1.0.0' },
    'app/values.yaml': { greeting: 'hello' },
    'app/templates/page.yaml': configMap('page', { text: '{{ .Values.greeting }}' }),
    'app/templates/web.yaml': web,
  });
  const host = process.env.TIDEWAY_NODE_ADDRESS!;
  const server = createServer((request, response) => answerGit(folder, request, response));
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  const s = await stage({});
  const url = `http://${host}:${(server.address() as AddressInfo).port}/r.git`;
  await s.compose('c', { git: { url, ref: 'main', path: 'app', interval: '1s' } });
  await s.reaches('c', 'Ready');
  expect((await s.get('Deployment', 'web')).status.readyReplicas).toBe(1);
  commit({ 'app/values.yaml': { greeting: 'again' } });
  await expect.poll(async () => (await s.get('ConfigMap', 'page')).data).toEqual({ text: 'again' });
  await s.remove('Composition', 'c');
  await expect.poll(() => s.get('Deployment', 'web')).toBeUndefined();
});

it('runs the example in a pod, and is Ready again once its Service is dropped', async () => {
  const s = await stage({}, { rules: [] });
  for (const object of loadAll(readFileSync('examples/synthesizer/web.yaml', 'utf8'))) {
    if (object.kind === 'Synthesizer') object.spec.image = WEB;
    if (object.kind === 'ConfigMap') object.data.image = BUSYBOX;
    await s.put(object);
  }
  await admin(['-n', s.namespace, 'wait', '--for=condition=Ready', 'composition/web', '--timeout=120s']);
  expect((await s.get('Deployment', 'web')).status.readyReplicas).toBe(1);
  expect(await s.get('Service', 'web')).toBeDefined();

  await s.patch('ConfigMap', 'web-settings', { data: { exposed: 'false' } });
  await expect
    .poll(async () => (await s.status('web')).currentSynthesis)
    .toMatchObject({ revision: 2, ready: expect.any(String) });
  await s.reaches('web', 'Ready');
  expect(await s.get('Service', 'web')).toBeUndefined();
  await expect
    .poll(async () => (await s.list('Pod')).filter(({ metadata }) => metadata.name.startsWith('synthesis-')))
    .toEqual([]);
});

it('gives a restricted pod no token, and passes large inputs and outputs through no log', async () => {
  const s = await stage({});
  await admin(['label', 'namespace', s.namespace, 'pod-security.kubernetes.io/enforce=restricted']);
  await s.put(configMap('big', { text: 'marker'.repeat(100_000) }));
  const data = { bytes: '%s', token: '%s', user: '%s', value: '%s', root: '%s', padding: '%s' };
  const script = `bytes=$(wc -c); echo marker >&2; sleep 4
    printf '${resourceList([configMap('out', data)])}' $bytes "$(ls /var/run/secrets 2>/dev/null)" $(id -u) "$VALUE" \
      "$(grep ' / ' /proc/mounts | cut -d' ' -f4 | cut -c1-2)" "$(yes marker | head -n 50000 | tr -d '\\n')"`;
  const refs = [{ key: 'big', resource: { version: 'v1', kind: 'ConfigMap', name: 'big' } }];
  await s.synthesizer(script, { image: BUSYBOX, refs });
  await s.compose('c', { synthesizer: { name: s.namespace }, synthesisEnv: [{ name: 'VALUE', value: '$(IMAGE) $$' }] });

  await s.until('the pod runs', async () => (await s.list('Pod'))[0]?.status.phase === 'Running');
  await new Promise((resolve) => setTimeout(resolve, 2000));
  const folder = join(
    '/var/log/pods',
    readdirSync('/var/log/pods').find((name) => name.startsWith(s.namespace))!,
  );
  expect(readFileSync(join(folder, 'synthesizer/0.log'), 'utf8')).toBe('');
  await s.reaches('c', 'Ready');
  const { data: seen } = await s.get('ConfigMap', 'out');
  expect(Number(seen.bytes)).toBeGreaterThan(600_000);
  expect({ ...seen, padding: seen.padding.length }).toMatchObject({
    token: '',
    user: '65532',
    value: '$(IMAGE) $$',
    root: 'ro',
    padding: 300_000,
  });
});

it('says why a pod or its command failed, and leaves no pod behind', async () => {
  const s = await stage({});
  const cases = {
    exit: [{ command: ['sh', '-c', 'echo no luck >&2; exit 3'] }, /exited with code 3: no luck/],
    missing: [{ command: ['synthesize'] }, /executable file not found/],
    slow: [{ command: ['sleep', '60'], execTimeout: '1s' }, /execTimeout of 1s/],
    image: [{ image: 'NOT AN IMAGE' }, /InvalidImageName/],
  } as const;
  await Promise.all(
    Object.entries(cases).map(async ([name, [spec, error]]) => {
      await s.synthesizer('', { image: BUSYBOX, ...spec }, `${s.namespace}-${name}`);
      await s.compose(name, { synthesizer: { name: `${s.namespace}-${name}` } });
      await s.reaches(name, 'SynthesisBackoff', error);
      await s.remove('Composition', name);
    }),
  );
  await expect.poll(() => s.list('Pod')).toEqual([]);
});
