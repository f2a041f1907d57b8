import { describe, expect, test } from 'vitest';
import { eventually, freshName } from '../control-plane/live.ts';
import { failing, LiveStack } from './live-stack.ts';
import { configMap, definition, deployment, object, READY } from './objects.ts';

/** A CRD that serves the given versions of v1 and v2, and stores the last of them. */
function widgets(group: string, ...served: string[]) {
  const crd = definition(group, 'Widget');
  const stored = served.at(-1) ?? 'v1';
  crd.spec.versions = ['v1', 'v2'].map((name) => ({
    ...crd.spec.versions[0],
    name,
    served: served.includes(name),
    storage: name === stored,
  }));
  return crd;
}
const widget = (apiVersion: string, name: string, size = 1) =>
  object(apiVersion, 'Widget', name, {}, { spec: { size } });
const named = ({ unapplied }: any) => unapplied.map(({ object, field, reason }) => `${object.name} ${field} ${reason}`);

describe.concurrent('gone', () => {
  test('means that the object is absent, although its version is no longer served', async () => {
    const [stack, group] = [await LiveStack.create(), `${freshName()}.example.com`];
    await stack.apply([widgets(group, 'v1'), widget(`${group}/v1`, 'stays'), widget(`${group}/v1`, 'goes')]);
    expect(await stack.apply([widgets(group, 'v2'), widget(`${group}/v2`, 'stays')], '--yes')).toMatchObject({
      code: 0,
    });
    expect(await stack.names(`Widget.${group}`)).toEqual(['stays']);
  });

  test('is not reported while the CRD serves no version', async () => {
    const [stack, group] = [await LiveStack.create(), `${freshName()}.example.com`];
    await stack.apply([widgets(group, 'v1'), widget(`${group}/v1`, 'hidden')]);
    await stack.patch('CustomResourceDefinition', `widgets.${group}`, { spec: widgets(group).spec });
    await eventually(async () => expect(await stack.address(`Widget.${group}`)).toBeUndefined());
    const flags = ['--yes', '--force-conflicts'];
    expect(await stack.apply([widgets(group)], ...flags)).toMatchObject(failing(1, 'stdout', /serves no version/));
    expect(await stack.run('delete', '--yes', '--force')).toMatchObject(failing(1, 'stdout', /serves no version/));
    expect(await stack.apply([widgets(group, 'v1')], ...flags)).toMatchObject(failing(0, 'stderr', /gone +Widget/));
  });
});

describe.concurrent('an object that is still declared', () => {
  test('is updated, and not pruned, while the discovery of its group fails', async () => {
    const [stack, group] = [await LiveStack.create(), `${freshName()}.example.com`];
    await stack.create(widgets(group, 'v1'));
    await stack.apply([widget(`${group}/v1`, 'one')]);
    const uid = await stack.uidOf(`Widget.${group}`, 'one');
    let isDown = true;
    const flags = await stack.through(({ ':path': path, ':method': method }) => {
      // The ledger is written once the run has been worked out.
      if (method !== 'GET' && path!.includes('/secrets')) isDown = false;
      return isDown && path!.startsWith(`/apis/${group}`) ? 503 : 'pass';
    });
    expect(await stack.apply([widget(`${group}/v1`, 'one', 2)], '--skip-dry-run', ...flags)).toMatchObject(
      failing(0, 'stdout', /: 1 applied, in/),
    );
    expect(await stack.get(`Widget.${group}`, 'one')).toMatchObject({ metadata: { uid }, spec: { size: 2 } });
  });
});

describe.concurrent('applied', () => {
  test.for(['caBundle', 'tls.caBundle'])('means that the key %s of a ConfigMap has its declared value', async (key) => {
    const stack = await LiveStack.create();
    const trust = (value: string) => [configMap('trust', {}, { [key]: value })];
    await stack.apply(trust('first'));
    await stack.patch('ConfigMap', 'trust', { data: { [key]: 'patched' } }, { manager: 'kubectl-patch' });
    expect(await stack.apply(trust('first'))).toMatchObject(
      failing(1, 'stdout', /caBundle is managed by kubectl-patch/),
    );
    expect(await stack.apply(trust('second'), '--force-conflicts')).toMatchObject({ code: 0 });
    expect((await stack.get('ConfigMap', 'trust')).data).toEqual({ [key]: 'second' });
  });

  test('leaves autoscaled replicas, names them every time, and takes them back when nothing scales them', async () => {
    const stack = await LiveStack.create();
    const web = deployment('web', READY, {}, { replicas: 1 });
    const scaleTargetRef = { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' };
    const scaler = object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', READY, {
      spec: { scaleTargetRef, maxReplicas: 5 },
    });
    await stack.apply([web, scaler]);
    await stack.patch('Deployment', 'web', { spec: { replicas: 3 } }, { manager: 'scaler' });
    expect(named(await stack.planJson([web, scaler]))).toEqual(['web spec.replicas autoscaled']);
    expect(named(JSON.parse((await stack.apply([web, scaler], '--format', 'json')).stdout))).toEqual([
      'web spec.replicas autoscaled',
    ]);
    const before = await stack.writes();
    expect(await stack.apply([web, scaler])).toMatchObject(
      failing(0, 'stdout', /Not as declared:\n.*web, spec.replicas: an autoscaler/),
    );
    expect(await stack.writes()).toEqual(before);

    const { stdout } = await stack.apply([web], '--yes', '--force-conflicts', '--format', 'json');
    expect([named(JSON.parse(stdout)), (await stack.get('Deployment', 'web')).spec.replicas]).toEqual([[], 1]);
  });

  test('names a value that the server drops, and none that it only spells in its own way', async () => {
    const stack = await LiveStack.create();
    const resources = { limits: { cpu: 0.5, memory: '1024Mi' } };
    // A feature gate that is off makes the server drop this field.
    const lifecycle = { stopSignal: 'SIGINT' };
    const containers = [
      { name: 'web', image: 'app:1', resources, args: [], stdin: false, imagePullPolicy: '', lifecycle },
    ];
    const web = deployment('web', READY, { containers, os: { name: 'linux' } });
    const { stdout } = await stack.apply([web], '--format', 'json');
    expect(named(JSON.parse(stdout))).toEqual(['web spec.template.spec.containers[0].lifecycle.stopSignal mutated']);
  });
});

test("a field that a CRD's new schema drops is not called unchanged", async () => {
  const [stack, group] = [await LiveStack.create(), `${freshName()}.example.com`];
  const objects = [widgets(group, 'v1'), widget(`${group}/v1`, 'one')];
  await stack.apply(objects);
  const spec = { type: 'object', properties: { colour: { type: 'string' } } };
  objects[0].spec.versions[0].schema = { openAPIV3Schema: { type: 'object', properties: { spec } } };
  // The server may take a moment to serve the new schema, so it is the second run that must know.
  await stack.apply(objects);
  await stack.awaitObject(`Widget.${group}`, 'one', (live) => live.spec.size === undefined);
  expect(await stack.apply(objects)).toMatchObject(failing(1, 'stdout', /size/));
});

test('an object that is being deleted is neither Ready nor unchanged', async () => {
  const stack = await LiveStack.create();
  await stack.apply([configMap('settings')]);
  await stack.patch('ConfigMap', 'settings', { metadata: { finalizers: ['example.com/hold'] } });
  await stack.remove('ConfigMap', 'settings');
  expect((await stack.status()).status).toBe('NotReady');
  expect((await stack.planJson([configMap('settings')])).changes).toMatchObject([{ action: 'recreate' }]);
});

describe.concurrent('--timeout', () => {
  test.for([
    ['no request is answered', () => true],
    ['the dry run hangs', (path: string) => path.includes('dryRun')],
    ['the Lease cannot be taken', (path: string) => path.includes('/leases')],
  ] as const)('ends the command when %s', async ([, hangs]) => {
    const stack = await LiveStack.create();
    const flags = await stack.through((headers) => (hangs(headers[':path']!) ? 'drop' : 'pass'));
    const { code, stdout } = await stack.apply(
      [configMap('settings')],
      '--timeout',
      '2s',
      '--format',
      'json',
      ...flags,
    );
    expect([code, JSON.parse(stdout).result]).toEqual([1, 'timeout']);
    expect(await stack.names('ConfigMap')).toEqual([]);
  });

  test('is not needed to end a conflict that never clears', async () => {
    const stack = await LiveStack.create();
    await stack.apply([configMap('settings')]);
    let deletions = 0;
    const flags = await stack.through(({ ':path': path, ':method': method }) =>
      method === 'DELETE' && path!.includes('/configmaps/') && ++deletions ? 409 : 'pass',
    );
    expect(await stack.run('delete', '--yes', ...flags)).toMatchObject(failing(1, 'stdout', /has failed/));
    expect(deletions).toBe(20);
  });
});

test('old revisions are deleted to fit a quota on Secrets, and the message says what to do when none can be', async () => {
  const stack = await LiveStack.create();
  const limit = async (secrets: string) => {
    await stack.patch('ResourceQuota', 'secrets', { spec: { hard: { secrets } } });
    await stack.awaitObject(
      'ResourceQuota',
      'secrets',
      ({ status }) => status.hard?.secrets === secrets && status.used,
    );
  };
  await stack.create(object('v1', 'ResourceQuota', 'secrets', {}, { spec: { hard: { secrets: '9' } } }));
  await limit('1');
  const apply = (key: string) => stack.apply([configMap('settings', {}, { key })]);
  expect(await apply('1')).toMatchObject({ code: 0 });
  expect(await apply('2')).toMatchObject(failing(1, 'stderr', /needs one more Secret.*Raise the quota/));
  await limit('2');
  for (const key of ['2', '3']) expect(await apply(key)).toMatchObject({ code: 0 });
  expect(await stack.run('rollback', '--yes')).toMatchObject({ code: 0 });
  expect((await stack.get('ConfigMap', 'settings')).data.key).toBe('2');
});
