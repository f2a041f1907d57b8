import { describe, expect, test } from 'vitest';
import { BUILT_IN_TYPES } from '../../src/kube/built-in-types.ts';
import { typeOf } from '../../src/model/object.ts';
import { assess } from '../../src/readiness/assess.ts';
import { BUILT_IN_RULES } from '../../src/readiness/built-in-kinds.ts';
import { podsAdmitted, podTrouble } from '../../src/readiness/pods.ts';
import { DEFAULT_POLICY } from '../../src/readiness/policy.ts';
import { condition, live, verdict } from './live.ts';

/** Each row is a case, its spec, its status, and how the verdict begins. */
function cases(apiVersion: string, kind: string, rows: [string, object, object, string][]) {
  describe(kind, () => {
    test.each(rows)('%s', (_, spec, status, expected) => {
      const object = live(apiVersion, kind, { spec, status: { observedGeneration: 2, ...status } });
      expect(verdict(assess(object, DEFAULT_POLICY, 0)).slice(0, expected.length)).toBe(expected);
    });
  });
}

const three = { replicas: 3 };
const rolledOut = { replicas: 3, updatedReplicas: 3, availableReplicas: 3, readyReplicas: 3 };
const stale = { ...rolledOut, observedGeneration: 1 };
const UNSEEN = 'waiting: its controller has not yet seen';
const overdue = condition('Progressing', 'False', { reason: 'ProgressDeadlineExceeded' });
const refused = condition('ReplicaFailure', 'True', { message: 'exceeded quota' });

cases('apps/v1', 'Deployment', [
  ['rolled out', three, rolledOut, 'ready: 3 of 3'],
  ['one replica by default', {}, {}, 'waiting: 0 of 1 pods are updated'],
  ['scaled to zero', { replicas: 0 }, {}, 'ready'],
  ['the status of the spec before', three, stale, UNSEEN],
  ['never observed', { replicas: 0 }, { observedGeneration: undefined }, UNSEEN],
  ['old pods stand in for new ones', three, { ...rolledOut, replicas: 4 }, 'waiting: 2 of 3 new pods'],
  ['an old pod is left', three, { ...rolledOut, replicas: 4, availableReplicas: 4 }, 'waiting: 1 old pods'],
  ['ready but not yet available', three, { ...rolledOut, availableReplicas: 2 }, 'waiting: 2 of 3 pods are available'],
  ['past its deadline', three, overdue, 'failed: Progressing=False'],
  ['past the deadline of the spec before', three, { ...overdue, observedGeneration: 1 }, UNSEEN],
  ['healed after its deadline', three, { ...rolledOut, ...overdue }, 'ready'],
  ['refused pods', three, refused, 'waiting: ReplicaFailure=True: exceeded quota'],
  ['paused', { ...three, paused: true }, {}, 'ready: it is paused'],
]);

const partition = (at) => ({ ...three, updateStrategy: { rollingUpdate: { partition: at } } });
const onDelete = { updateStrategy: { type: 'OnDelete' } };
cases('apps/v1', 'StatefulSet', [
  ['rolled out', three, rolledOut, 'ready'],
  ['stale', three, stale, UNSEEN],
  ['ready, at the old revision', three, { ...rolledOut, updatedReplicas: 1 }, 'waiting: 1 of 3 pods are updated'],
  ['updated down to its partition', partition(2), { ...rolledOut, updatedReplicas: 1 }, 'ready'],
  ['short of its partition', partition(1), { ...rolledOut, updatedReplicas: 1 }, 'waiting: 1 of 2'],
  ['OnDelete, with old pods', { ...three, ...onDelete }, { ...rolledOut, updatedReplicas: 0 }, 'ready'],
  [
    'OnDelete, with no pods, as for Helm',
    { ...three, ...onDelete },
    {},
    'ready: its update strategy is OnDelete, and 0 of 3',
  ],
  ['OnDelete, and stale', { ...three, ...onDelete }, stale, UNSEEN],
  ['within minReadySeconds', { ...three, minReadySeconds: 5 }, { ...rolledOut, availableReplicas: 2 }, 'waiting'],
  ['scaling down', { replicas: 2 }, rolledOut, 'waiting: surplus'],
]);

const sparing = (maxUnavailable) => ({ updateStrategy: { type: 'RollingUpdate', rollingUpdate: { maxUnavailable } } });
const on = (nodes, available, updated = nodes) => ({
  desiredNumberScheduled: nodes,
  numberAvailable: available,
  updatedNumberScheduled: updated,
});
cases('apps/v1', 'DaemonSet', [
  ['on every node', sparing(1), on(10, 10), 'ready: 10 of 10'],
  ['within its maxUnavailable', sparing(1), on(10, 9), 'ready: 9 of 10'],
  ['beyond it', sparing(1), on(10, 8), 'waiting'],
  ['maxUnavailable is 1 where nothing has set it', {}, on(10, 9), 'ready'],
  ['a percentage rounds up', sparing('25%'), on(10, 7), 'ready'],
  ['beyond a percentage', sparing('25%'), on(10, 6), 'waiting'],
  ['surging, with none to spare', sparing(0), on(10, 9), 'waiting'],
  ['its only pod is down', sparing(1), on(1, 0), 'waiting'],
  ['all may be spared, and none is up', sparing('100%'), on(4, 0), 'waiting'],
  ['a rollout that stalls on its first node', sparing(1), on(2, 1, 1), 'waiting: 1 of 2 pods are updated'],
  ['no node matches', sparing(1), on(0, 0), 'ready'],
  ['OnDelete, with old pods', onDelete, on(3, 3, 0), 'ready'],
  ['OnDelete spares none', onDelete, on(3, 2), 'waiting'],
  ['stale', sparing(1), { ...on(3, 3), observedGeneration: 1 }, UNSEEN],
]);

for (const [apiVersion, kind] of [
  ['apps/v1', 'ReplicaSet'],
  ['v1', 'ReplicationController'],
]) {
  cases(apiVersion!, kind!, [
    ['available', three, rolledOut, 'ready'],
    ['short', three, { availableReplicas: 2 }, 'waiting: 2 of 3'],
    ['refused', three, refused, 'waiting: ReplicaFailure'],
    ['stale', three, stale, UNSEEN],
  ]);
}

cases('batch/v1', 'Job', [
  ['complete', {}, condition('Complete', 'True'), 'ready: it has completed'],
  ['merely started, which kstatus accepts', {}, { active: 1, startTime: 'now' }, 'waiting: it is running'],
  ['retrying', {}, { failed: 2 }, 'waiting: it has no running pod, and 2 of its pods failed'],
  ['failed', {}, condition('Failed', 'True', { reason: 'BackoffLimitExceeded' }), 'failed: Failed=True: BackoffLimit'],
  ['suspended', { suspend: true }, {}, 'ready: it is suspended'],
]);

const container = (state) => ({ containerStatuses: [{ name: 'app', state }] });
const killed = container({ terminated: { exitCode: 137, reason: 'OOMKilled' } });
cases('v1', 'Pod', [
  ['Ready', {}, { phase: 'Running', ...condition('Ready', 'True') }, 'ready'],
  ['running only', {}, { phase: 'Running' }, 'waiting: it is running but not Ready'],
  ['succeeded', {}, { phase: 'Succeeded' }, 'ready'],
  ['failed, which kstatus accepts', {}, { phase: 'Failed', ...killed }, 'failed: container app ended with OOMKilled'],
  ['evicted', {}, { phase: 'Failed', message: 'The node was low', ...killed }, 'failed: The node was low'],
  ['starting', {}, container({ waiting: { reason: 'ContainerCreating' } }), 'waiting: it is Pending'],
  ['a crash loop may heal', {}, container({ waiting: { reason: 'CrashLoopBackOff' } }), 'waiting: container app is in'],
  ['a node may come', {}, condition('PodScheduled', 'False', { message: '0/3' }), 'waiting: PodScheduled=False: 0/3'],
]);

cases('v1', 'PersistentVolumeClaim', [
  ['bound', {}, { phase: 'Bound' }, 'ready'],
  ['new', {}, {}, 'waiting: it is Pending'],
  ['lost', {}, { phase: 'Lost' }, 'failed'],
]);

cases('v1', 'Service', [
  ['inside the cluster', {}, {}, 'ready'],
  [
    'a load balancer with no address, which kstatus accepts',
    { type: 'LoadBalancer', clusterIP: '10.0.0.1' },
    {},
    'waiting',
  ],
  ['with an address', { type: 'LoadBalancer' }, { loadBalancer: { ingress: [{ hostname: 'lb' }] } }, 'ready'],
  ['with an external address', { type: 'LoadBalancer', externalIPs: ['192.0.2.1'] }, {}, 'ready'],
]);

cases('apiextensions.k8s.io/v1', 'CustomResourceDefinition', [
  ['established', {}, condition('Established', 'True'), 'ready'],
  ['new', {}, {}, 'waiting'],
  ['its names are taken', {}, condition('NamesAccepted', 'False'), 'failed'],
]);

cases('apiregistration.k8s.io/v1', 'APIService', [
  ['available', {}, condition('Available', 'True'), 'ready'],
  [
    'dead, which kstatus accepts',
    {},
    condition('Available', 'False', { reason: 'MissingEndpoints' }),
    'waiting: Available=False',
  ],
]);

test('every other built-in kind is ready once it exists, and none while it is deleted', () => {
  for (const { group, version, kind } of BUILT_IN_TYPES) {
    const object = live(group ? `${group}/${version}` : version, kind);
    const takesTime = kind === 'Pod' || BUILT_IN_RULES.has(typeOf({ group, kind }));
    if (!takesTime)
      expect(verdict(assess(object, { ...DEFAULT_POLICY, crd: { status: 'expected' } }, 0)), kind).toBe(
        'ready: it exists',
      );
    object.metadata.deletionTimestamp = '2026-01-01T00:00:00Z';
    expect(verdict(assess(object, DEFAULT_POLICY, 0)), kind).toBe('waiting: it is being deleted');
  }
});

test('a pod that is a hook has to finish', () => {
  const pod = live('v1', 'Pod', { status: { phase: 'Running', ...condition('Ready', 'True') } });
  expect(verdict(assess(pod, { ...DEFAULT_POLICY, mustFinish: true }, 0))).toBe('waiting: it is still running');
});

test("a pod's trouble is that of its first failing container, past init containers that have finished", () => {
  const initContainerStatuses = [
    { name: 'done', state: { terminated: { exitCode: 0 } } },
    { name: 'migrate', restartCount: 4, state: { waiting: { reason: 'CrashLoopBackOff' } } },
  ];
  const status = { initContainerStatuses, ...container({ waiting: { reason: 'PodInitializing' } }) };
  expect(podTrouble({ status })).toMatchObject({ container: 'migrate', reason: 'CrashLoopBackOff', restarts: 4 });
});

test('pods are admitted once any counter shows one', () => {
  const statuses = [{}, { replicas: 0 }, { replicas: 1 }, { succeeded: 1 }, { currentNumberScheduled: 1 }];
  expect(statuses.map((status) => podsAdmitted(live('apps/v1', 'Any', { status })))).toEqual([
    false,
    false,
    true,
    true,
    true,
  ]);
});
