import { describe, expect, test } from 'vitest';
import { freshName } from '../control-plane/live.ts';
import { failing, LiveStack } from './live-stack.ts';
import { asYaml, configMap, definition, deployment, object } from './objects.ts';

const namespaceOf = (stack: LiveStack) => object('v1', 'Namespace', stack.namespace);

describe.concurrent('objects and fields that the stack does not own', () => {
  test('an object is taken over only with --adopt, and never from another stack', async () => {
    const stack = await LiveStack.create();
    await stack.create(configMap('theirs', {}, { key: 'old' }));
    expect(await stack.apply([configMap('theirs')])).toMatchObject(
      failing(2, 'stderr', /app.yaml:1: .*theirs.*--adopt/),
    );
    expect(await stack.names('Secret')).toEqual([]);
    expect(await stack.apply([configMap('theirs')], '--adopt')).toMatchObject({ code: 0 });
    expect((await stack.get('ConfigMap', 'theirs')).metadata.annotations['tideway.dev/stack']).toBe(
      `${stack.namespace}/app`,
    );

    const rival = new LiveStack(stack.namespace, 'rival');
    expect(await rival.apply([configMap('theirs')], '--adopt')).toMatchObject(
      failing(2, 'stderr', /belongs to stack \S+\/app/),
    );
  });

  test("another manager's field stops the run, which names both, unless --force-conflicts", async () => {
    const stack = await LiveStack.create();
    await stack.apply([configMap('settings')]);
    await stack.patch('ConfigMap', 'settings', { data: { key: 'edited' } }, { manager: 'kubectl-edit' });
    const { code, stdout, stderr } = await stack.apply([configMap('settings')]);
    expect(code).toBe(1);
    expect(stdout + stderr).toMatch(/\.data\.key is managed by kubectl-edit.*--force-conflicts.*tideway/);
    expect(await stack.apply([configMap('settings')], '--force-conflicts')).toMatchObject({ code: 0 });
    expect((await stack.get('ConfigMap', 'settings')).data.key).toBe('value');
  });

  test('autoscaled replicas and an injected CA bundle are left alone', async () => {
    const stack = await LiveStack.create();
    await stack.runPods();
    const hook = {
      name: 'none.example.com',
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      failurePolicy: 'Ignore',
    };
    const clientConfig = { url: 'https://127.0.0.1:1/', caBundle: 'Cg==' };
    const type = 'ValidatingWebhookConfiguration.admissionregistration.k8s.io';
    const objects = (version: string) => [
      deployment('web', { version }, {}, { replicas: 1 }),
      object(
        'admissionregistration.k8s.io/v1',
        'ValidatingWebhookConfiguration',
        stack.namespace,
        { version },
        { webhooks: [{ ...hook, clientConfig }] },
      ),
    ];
    expect(await stack.apply(objects('1'))).toMatchObject({ code: 0 });
    await stack.patch(
      'Deployment',
      'web',
      { spec: { replicas: 2 } },
      { subresource: 'scale', manager: 'kube-controller-manager' },
    );
    await stack.patch(
      type,
      stack.namespace,
      { webhooks: [{ ...hook, clientConfig: { ...clientConfig, caBundle: 'Y2E=' } }] },
      { manager: 'cainjector' },
    );

    expect(await stack.apply(objects('2'), '--force-conflicts')).toMatchObject({ code: 0 });
    expect(await stack.get('Deployment', 'web')).toMatchObject({
      metadata: { annotations: { version: '2' } },
      spec: { replicas: 2 },
    });
    expect((await stack.get(type, stack.namespace)).webhooks[0].clientConfig.caBundle).toBe('Y2E=');
  });

  test('an object that has lost its ownership annotation, or gained a keep annotation, is not deleted', async () => {
    const stack = await LiveStack.create();
    await stack.apply(['replaced', 'marked', 'plain'].map((name) => configMap(name)));
    await stack.remove('ConfigMap', 'replaced');
    await stack.create(configMap('replaced'));
    await stack.patch('ConfigMap', 'marked', { metadata: { annotations: { 'tideway.dev/keep': 'true' } } });
    expect(await stack.run('delete')).toMatchObject(failing(2, 'stderr', /deletes 1 object.*--yes/));
    expect(await stack.run('delete', '--yes')).toMatchObject({ code: 0 });
    expect(await stack.names('ConfigMap')).toEqual(['marked', 'replaced']);
  });

  test("the stack's own Namespace comes first and goes last, with what its pods leave behind", async () => {
    const stack = new LiveStack();
    await stack.runPods();
    expect(await stack.apply([deployment('web'), namespaceOf(stack)])).toMatchObject({ code: 0 });
    expect(await stack.run('delete', '--yes')).toMatchObject({ code: 0 });
    expect(await stack.get('Namespace', stack.namespace)).toBeUndefined();
    expect(await stack.run('delete', '--yes')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('no stack app'),
    });
  });

  test("a Namespace or a CRD that holds someone else's objects goes only with --force", async ({ expect }) => {
    const [stack, group] = [new LiveStack(), `${freshName()}.example.com`];
    expect(await stack.apply([namespaceOf(stack), definition(group, 'Widget'), configMap('ours')])).toMatchObject({
      code: 0,
    });
    await expect.poll(() => stack.address(`Widget.${group}`)).toBeDefined();
    await stack.create(object(`${group}/v1`, 'Widget', 'theirs'));
    expect(await stack.run('delete', '--yes')).toMatchObject(failing(1, 'stdout', /Widget \S*theirs.*--force/));
    expect(await stack.names('ConfigMap')).toEqual([]);
    expect(await stack.get(`Widget.${group}`, 'theirs')).toBeDefined();
    expect((await stack.run('why')).stdout).toMatch(/app is Deleting[^]*Widget \S*theirs/);

    expect(await stack.run('delete', '--yes', '--force')).toMatchObject({ code: 0 });
    expect(await stack.get('Namespace', stack.namespace)).toBeUndefined();
  });

  test('a finalizer is removed only where the object asks for it, and that is reported', async () => {
    const stack = await LiveStack.create();
    const held = configMap('held', { 'tideway.dev/release-finalizers': 'example.com/stuck after 1s' });
    await stack.apply([held]);
    await stack.patch('ConfigMap', 'held', { metadata: { finalizers: ['example.com/stuck', 'example.com/other'] } });
    const run = stack.start('delete', '--yes');
    const live = await stack.awaitObject('ConfigMap', 'held', ({ metadata }) => metadata.finalizers.length === 1);
    expect(live.metadata.finalizers).toEqual(['example.com/other']);
    await stack.patch('ConfigMap', 'held', { metadata: { finalizers: null } });
    expect(await run.finished).toMatchObject(failing(0, 'stderr', /released .*removing example.com\/stuck after 1.0s/));
  });

  test('a claim is made again only with --allow-delete, and never if it is to be kept', async () => {
    const stack = await LiveStack.create();
    const claim = (mode: string, more = {}) => {
      const marks = { 'tideway.dev/recreate': 'true', 'tideway.dev/ready-when': 'true', ...more };
      return [
        object('v1', 'PersistentVolumeClaim', 'data', marks, {
          spec: { accessModes: [mode], resources: { requests: { storage: '1Gi' } } },
        }),
      ];
    };
    await stack.apply(claim('ReadWriteOnce'));
    const uidOf = async () => (await stack.get('PersistentVolumeClaim', 'data')).metadata.uid;
    const before = await uidOf();
    expect(await stack.apply(claim('ReadWriteMany'), '--yes')).toMatchObject(failing(1, 'stdout', /--allow-delete/));
    const kept = claim('ReadWriteMany', { 'tideway.dev/keep': 'true' });
    expect(await stack.apply(kept, '--allow-delete', 'pvc')).toMatchObject(
      failing(1, 'stdout', /marked tideway.dev\/keep/),
    );
    expect(await uidOf()).toBe(before);
    expect(await stack.apply(claim('ReadWriteMany'), '--allow-delete', 'pvc')).toMatchObject({ code: 0 });
    expect(await uidOf()).not.toBe(before);
  });

  test("a CRD in a chart's crds/ is shared between stacks, and outlasts them", async () => {
    const [first, second, group] = [new LiveStack(), new LiveStack(), `${freshName()}.example.com`];
    const chart = {
      'Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
      'crds/widget.yaml': asYaml([definition(group, 'Widget')]),
      'templates/widget.yaml': asYaml([object(`${group}/v1`, 'Widget', 'one')]),
    };
    for (const stack of [first, second]) expect(await stack.apply(chart)).toMatchObject({ code: 0 });
    for (const stack of [second, first])
      expect(await stack.run('delete', '--yes')).toMatchObject(failing(0, 'stdout', /1 deleted/));
    expect(await first.get('CustomResourceDefinition', `widgets.${group}`)).toBeDefined();
  });

  test('a first install with a misspelt field or namespace writes nothing', async () => {
    const stack = new LiveStack();
    const misspelt = [configMap('fine'), deployment('web', {}, {}, { replcas: 2 })];
    expect(await stack.apply(misspelt)).toMatchObject(failing(1, 'stdout', /replcas/));
    const astray = { ...configMap('astray'), metadata: { name: 'astray', namespace: freshName() } };
    expect(await stack.apply([configMap('fine'), astray])).toMatchObject(
      failing(2, 'stderr', /Namespace \S+ does not exist/),
    );
    expect(await stack.get('Namespace', stack.namespace)).toBeUndefined();
  });

  test("a refusal fails at once, and never quotes a Secret's value", async () => {
    const stack = await LiveStack.create();
    const { code, stdout, stderr } = await stack.apply([
      object('v1', 'Secret', 'pin', {}, { stringData: { pin: 73914682 } }),
    ]);
    expect(code).toBe(1);
    expect(stdout).toMatch(/Secret \S+pin: .*expected string/);
    expect(stdout + stderr).not.toMatch(/73914682|7\.39/);
  });
});
