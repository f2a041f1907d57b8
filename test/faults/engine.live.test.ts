import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'vitest';
import { folderWith, startTideway } from '../cli.ts';
import { findProgram, startControlPlane } from '../control-plane/control-plane.ts';
import { plane } from '../control-plane/live.ts';
import { LiveStack, pathOf } from '../engine/live-stack.ts';
import { configMap, deployment, GATED, object, wave } from '../engine/objects.ts';
import { seeded } from '../seeded.ts';
import { startProxy, type Verdict } from './proxy.ts';

const KILLS = Number(process.env.KILL_POINTS ?? 8);

const revision = (...names: string[]) =>
  names.map((name, index) => configMap(name, wave(index % 3), { of: names.join() }));
const REVISIONS = [revision('a', 'b', 'c', 'd', 'e'), revision('c', 'd', 'f', 'g', 'h'), revision('a', 'h', 'i')];
const kubeconfigOf = (text: string) => ['--kubeconfig', join(folderWith({ config: text }), 'config')];
const isWrite = (headers) => headers[':method'] !== 'GET';

describe.concurrent('on a real API server', () => {
  test.for(Array.from({ length: KILLS }, (_, seed) => seed))(
    'kill -9 at random point %i leaks nothing',
    async (seed, { expect, onTestFinished }) => {
      const { between, pick } = seeded(seed);
      const stack = await LiveStack.create();
      const victim = pick(['install', 'update', 'teardown']);
      if (victim !== 'install') expect(await stack.apply(REVISIONS[0])).toMatchObject({ code: 0 });
      // Even the shortest of the three makes this many writes.
      let writesLeft = between(0, victim === 'update' ? 12 : 8);
      const moment = pick(['drop', 'swallow']);
      const proxy = await startProxy(plane, (headers): Verdict => {
        if (!isWrite(headers) || writesLeft-- !== 0) return 'pass';
        if (moment === 'drop') run.child.kill('SIGKILL');
        return moment;
      });
      onTestFinished(proxy.stop);
      proxy.onSwallowed = () => run.child.kill('SIGKILL');
      const flags = ['--yes', ...kubeconfigOf(proxy.kubeconfigFor())];
      const run = victim === 'teardown' ? stack.start('delete', ...flags) : stack.startApply(REVISIONS[1], ...flags);
      expect(await run.finished).toMatchObject({ code: null });

      expect(await stack.apply(REVISIONS[2], '--yes')).toMatchObject({ code: 0 });
      expect(await stack.names('ConfigMap')).toEqual(['a', 'h', 'i']);
      expect((await stack.get('ConfigMap', 'h')).data).toEqual({ of: 'a,h,i' });
    },
  );

  test('a run outlasts cut connections, throttling and errors', async ({ expect, onTestFinished }) => {
    const stack = await LiveStack.create();
    await stack.runPods();
    const { chance, pick } = seeded(1);
    let requests = 0;
    const proxy = await startProxy(plane, () => {
      if (++requests % 25 === 0) setImmediate(proxy.cut);
      return chance(10) ? pick([429, 500, 503]) : 'pass';
    });
    onTestFinished(proxy.stop);
    const flags = kubeconfigOf(proxy.kubeconfigFor());
    expect(await stack.apply([...REVISIONS[0], deployment('web', wave(1))], ...flags)).toMatchObject({ code: 0 });
    expect(await stack.run('delete', '--yes', ...flags)).toMatchObject({ code: 0 });
    expect(requests).toBeGreaterThan(50);
    for (const kind of ['ConfigMap', 'Deployment', 'Secret']) expect(await stack.names(kind)).toEqual([]);
  });

  test('a token that expires in mid-run is renewed', async ({ expect, onTestFinished }) => {
    const stack = await LiveStack.create();
    const file = join(folderWith({}), 'credential');
    const issue = (token: string) => {
      writeFileSync(
        file,
        JSON.stringify({ apiVersion: 'client.authentication.k8s.io/v1', kind: 'ExecCredential', status: { token } }),
      );
      return `Bearer ${token}`;
    };
    let valid = issue('first');
    const proxy = await startProxy(plane, ({ authorization }) => (authorization === valid ? 'pass' : 401));
    onTestFinished(proxy.stop);
    const user = {
      exec: { apiVersion: 'client.authentication.k8s.io/v1', command: 'cat', args: [file], interactiveMode: 'Never' },
    };
    const run = stack.startApply(
      [configMap('slow', GATED), configMap('after', wave(1))],
      ...kubeconfigOf(proxy.kubeconfigFor(user)),
    );
    await stack.awaitObject('ConfigMap', 'slow');
    valid = issue('second');
    await stack.patch('ConfigMap', 'slow', { data: { open: 'yes' } });
    expect(await run.finished).toMatchObject({ code: 0 });
  });

  test('a user with rights in one namespace alone runs a stack there, and is told what they may not do', async ({
    expect,
  }) => {
    const stack = await LiveStack.create();
    await stack.runPods();
    const RBAC = 'rbac.authorization.k8s.io';
    const rules = [{ apiGroups: ['', 'apps', 'coordination.k8s.io'], resources: ['*'], verbs: ['*'] }];
    const roleRef = { apiGroup: RBAC, kind: 'Role', name: 'tenant' };
    await stack.create(object(`${RBAC}/v1`, 'Role', 'tenant', {}, { rules }));
    await stack.create(
      object(
        `${RBAC}/v1`,
        'RoleBinding',
        'tenant',
        {},
        { roleRef, subjects: [{ kind: 'ServiceAccount', name: 'default' }] },
      ),
    );
    const token = execFileSync(findProgram('kubectl'), [
      '--kubeconfig',
      plane.kubeconfig,
      '--cache-dir',
      folderWith({}),
      '-n',
      stack.namespace,
      'create',
      'token',
      'default',
    ]);
    const flags = kubeconfigOf(readFileSync(plane.kubeconfig, 'utf8').replace(plane.token, `${token}`.trim()));
    const claim = object(
      'v1',
      'PersistentVolumeClaim',
      'data',
      { 'tideway.dev/ready-when': 'true' },
      {
        spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
      },
    );
    const objects = [deployment('web'), claim];
    expect(await stack.apply(objects, ...flags)).toMatchObject({ code: 0 });
    const refused = await stack.apply([...objects, object(`${RBAC}/v1`, 'ClusterRole', stack.namespace)], ...flags);
    expect(refused.stdout + refused.stderr).toMatch(/ClusterRole .* is forbidden/);
    expect(await stack.apply(objects, ...flags, '--yes')).toMatchObject({ code: 0 });
    expect(await stack.run('delete', '--yes', ...flags)).toMatchObject({ code: 0 });
    expect(await stack.names('Pod')).toEqual([]);
  });

  test('a run outlasts a restart of the API server', async ({ expect, onTestFinished }) => {
    const own = await startControlPlane();
    onTestFinished(own.stop);
    const path = pathOf([configMap('slow', GATED), configMap('after', wave(1))]);
    const run = startTideway(['apply', 'app', '-f', path, '--kubeconfig', own.kubeconfig]);
    await expect.poll(() => run.sofar.stderr).toMatch(/waiting +ConfigMap default\/slow/);
    await own.restartApiServer();
    const patch = ['patch', 'configmap', 'slow', '-p', '{"data":{"open":"yes"}}'];
    execFileSync(findProgram('kubectl'), ['--kubeconfig', own.kubeconfig, '--cache-dir', folderWith({}), ...patch]);
    expect(await run.finished).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/applied +ConfigMap default\/after/),
    });
  });
});
