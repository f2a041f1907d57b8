import { expect, test } from 'vitest';
import { conditions, held, ownedBy, podIn, Scene } from './setup.ts';
import { claim, deployment, mounting, object, podSpec } from './stuck-states.ts';

const pullSecret = { imagePullSecrets: [{ name: 'registry' }] };
const unscheduled = (message, spec = {}) =>
  object('v1', 'Pod', 'p', {
    spec: podSpec(spec),
    status: conditions('PodScheduled', 'False', message, 'Unschedulable'),
  });
const lazyClass = object('storage.k8s.io/v1', 'StorageClass', 'lazy', {
  provisioner: 'disks.example.com',
  volumeBindingMode: 'WaitForFirstConsumer',
});
const warning = (name, { metadata: { uid } }, message, lastTimestamp = '2026-01-01T00:00:00Z') =>
  object('v1', 'Event', name, {
    involvedObject: { uid },
    type: 'Warning',
    reason: 'Unhealthy',
    message,
    lastTimestamp,
  });

test('a failed pull names the image, and the pull secret if that is missing', async () => {
  const failing = held('ImagePullBackOff', 'Back-off pulling image');
  const scene = await Scene.of(podIn('bare', failing), podIn('private', failing, { spec: pullSecret }));
  const bare = await scene.why('po/bare');
  expect(bare.texts).toEqual(['Pod bare cannot run: container app is in ImagePullBackOff: Back-off pulling image']);
  expect(bare.repairs[0]!.text).toContain('example.test/app:1');
  expect((await scene.why('po/private')).texts.at(-1)).toBe('Secret registry does not exist in namespace default');
});

test('a crash loop is not blamed on what the pod no longer needs', async () => {
  const crash = (reason, exitCode) => ({
    ...held('CrashLoopBackOff'),
    restartCount: 7,
    lastState: { terminated: { reason, exitCode } },
  });
  const spec = { ...pullSecret, volumes: [{ name: 'v', configMap: { name: 'since-deleted' } }] };
  const scene = await Scene.of(
    podIn('p', crash('Error', 3), { spec, phase: 'Running' }),
    podIn('big', crash('OOMKilled', 137), { phase: 'Running' }),
  );
  expect((await scene.why('pod/p')).text).toMatchInlineSnapshot(`
    "Pod default/p is not ready: container app is in CrashLoopBackOff

      root cause: Pod p cannot run: container app is in CrashLoopBackOff
        It last ended with Error (exit code 3), and has restarted 7 times.

    Repairs, the safest first:
      1. Read the log of Pod default/p.
           kubectl logs pod/p -n default -c app --previous"
  `);
  expect((await scene.why('pod/big')).repairs[0]!.text).toContain('memory limit');
});

test('an optional reference is no cause', async () => {
  const spec = { volumes: [{ name: 'v', secret: { secretName: 'extra', optional: true } }] };
  const scene = await Scene.of(podIn('p', held('ContainerCreating'), { spec }));
  expect((await scene.why('pod/p')).texts).toEqual(['Pod p has not started on node n1']);
});

test('a missing Secret leads on to the Certificate that makes it, and to its Issuer', async () => {
  const spec = { secretName: 'tls', issuerRef: { name: 'ca' } };
  const scene = await Scene.of(
    podIn('p', held('ContainerCreating'), { spec: { volumes: [{ name: 'v', secret: { secretName: 'tls' } }] } }),
    object('cert-manager.io/v1', 'Certificate', 'site', { spec, status: conditions('Ready', 'False') }),
  );
  const { texts, chain } = await scene.why('pod/p');
  expect(texts).toEqual([
    'Pod p is not ready until Secret tls exists',
    'Secret tls does not exist until Certificate site is ready',
    'Certificate site is not ready until Issuer ca is ready',
    'Issuer ca does not exist in namespace default',
  ]);
  expect(chain[2]!.imposedBy).toBe('rule cert-manager-certificate-issuer');
});

test('a claim that waits for an unschedulable pod is not blamed for that pod', async () => {
  const scene = await Scene.of(
    lazyClass,
    claim('c', { storageClassName: 'lazy' }),
    unscheduled('0/3 nodes are available: 3 Insufficient cpu.', mounting('c')),
  );
  const { texts, loopsTo } = await scene.why('pvc/c');
  expect(texts).toEqual([
    'PersistentVolumeClaim c is not bound until Pod p is given a node',
    expect.stringMatching(/^Pod p cannot be scheduled: .*Insufficient cpu/),
  ]);
  expect(loopsTo).toBeUndefined();
});

test('there is no cycle when the scheduler finds no volume for that claim', async () => {
  const message = "0/3 nodes are available: 3 node(s) didn't find available persistent volumes to bind.";
  const scene = await Scene.of(
    lazyClass,
    claim('c', { storageClassName: 'lazy' }),
    unscheduled(message, mounting('c')),
  );
  const { texts, loopsTo } = await scene.why('pod/p');
  expect(texts.at(-1)).toContain('persistent volumes to bind');
  expect(loopsTo).toBeUndefined();
});

test.each([
  [{ storageClassName: 'lazy' }, 'binds a claim only for its first consumer, and no pod uses it'],
  [{ storageClassName: 'eager' }, 'disks.example.com has made no volume for it'],
  [{}, 'it has no storage class, and no volume fits it'],
  [{ volumeName: 'disk' }, 'PersistentVolume disk does not exist'],
])('an unbound claim with %j', async (spec, cause) => {
  const eager = object('storage.k8s.io/v1', 'StorageClass', 'eager', { provisioner: 'disks.example.com' });
  const scene = await Scene.of(lazyClass, eager, claim('c', spec));
  expect((await scene.why('pvc/c')).texts.at(-1)).toContain(cause);
});

test('an unschedulable pod that also lacks a Secret has both causes', async () => {
  const scene = await Scene.of(
    unscheduled('3 Insufficient cpu.', { volumes: [{ name: 'v', secret: { secretName: 's' } }] }),
  );
  const { texts, others } = await scene.why('pod/p');
  expect(texts.at(-1)).toContain('Secret s does not exist');
  expect(others.map(({ chain }) => chain[0]!.text)).toEqual([expect.stringContaining('Insufficient cpu')]);
});

test("a failing probe is explained by the pod's latest Event, not by that of an earlier pod of its name", async () => {
  const scene = await Scene.of();
  const pod = await scene.add(podIn('p', { state: { running: {} } }, { phase: 'Running' }));
  await scene.add(warning('a', pod, 'Readiness probe failed: 503', '2026-01-01T00:02:00Z'));
  await scene.add(warning('b', pod, 'Startup probe failed'));
  await scene.add(warning('c', { metadata: { uid: 'other' } }, 'Stale', '2026-01-01T00:09:00Z'));
  expect((await scene.why('pod/p')).chain).toMatchObject([
    { text: 'Pod p is running but not Ready', because: 'Event Unhealthy: Readiness probe failed: 503' },
  ]);
});

test('a pod that terminates on a lost node leads to the node, and says what forcing it risks', async () => {
  const pod = podIn(
    'p',
    { state: { running: {} } },
    { phase: 'Running', metadata: { finalizers: ['kubernetes.io/stand-in'] } },
  );
  const scene = await Scene.of(
    pod,
    object('v1', 'Node', 'n1', { status: conditions('Ready', 'Unknown', 'Kubelet stopped posting node status.') }),
  );
  await scene.delete(pod);
  // The embedded cluster has no grace periods.
  const get = async (address) => {
    const live = await scene.cluster.get(address);
    return live && { ...live, metadata: { ...live.metadata, finalizers: [], deletionGracePeriodSeconds: 30 } };
  };
  const { texts, repairs } = await scene.why('pod/p', { get });
  expect(texts).toEqual([
    'Pod p does not go away until Node n1 is ready',
    'Node n1 is not ready: Ready=Unknown: Kubelet stopped posting node status.',
  ]);
  expect(repairs.at(-1)).toMatchObject({ risk: 'destructive', leaves: expect.stringContaining('may go on running') });
});

test('many pods with one fault are one cause, and another fault is another', async () => {
  const scene = await Scene.of();
  const set = await scene.add({
    ...deployment('db', podSpec(), 31),
    kind: 'StatefulSet',
    status: { observedGeneration: 1 },
  });
  const metadata = { labels: { app: 'db' }, ...ownedBy(set) };
  for (let i = 0; i < 30; i++)
    await scene.add(podIn(`db-${i}`, held(i % 2 ? 'ErrImagePull' : 'ImagePullBackOff'), { metadata }));
  await scene.add(
    podIn('db-x', held('CreateContainerConfigError', "couldn't find key user in Secret default/db"), { metadata }),
  );
  const { chain, others } = await scene.why('sts/db');
  expect(chain[0]!.because).toContain('29 more of its pods are in the same state');
  expect(others.map((trail) => trail.chain.at(-1)!.text)).toEqual([expect.stringContaining("couldn't find key user")]);
});
