import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { describe, test } from 'vitest';
import { folderWith, startTideway, tideway } from '../../cli.ts';
import { cluster, eventually, freshName, plane } from '../../control-plane/live.ts';
import { LiveStack, pathOf } from '../../engine/live-stack.ts';
import { configMap, GATED } from '../../engine/objects.ts';
import { runSuiteOperator } from '../../engine/suite-operator.ts';

const context = (load(readFileSync(plane.kubeconfig, 'utf8')) as any)['current-context'];
const env = { KUBECONFIG: plane.kubeconfig };
const learn = ({ namespace }: LiveStack, path: string, ...flags: string[]) =>
  startTideway(['learn', '-f', path, '--disposable', context, '-n', namespace, '--settle', '1s', ...flags], { env });

describe.concurrent('learn --disposable', () => {
  test('with no rule written, check then finds that no wave number serves the Suite', async (task) => {
    const { expect, onTestFinished } = task;
    const [stack, folder] = [await LiveStack.create(), folderWith({})];
    const [namespace, group] = [freshName(), `${freshName()}.example.com`];
    cpSync('examples/suite', folder, { recursive: true });
    const parts = ['kinds', 'suite', 'mongo', 'licence'].map((app) => `apps/${app}/manifests.yaml`);
    for (const file of ['tideway.yaml', 'wave-130.yaml', 'wave-140.yaml', ...parts]) {
      const text = readFileSync(join(folder, file), 'utf8')
        .replace(/^rules:\n( .*\n)+/m, '')
        .replaceAll('suite.example.com', group)
        .replace(/(namespace: |kind: Namespace\nmetadata:\n {2}name: )suite/g, `$1${namespace}`);
      writeFileSync(join(folder, file), text);
    }
    const check = (wave: number, ...flags: string[]) =>
      tideway(['check', join(folder, `wave-${wave}.yaml`), '--root', folder, ...flags]);
    expect((await check(140)).code).toBe(0);

    onTestFinished(runSuiteOperator(cluster, group, namespace));
    const learned = await learn(stack, join(folder, 'wave-140.yaml'), '--root', folder).finished;
    expect(learned).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/Trial 2 \(about \S+ left\): delete Config/),
    });
    expect((load(learned.stdout) as any).rules.map(({ name }) => name)).toEqual([
      'config-licence-delete-needs-suite-main',
      'config-mongo-delete-needs-suite-main',
      'suite-main-needs-config-licence',
      'suite-main-needs-config-mongo',
    ]);
    expect(await stack.get('Namespace', namespace)).toBeUndefined();
    expect(await stack.get('CustomResourceDefinition', `suites.${group}`)).toBeUndefined();
    expect([...(await stack.names('Secret')), ...(await stack.names('Lease'))]).toEqual([]);

    const rules = ['--rules', join(folderWith({ 'learned.yaml': learned.stdout }), 'learned.yaml')];
    const [late, early] = await Promise.all([check(140, ...rules), check(130, ...rules, '--strict')]);
    expect(late).toMatchObject({ code: 1, stdout: expect.stringMatching(/deadlock[^]*learned/) });
    expect(early).toMatchObject({ code: 1, stdout: expect.stringMatching(/race[^]*teardown[^]*learned/) });
    for (const { stdout } of [late, early]) expect(stdout).toMatch(/No\s+wave\s+number\s+satisfies\s+both/);
  });

  test('Ctrl-C leaves nothing behind, and nor does kill -9 with a second run', async ({ expect }) => {
    const stack = await LiveStack.create();
    const path = pathOf([configMap('plain'), configMap('never', GATED)]);
    const killed = learn(stack, path);
    await stack.awaitObject('ConfigMap', 'plain');
    killed.child.kill('SIGKILL');
    await killed.finished;
    const first = await stack.uidOf('ConfigMap', 'plain');
    // This spares the wait for the dead run's Lease to lapse.
    await stack.remove('Lease', (await stack.names('Lease'))[0]);

    const second = learn(stack, path);
    await eventually(() => expect(second.sofar.stderr).toMatch(/earlier experiment[^]*Installing/));
    await stack.awaitObject('ConfigMap', 'plain', ({ metadata }) => metadata.uid !== first);
    second.child.kill('SIGINT');
    expect(await second.finished).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/rules: \[][^]*Interrupted/),
    });
    for (const kind of ['ConfigMap', 'Secret', 'Lease']) expect(await stack.names(kind)).toEqual([]);
  });

  test('it never falls back on the current context', async ({ expect }) => {
    const stack = await LiveStack.create();
    const start = ['learn', '-f', pathOf([configMap('plain')]), '-n', stack.namespace];
    const wrong = [
      [],
      ['--disposable', ''],
      ['--disposable', 'other'],
      ['--disposable', context, '--context', context],
    ];
    for (const flags of wrong) expect((await tideway([...start, ...flags], { env })).code).toBe(2);
    expect(await stack.writes()).toEqual([]);
  });
});
