import { describe, expect, test } from 'vitest';
import { ApiError } from '../../src/cluster/port.ts';
import { rehearse } from '../../src/rehearse/rehearse.ts';
import { configMap, definition, deployment, group, job, object, service, wave } from './objects.ts';
import { desiredOf, ID, Rig } from './rig.ts';

/** Rehearses, and tells for each phase whether one event came before another. */
async function rehearsed(objects: unknown[]) {
  const { outcomes, hasFinished } = await rehearse(ID, [desiredOf(objects)], []);
  expect(hasFinished).toBe(true);
  const [install, teardown] = outcomes.map(({ walk, prepared }) =>
    walk.progress.schedule
      .map((event) => prepared.layout.plan.events[event])
      .map(({ step, object }) => `${object?.name} ${step}`),
  );
  const inOrder =
    (log: string[]) =>
    (...events: string[]) =>
      expect(log.filter((event) => events.includes(event))).toEqual(events);
  return { install: inOrder(install), teardown: inOrder(teardown) };
}

describe('what the author declared', () => {
  test.each([
    ['sync waves', wave(-1), wave(1)],
    ['readiness groups', group(1), group(2)],
    ['depends-on', {}, { 'config.kubernetes.io/depends-on': 'apps/namespaces/default/Deployment/first' }],
    ['apply-needs', {}, { 'tideway.dev/apply-needs': 'Deployment/first' }],
    [
      'kapp change rules',
      { 'kapp.k14s.io/change-group': 'db' },
      {
        'kapp.k14s.io/change-rule.up': 'upsert after upserting db',
        'kapp.k14s.io/change-rule.down': 'delete before deleting db',
      },
    ],
  ])('%s order the install, and the teardown the other way', async (_, first, second) => {
    const { install, teardown } = await rehearsed([deployment('second', second), deployment('first', first)]);
    install('first ready', 'second applied');
    teardown('second gone', 'first deleting');
  });

  test('deletion groups order the teardown, lowest first', async () => {
    const inGroup = (number) => ({ 'eno.azure.io/deletion-group': `${number}` });
    const { teardown } = await rehearsed([deployment('late', inGroup(2)), deployment('early', inGroup(1))]);
    teardown('early gone', 'late deleting');
  });

  test('Helm hooks run by weight, then by name', async () => {
    const hook = (name, weight) => job(name, { 'helm.sh/hook': 'pre-install', 'helm.sh/hook-weight': weight });
    const { install } = await rehearsed([configMap('main'), hook('b', '1'), hook('a', '1'), hook('z', '-1')]);
    install('z ready', 'a applied', 'a ready', 'b applied', 'b ready', 'main applied');
  });
});

describe("Kubernetes' own needs", () => {
  test('a kind is Established before its objects, and outlasts them', async () => {
    const { install, teardown } = await rehearsed([
      object('example.com/v1', 'Widget', 'one'),
      definition('example.com', 'Widget'),
    ]);
    install('widgets.example.com ready', 'one applied');
    teardown('one gone', 'widgets.example.com deleting');
  });

  test('what pods refer to comes before them, and goes after them', async () => {
    const pods = { serviceAccountName: 'account', volumes: [{ name: 'v', configMap: { name: 'settings' } }] };
    const { install, teardown } = await rehearsed([
      deployment('web', {}, pods),
      configMap('settings'),
      object('v1', 'ServiceAccount', 'account'),
    ]);
    for (const name of ['settings', 'account']) {
      install(`${name} applied`, 'web applied');
      teardown('web gone', `${name} deleting`);
    }
  });

  test('a claim that binds for its first consumer does not hold that consumer back', async () => {
    const storageClass = object(
      'storage.k8s.io/v1',
      'StorageClass',
      'lazy',
      {},
      { volumeBindingMode: 'WaitForFirstConsumer' },
    );
    const claim = object('v1', 'PersistentVolumeClaim', 'data', {}, { spec: { storageClassName: 'lazy' } });
    const user = deployment('db', {}, { volumes: [{ name: 'v', persistentVolumeClaim: { claimName: 'data' } }] });
    const { install, teardown } = await rehearsed([user, claim, storageClass]);
    install('data applied', 'db applied', 'data ready', 'db ready');
    teardown('db gone', 'data deleting');
  });

  test('a fail-closed webhook waits for its backend or for what it would refuse, and goes before that backend', async () => {
    const rules = [{ apiGroups: ['*'], apiVersions: ['*'], resources: ['configmaps', 'pods'], operations: ['*'] }];
    const webhooks = [
      { name: 'a.example.com', rules, clientConfig: { service: { namespace: 'default', name: 'backend' } } },
    ];
    const guard = object(
      'admissionregistration.k8s.io/v1',
      'ValidatingWebhookConfiguration',
      'guard',
      {},
      { webhooks },
    );
    const front = service('backend');
    const server = deployment('server');
    front.spec.selector = server.spec.selector.matchLabels;
    const { install } = await rehearsed([guard, front, server, configMap('guarded')]);
    install('server admitted', 'guard applied');
  });
});

describe('a refused write', () => {
  async function applyRefusing(refusals: ApiError[]) {
    const rig = new Rig();
    const start = rig.clock.now();
    rig.cluster.admit = ({ address }) => {
      const refusal = address.type.kind === 'ConfigMap' && refusals.shift();
      if (refusal) throw refusal;
    };
    const { result, message } = await rig.apply([configMap('settings')]);
    return { result, message, took: rig.clock.now() - start };
  }

  test('is tried again if it is transient, no sooner than the server asks', async () => {
    const throttled = new ApiError(429, 'TooManyRequests', 'slow down', { retryAfterMs: 7000 });
    const { result, took } = await applyRefusing([
      throttled,
      new ApiError(500, 'InternalError', 'failed calling webhook'),
    ]);
    expect(result).toBe('ready');
    expect(took).toBeGreaterThanOrEqual(7000);
  });

  test('fails the run at once if it is not', async () => {
    const outcome = await applyRefusing([new ApiError(403, 'Forbidden', 'denied by policy')]);
    expect(outcome).toEqual({ result: 'failed', message: 'ConfigMap settings: denied by policy', took: 0 });
  });

  test('waits for a kind that something else has yet to define', async () => {
    const rig = new Rig();
    const crd = definition('example.com', 'Widget');
    rig.later(20_000, () => rig.cluster.create(rig.address('CustomResourceDefinition', crd.metadata.name), crd));
    expect((await rig.apply([object('example.com/v1', 'Widget', 'one')])).result).toBe('ready');
    // Its scope was unknown the first time, and it must not be pruned as another object.
    expect((await rig.apply([object('example.com/v1', 'Widget', 'one'), configMap('more')])).result).toBe('ready');
    expect(rig.names('Widget')).toEqual(['one']);
  });
});
