import { beforeAll, describe, expect, test } from 'vitest';
import { eventually, freshName } from '../control-plane/live.ts';
import { LiveStack } from '../engine/live-stack.ts';
import { asYaml, configMap, definition, object, wave } from '../engine/objects.ts';

const GROUP = `${freshName()}.example.com`;
const WIDGET = `Widget.${GROUP}`;
const PROMETHEUS = 'Prometheus.monitoring.coreos.com';
const widget = (version: number) => object(`${GROUP}/v1`, 'Widget', 'w', {}, { spec: { version } });

beforeAll(async () => {
  const stack = await LiveStack.create();
  const definitions = [definition(GROUP, 'Widget'), definition('monitoring.coreos.com', 'Prometheus')];
  for (const { spec } of definitions) spec.versions[0].subresources = { status: {} };
  expect(await stack.apply(definitions)).toMatchObject({ code: 0 });
});

/** Writes a status as the operator would, once the object is at that generation. */
async function report(stack: LiveStack, generation: number, status: object, type = WIDGET) {
  await stack.awaitObject(type, 'w', ({ metadata }) => metadata.generation === generation);
  await stack.patch(type, 'w', { status }, { subresource: 'status' });
}

const says = (run: ReturnType<LiveStack['start']>, text: string) =>
  eventually(() => expect(run.sofar.stderr).toContain(text), 150_000);

describe.concurrent('a custom resource', () => {
  test('that turns Failed is rolled back, and the Failed that it leaves does not stop the rollback', async () => {
    const stack = await LiveStack.create();
    const install = stack.startApply([widget(1)]);
    await report(stack, 1, { phase: 'Running' });
    expect(await install.finished).toMatchObject({ code: 0 });

    const upgrade = stack.startApply([widget(2), configMap('later', wave(1))], '--rollback-on-failure', '--yes');
    await report(stack, 2, { phase: 'Failed', message: 'no such version' });
    await says(upgrade, 'its status is from before this change');
    await report(stack, 3, { phase: 'Running', message: null });
    const { code, stdout } = await upgrade.finished;
    expect(stdout).toMatch(/status.phase is Failed: no such\s+version/);
    expect(stdout).toContain('Rolled back to revision 1.');
    expect([code, await stack.names('ConfigMap')]).toEqual([1, []]);
  });

  test("waits under a shipped rule until its condition is of the new spec's generation", async ({ expect }) => {
    const stack = await LiveStack.create();
    const server = (version: string) => [
      object('monitoring.coreos.com/v1', 'Prometheus', 'w', {}, { spec: { version } }),
    ];
    const available = (observedGeneration: number) =>
      report(
        stack,
        observedGeneration,
        { conditions: [{ type: 'Available', status: 'True', observedGeneration }] },
        PROMETHEUS,
      );
    await Promise.all([stack.apply(server('v1')), available(1)]);
    const upgrade = stack.startApply(server('v2'));
    await says(upgrade, 'has not yet seen this change');
    // The ledger's states are written in batches, so it says Reconciling for a moment after the write.
    await expect.poll(() => stack.status()).toMatchObject({ status: 'NotReady' });
    await available(2);
    expect(await upgrade.finished).toMatchObject({ code: 0 });
  });

  test('whose status cannot be read is named with a rule, and waits under --require-verified', async () => {
    const stack = await LiveStack.create();
    const [{ code, stdout }] = await Promise.all([stack.apply([widget(1)]), report(stack, 1, { phase: 'Sunny' })]);
    expect(stdout).toMatch(
      /Unverified.*\n.*Widget \S+w: status.phase is Sunny\n[^]*readyWhen: self.status.phase == 'Sunny'/,
    );
    expect(code).toBe(0);
    const { unverified } = JSON.parse((await stack.apply([widget(1)], '--format', 'json')).stdout);
    expect(unverified).toMatchObject([{ object: { name: 'w' }, rule: expect.stringContaining(`group: ${GROUP}`) }]);

    const strict = stack.startApply([widget(1)], '--require-verified', '--format', 'json');
    await says(strict, 'it is unverified');
    await report(stack, 1, { phase: 'Ready' });
    expect(JSON.parse((await strict.finished).stdout)).toMatchObject({ result: 'ready', unverified: [] });
  });

  test("is judged by its Kustomization's healthCheckExprs under --follow, and so is a ConfigMap", async () => {
    const stack = await LiveStack.create();
    const healthCheckExprs = [
      { apiVersion: `${GROUP}/v1`, current: 'false', failed: "status.phase == 'Running'" },
      { apiVersion: 'v1', kind: 'ConfigMap', current: 'has(data.open)' },
    ];
    const sourceRef = { kind: 'GitRepository', name: 'flux-system' };
    const spec = { path: './app', targetNamespace: stack.namespace, sourceRef, wait: true, healthCheckExprs };
    const root = object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', 'app', {}, { spec });
    const files = { 'root.yaml': asYaml([root]), 'app/all.yaml': asYaml([widget(1), configMap('gate')]) };
    const run = stack.startApply(files, '--follow');
    await says(run, 'gate: none of its healthCheckExprs is true');
    await report(stack, 1, { phase: 'Running' });
    expect(await run.finished).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("`status.phase == 'Running'`"),
    });
  });
});
