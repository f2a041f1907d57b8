import { expect, onTestFinished, test } from 'vitest';
import { tideway } from '../cli.ts';
import { runPods } from '../control-plane/kubelet.ts';
import { auditedWrites, cluster } from '../control-plane/live.ts';
import { LiveStack } from './live-stack.ts';
import { runSuiteOperator } from './suite-operator.ts';

const findingsOf = async (file: string) => {
  const { stdout } = await tideway(['check', `examples/suite/${file}`, '--format', 'json']);
  return new Set(JSON.parse(stdout).findings.map(({ phase, kind }) => `${phase} ${kind}`));
};

test('no wave number serves the suite under Argo CD, but Tideway brings it up and takes it down', async () => {
  expect(await findingsOf('wave-140.yaml')).toEqual(new Set(['install deadlock']));
  expect(await findingsOf('wave-130.yaml')).toEqual(new Set(['teardown race']));

  onTestFinished(runSuiteOperator(cluster, 'suite.example.com', 'suite'));
  onTestFinished((await runPods(cluster, 'suite')).stop);
  const stack = await LiveStack.create();
  expect(await stack.apply('examples/suite/wave-140.yaml', '--follow')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('deadlock'),
  });
  expect(await stack.apply('examples/suite/wave-130.yaml', '--follow')).toMatchObject({ code: 0 });
  expect((await stack.status()).status).toBe('Ready');
  expect(await stack.run('delete', '--yes')).toMatchObject({ code: 0 });
  expect(await stack.get('Namespace', 'suite')).toBeUndefined();

  const writes = auditedWrites()
    .filter(
      ({ namespace, user, subresource, status }) =>
        namespace === 'suite' && user === 'admin' && !subresource && status < 300,
    )
    .map(({ verb, resource, name }) => `${verb} ${resource}/${name}`);
  const inOrder = (...steps: string[]) => expect(writes.filter((write) => steps.includes(write))).toEqual(steps);
  for (const name of ['mongo', 'licence']) {
    inOrder(`delete configs/${name}`, `patch jobs/deregister-${name}`, 'delete serviceaccounts/cleanup');
    inOrder(`delete configs/${name}`, 'delete suites/main');
  }
});
