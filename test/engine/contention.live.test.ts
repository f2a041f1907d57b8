// The API server and the Deployment controller hold the facts about node ports, quotas and rolling updates to account.
import { describe, test } from 'vitest';
import { mayBeTaken } from '../../src/cluster/retry.ts';
import { amountAt, usageOfPod } from '../../src/kube/quota.ts';
import { overlapOf } from '../../src/kube/rollout.ts';
import { workloadOf } from '../../src/model/workload.ts';
import { addressOf, cluster, eventually } from '../control-plane/live.ts';
import { objectsOf } from '../manifests.ts';
import { LiveStack } from './live-stack.ts';
import { asYaml, deployment, object, service } from './objects.ts';

const parsed = (body) => objectsOf(asYaml([body]), 'app')[0]!;
const serviceWith = (name: string, spec) => ({ ...service(name), spec: { ...service(name).spec, ...spec } });
// The server allocates from the upper part of the range first, so these are free.
const exposed = (name: string, nodePort: number) =>
  serviceWith(name, { type: 'NodePort', ports: [{ port: 80, nodePort }] });
const quota = (hard) => object('v1', 'ResourceQuota', 'room', {}, { spec: { hard } });

async function usedIn(stack: LiveStack, resource: string) {
  return amountAt(await stack.get('ResourceQuota', 'room'), 'status', 'used', resource);
}

describe.concurrent('the API server', () => {
  test('gives a node port and a cluster IP to one Service, and a dry run notices only the port', async ({ expect }) => {
    const stack = await LiveStack.create();
    const { clusterIP } = (await stack.create(exposed('old', 30011))).spec;
    const address = await addressOf('v1', 'Service', stack.namespace, 'new');
    const isRefused = (body, dryRun: boolean) => cluster.apply(address, body, { dryRun }).then(() => false, mayBeTaken);
    const [byPort, byAddress] = [exposed('new', 30011), serviceWith('new', { clusterIP })];
    expect([await isRefused(byPort, true), await isRefused(byPort, false)]).toEqual([true, true]);
    expect([await isRefused(byAddress, true), await isRefused(byAddress, false)]).toEqual([false, true]);
    await stack.remove('Service', 'old');
    expect(await isRefused(byPort, false)).toBe(false);
  });

  test('charges a pod to a quota as we do', async ({ expect }) => {
    const stack = await LiveStack.create();
    const resources = ['pods', 'cpu', 'limits.cpu', 'requests.memory', 'limits.memory'];
    const limits = [
      { type: 'Container', max: { cpu: '2' }, default: { memory: '1Gi' }, defaultRequest: { memory: '64Mi' } },
    ];
    const range = object('v1', 'LimitRange', 'defaults', {}, { spec: { limits } });
    const container = (name: string, given = {}, more = {}) => ({ name, image: 'app:1', resources: given, ...more });
    const web = deployment(
      'web',
      {},
      {
        initContainers: [
          container('sidecar', { requests: { cpu: '100m' } }, { restartPolicy: 'Always' }),
          container('setup', { limits: { memory: '3Gi' } }),
        ],
        containers: [container('bare'), container('limited', { limits: { cpu: 0.25 } })],
      },
    );
    await stack.create(range);
    await stack.create(quota(Object.fromEntries(resources.map((resource) => [resource, '100G']))));
    await eventually(async () => expect(await usedIn(stack, 'pods')).toBe(0));
    await stack.create(web);
    await eventually(async () => expect(await usedIn(stack, 'pods')).toBeGreaterThan(0));
    for (const resource of resources)
      expect([resource, await usedIn(stack, resource)]).toEqual([
        resource,
        usageOfPod(workloadOf(parsed(web))!, resource, [parsed(range)]),
      ]);
  });
});

describe.concurrent('the Deployment controller', () => {
  test.for([
    { replicas: 3 },
    { replicas: 4 },
    { replicas: 1, maxSurge: 0 },
    { replicas: 1, maxUnavailable: '100%' },
    { replicas: 3, maxUnavailable: '34%' },
  ])('keeps as many old pods as we say, with %j', async ({ replicas, ...rollingUpdate }, { expect }) => {
    const stack = await LiveStack.create();
    const web = deployment('web', {}, {}, { replicas, strategy: { rollingUpdate } });
    const kubelet = await stack.runPods();
    await stack.create(web);
    const status = async () => (await stack.get('Deployment.apps', 'web')).status;
    await eventually(async () => expect((await status()).availableReplicas).toBe(replicas));
    await kubelet.stop();
    await stack.patch('Deployment.apps', 'web', { spec: { template: { metadata: { labels: { revision: 'new' } } } } });
    const { pods = 0 } = overlapOf(parsed(web), { before: replicas, after: replicas }) ?? {};
    await eventually(async () => {
      const { updatedReplicas = 0, availableReplicas = 0 } = await status();
      expect([updatedReplicas > 0, availableReplicas]).toEqual([true, pods]);
    });
  });
});

describe.concurrent('apply', () => {
  test('prunes a renamed Service before it gives its node port and its room to the new one', async ({ expect }) => {
    const stack = await LiveStack.create();
    const revision = (name: string) => [quota({ 'services.nodeports': '1' }), exposed(name, 30012)];
    expect(await stack.apply(revision('old'))).toMatchObject({ code: 0 });
    const { code, stderr } = await stack.apply(revision('new'), '--yes');
    expect({ code, stderr }).toEqual({ code: 0, stderr: expect.not.stringContaining('warning') });
    expect(await stack.names('Service')).toEqual(['new']);
  });

  test('warns of a rolling update for which the quota has no room, and it does stick', async ({ expect }) => {
    const stack = await LiveStack.create();
    await stack.runPods();
    const revision = (image: string) => [
      quota({ pods: '1' }),
      deployment('web', {}, { containers: [{ name: 'web', image }] }),
    ];
    expect(await stack.apply(revision('app:1'))).toMatchObject({ code: 0 });
    const run = stack.startApply(revision('app:2'));
    await eventually(async () =>
      expect(JSON.stringify((await stack.get('Deployment.apps', 'web')).status)).toContain('exceeded quota'),
    );
    await stack.patch('ResourceQuota', 'room', { spec: { hard: { pods: '2' } } });
    expect((await run.finished).stderr).toMatch(/^warning: .*cannot finish.*\n\n.*Deployment web can never get pods/);
  });
});
