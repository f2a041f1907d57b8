// `plan` and `apply` compare an update with the stored revision. The API server holds the facts about CRDs to account.
import { describe, test } from 'vitest';
import { hasStatus } from '../../src/cluster/port.ts';
import { misfitsIn } from '../../src/kube/crd-schema.ts';
import { refusedCrdChanges } from '../../src/kube/crd.ts';
import { addressOf, cluster, eventually, freshName } from '../control-plane/live.ts';
import { LiveStack } from './live-stack.ts';
import { definition, job, object, wave } from './objects.ts';

/** The first version is the storage version. */
function widgets(group: string, names: string[], annotations = {}, more = {}) {
  const crd = definition(group, 'Widget', annotations);
  const versions = names.map((name, index) => ({ ...crd.spec.versions[0], name, storage: index === 0 }));
  return { ...crd, spec: { ...crd.spec, versions, ...more } };
}

describe.concurrent('an update', () => {
  test('warns before its first write of a key that a hook needs too early', async ({ expect }) => {
    const stack = await LiveStack.create();
    const secret = (stringData) => object('v1', 'Secret', 'db', {}, { stringData });
    const reading = (key: string) => {
      const hook = job('migrate', { 'helm.sh/hook': 'pre-upgrade' });
      hook.spec.template.spec.containers[0].env = [{ name: 'V', valueFrom: { secretKeyRef: { name: 'db', key } } }];
      return [secret({ user: 'admin', url: 'hunter2-hunter2' }), hook];
    };
    expect(await stack.apply([secret({ user: 'admin' })])).toMatchObject({ code: 0 });

    const [early, fine] = await Promise.all(['url', 'user'].map((key) => stack.planJson(reading(key))));
    expect(fine.warnings).toEqual([]);
    expect(early.warnings).toMatchObject([{ message: expect.stringContaining('update cannot finish') }]);

    const run = stack.startApply(reading('url'));
    await stack.awaitObject('Job', 'migrate');
    await stack.runPods();
    const { stdout, stderr } = await run.finished;
    expect(stderr).toMatch(/^warning: .*\n\n.*Job migrate does not complete until Secret db has the key url/);
    expect(stdout + stderr + JSON.stringify(early)).not.toContain('hunter2');
  });

  test('writes a CRD of a later wave before the object that needs its new version', async ({ expect }) => {
    const [stack, group] = [await LiveStack.create(), `${freshName()}.example.com`];
    const revision = (versions: string[]) => [
      object(`${group}/${versions.at(-1)}`, 'Widget', 'one'),
      widgets(group, versions, wave(1)),
    ];
    expect(await stack.apply(revision(['v1']))).toMatchObject({ code: 0 });
    const { code, stderr } = await stack.apply(revision(['v1', 'v2']));
    expect({ code, warns: stderr.includes('warning') }).toEqual({ code: 0, warns: false });
    const { managedFields } = (await stack.get(`Widget.${group}`, 'one')).metadata;
    expect(managedFields).toMatchObject([{ manager: 'tideway', apiVersion: `${group}/v2` }]);
  });
});

const isRefused = (write: Promise<unknown>) =>
  write.then(
    () => false,
    (error) => hasStatus(error, 422, 500) || Promise.reject(error),
  );

describe.concurrent('the API server', () => {
  test.for([
    { versions: ['v2'] },
    { versions: ['v1'] },
    { versions: ['v2', 'v1'] },
    { versions: ['v1', 'v2'], more: { preserveUnknownFields: true } },
  ])('refuses a CRD of v1 and v2 that becomes %j exactly if we say so', async ({ versions, more }, { expect }) => {
    const group = `${freshName()}.example.com`;
    const [before, after] = [widgets(group, ['v1', 'v2']), widgets(group, versions, {}, more)];
    const address = await addressOf(before.apiVersion, before.kind, '', before.metadata.name);
    await cluster.apply(address, before);
    const isCertain = refusedCrdChanges(before, after).some((change) => change.isCertain);
    expect(await isRefused(cluster.apply(address, after))).toBe(isCertain);
  });

  test('refuses exactly the fields and values that have no place in a schema', async ({ expect }) => {
    const [stack, group] = [await LiveStack.create(), `${freshName()}.example.com`];
    const crd = widgets(group, ['v1']);
    const properties = {
      size: { type: 'string', enum: ['s'] },
      parts: { type: 'array', items: { type: 'object', properties: { name: { type: 'string' } } } },
      labels: { type: 'object', additionalProperties: { type: 'string' } },
      free: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true },
    };
    const spec = { type: 'object', properties };
    crd.spec.versions[0].schema = { openAPIV3Schema: { type: 'object', properties: { spec } } };
    await stack.create(crd);
    const widget = (fields) => object(`${group}/v1`, 'Widget', 'one', {}, { spec: fields });
    await eventually(() => stack.create(widget({})));
    const address = (await stack.address(`Widget.${group}`, 'one'))!;
    const samples = [
      { size: 's' },
      { size: 'm' },
      { colour: 'red' },
      { parts: [{ name: 'a' }] },
      { parts: [{ id: 1 }] },
    ];
    for (const body of [...samples, { labels: { a: 'b' } }, { free: { a: 1 } }].map(widget))
      expect([body.spec, await isRefused(cluster.apply(address, body))]).toEqual([
        body.spec,
        misfitsIn(body, crd, 'v1').length > 0,
      ]);
  });
});
