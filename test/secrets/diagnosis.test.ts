import { expect, test } from 'vitest';
import { ApiError } from '../../src/cluster/port.ts';
import { podIn, Scene } from '../diagnose/setup.ts';
import { object } from '../diagnose/stuck-states.ts';

const PASSWORD = 'marker-of-another-team';
const secret = object('v1', 'Secret', 'theirs', { data: { password: btoa(PASSWORD) } });
const container = (more: object) => ({ containers: [{ name: 'app', image: 'example.test/app:1', ...more }] });
const BY_ENV_FROM = container({ envFrom: [{ secretRef: { name: 'theirs' } }] });
const endedWith = (message: string, spec: object) =>
  podIn('p', { state: { terminated: { exitCode: 1, reason: 'Error', message } } }, { spec, phase: 'Failed' });

test.for<[string, object]>([
  ['env', container({ env: [{ name: 'P', valueFrom: { secretKeyRef: { name: 'theirs', key: 'password' } } }] })],
  ['envFrom', BY_ENV_FROM],
  ['a volume', { volumes: [{ name: 'v', secret: { secretName: 'theirs' } }] }],
  ['a projected volume', { volumes: [{ name: 'v', projected: { sources: [{ secret: { name: 'theirs' } }] } }] }],
])('a Secret that a pod takes by %s is masked before its message is cut', async ([, spec]) => {
  const scene = await Scene.of(secret, endedWith(`${'.'.repeat(540)} ${PASSWORD} ${'.'.repeat(99)}`, spec));
  const { text } = await scene.why('pod/p');
  expect(text).toContain('. *** .');
  expect(text).not.toContain('marker');
});

test('a termination message is left out if a Secret of the pod cannot be read', async () => {
  const scene = await Scene.of(secret, endedWith(`login ${PASSWORD}`, BY_ENV_FROM));
  const get = (address) =>
    address.type.kind === 'Secret' ? Promise.reject(new ApiError(403, 'Forbidden', 'no')) : scene.cluster.get(address);
  const { text, unseen } = await scene.why('pod/p', { get });
  expect(text).toMatch(/exit code 1\): \[not shown/);
  expect(text).not.toContain('marker');
  expect(unseen).toMatchObject([{ code: 'forbidden', message: expect.stringContaining('Secret default/theirs') }]);
});

test("a probe's output in an Event is masked", async () => {
  const scene = await Scene.of(secret);
  const pod = await scene.add(podIn('p', { state: { running: {} } }, { spec: BY_ENV_FROM, phase: 'Running' }));
  const involvedObject = { kind: 'Pod', namespace: 'default', name: 'p', uid: pod.metadata.uid };
  const message = `Readiness probe failed: wrong password ${PASSWORD}`;
  await scene.add(object('v1', 'Event', 'e', { involvedObject, type: 'Warning', reason: 'Unhealthy', message }));
  expect((await scene.why('pod/p')).text).toContain('wrong password ***');
});
