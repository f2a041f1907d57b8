import { expect, test } from 'vitest';
import { isStuckPod } from '../../src/engine/monitor/pod-failure-rules.ts';

const CREATED = '2026-01-01T00:00:00Z';
const CRASHING = { containerStatuses: [{ name: 'db', state: { waiting: { reason: 'CrashLoopBackOff' } } }] };
const USUAL = {
  revision: 'bad',
  pod: {},
  podStatus: CRASHING,
  spec: {},
  set: {},
  operation: 'upgrade',
  outcomes: ['ready', 'failed'],
};

test.for([
  ['of an abandoned revision', {}, true],
  ['of an abandoned revision, and merely not ready', { podStatus: {} }, true],
  ['that is ready', { podStatus: { conditions: [{ type: 'Ready', status: 'True' }] } }, false],
  ['of the update revision', { revision: 'new' }, false],
  ['of no known revision', { revision: undefined }, false],
  ['of another owner', { pod: { ownerReferences: [{ uid: 'other' }] } }, false],
  ['that is terminating', { pod: { deletionTimestamp: CREATED } }, false],
  ['under OnDelete', { spec: { updateStrategy: { type: 'OnDelete' } } }, false],
  ['below the partition', { spec: { updateStrategy: { rollingUpdate: { partition: 2 } } } }, false],
  ['beyond the replicas', { spec: { replicas: 1 } }, false],
  ['within ordinals that start at 1', { spec: { replicas: 1, ordinals: { start: 1 } } }, true],
  ['of a set whose status is outdated', { set: { generation: 3 } }, false],
  ['of the running revision, in an upgrade', { revision: 'old' }, false],
  ['of the running revision, failing in a rollback', { revision: 'old', operation: 'rollback' }, true],
  [
    'of the running revision, restarting in a rollback',
    { revision: 'old', operation: 'rollback', podStatus: {} },
    false,
  ],
  ['of a first install that failed', { revision: 'old', outcomes: ['failed'] }, true],
  [
    'of an adopted set',
    { revision: 'old', outcomes: ['failed'], set: { creationTimestamp: '2025-01-01T00:00:00Z' } },
    false,
  ],
] as const)('whether a run deletes a pod %s', ([, changes, expected]) => {
  const given = { ...USUAL, ...changes };
  const labels = { 'controller-revision-hash': given.revision };
  const pod: any = {
    metadata: { name: 'db-1', labels, ownerReferences: [{ uid: 'set' }], ...given.pod },
    status: given.podStatus,
  };
  const set: any = {
    metadata: { uid: 'set', generation: 2, creationTimestamp: CREATED, ...given.set },
    spec: { replicas: 3, ...given.spec },
    status: { observedGeneration: 2, currentRevision: 'old', updateRevision: 'new' },
  };
  const revisions = given.outcomes.map((outcome) => ({ outcome, created: CREATED }));
  expect(isStuckPod(pod, set, { operation: given.operation, ledger: { head: { revisions } } } as any)).toBe(expected);
});
