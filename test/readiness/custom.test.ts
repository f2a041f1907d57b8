import { expect, test } from 'vitest';
import { assess } from '../../src/readiness/assess.ts';
import { crdHintsOf } from '../../src/readiness/crd-hints.ts';
import { STATUS_GRACE } from '../../src/readiness/custom-resources.ts';
import { DEFAULT_POLICY } from '../../src/readiness/policy.ts';
import { beforeReaction, REACTION_GRACE } from '../../src/readiness/readiness.ts';
import { condition, live } from './live.ts';

const judge = (status, hints, age = 0, { kind = 'Widget', spec = {} } = {}) => {
  const crd = typeof hints === 'string' ? { status: hints } : hints;
  return assess(live('example.com/v1', kind, { spec, status }), { ...DEFAULT_POLICY, crd }, age);
};
const both = (...all) => ({ conditions: all.flatMap(({ conditions }) => conditions) });
const isReady = condition('Ready', 'True');

test.each([
  ['Ready', isReady, 'ready'],
  ['Ready=False may heal', condition('Ready', 'False'), 'waiting'],
  ['Ready=Unknown', condition('Ready', 'Unknown'), 'waiting'],
  ['Available in place of Ready', condition('Available', 'True'), 'ready'],
  ['Ready outranks Available', both(condition('Available', 'True'), condition('Ready', 'False')), 'waiting'],
  ['conditions that are appended', both(condition('Ready', 'False'), isReady), 'ready'],
  ['Ready for the spec before', { ...isReady, observedGeneration: 1 }, 'waiting'],
  ['a condition of the spec before', condition('Ready', 'True', { observedGeneration: 1 }), 'waiting'],
  ["a schema's default status", { observedGeneration: -1 }, 'waiting'],
  ['Reconciling', both(isReady, condition('Reconciling', 'True')), 'waiting'],
  ['Stalled', condition('Stalled', 'True'), 'failed'],
  ['Stalled on the spec before', condition('Stalled', 'True', { observedGeneration: 1 }), 'waiting'],
  ['no longer Stalled', both(isReady, condition('Stalled', 'False')), 'ready'],
  ['a status with no conditions', { phase: 'Up' }, 'ready'],
  ['conditions of another shape', { conditions: { ready: false } }, 'unverified'],
  ['conditions by type', { conditions: { Ready: { status: 'False' } } }, 'waiting'],
  ['a negative condition beside Ready', both(isReady, condition('Degraded', 'True')), 'waiting'],
  ['a negated condition', condition('NotReady', 'True'), 'waiting'],
  ['no negative condition, and nothing else', condition('Degraded', 'False'), 'unverified'],
  ['a Failed condition, which may be retried', condition('Failed', 'True'), 'waiting'],
  ['an update that is refused', both(isReady, condition('Synced', 'False')), 'waiting'],
  ['an idle part beside Ready', both(isReady, condition('Active', 'False')), 'ready'],
  [
    'positive conditions',
    both(condition('a.io/pods-ready', 'True'), condition('FailureDomainsReady', 'True')),
    'ready',
  ],
  ['one of them False', both(condition('Deployed', 'True'), condition('PodsHealthy', 'False')), 'waiting'],
  [
    'one of them switched off',
    both(condition('Deployed', 'True'), condition('TLSReady', 'False', { reason: 'Disabled' })),
    'ready',
  ],
  ['only a first step', condition('Initialized', 'True'), 'unverified'],
  ['an unknown condition with an error', condition('Advertised', 'False', { reason: 'LookupError' }), 'waiting'],
  ['a rollout', both(isReady, condition('Progressing', 'True', { reason: 'ReplicaSetUpdated' })), 'waiting'],
  [
    'a finished rollout',
    both(isReady, condition('Progressing', 'True', { reason: 'NewReplicaSetAvailable' })),
    'ready',
  ],
  ['a stage that was never cleared', both(condition('initializing', 'True'), condition('ready', 'True')), 'ready'],
  ['a log that ends well', both(isReady, condition('Error', 'True'), isReady), 'ready'],
  ['a log that ends badly', both(isReady, isReady, condition('Error', 'True')), 'waiting'],
  ['nested conditions', { parents: [condition('Accepted', 'True')] }, 'ready'],
  ['one parent refuses', { parents: [condition('Accepted', 'True'), condition('Accepted', 'False')] }, 'waiting'],
  ['stale nested conditions', { parents: [condition('Accepted', 'True', { observedGeneration: 1 })] }, 'waiting'],
  ['a broken part beside Ready', { ...isReady, members: [{ state: 'Failed' }] }, 'unverified'],
  ['a failure in the history', { ...isReady, history: [{ state: 'Failed' }] }, 'ready'],
  ['phase Failed', { phase: 'Failed' }, 'failed'],
  ['phase Failed beside an old Ready', { ...isReady, phase: 'FAILED' }, 'failed'],
  ['phase Failed for the spec before', { phase: 'Failed', observedGeneration: '1' }, 'waiting'],
  ['phase Failed while it retries', { phase: 'Failed', ...condition('Reconciling', 'True') }, 'waiting'],
  ['an error may heal', { state: 'Error' }, 'waiting'],
  ['a state in a sentence', { phase: 'Cluster in healthy state' }, 'ready'],
  ['the worst word decides', { phase: 'CompletedWithErrors' }, 'waiting'],
  ['a state on its way', { phase: 'Setting up primary' }, 'waiting'],
  ['a state in no known word', { phase: 'Sunny' }, 'unverified'],
  ['a state named for the kind', { widgetState: { state: 'FAILED' } }, 'failed'],
  ['a wish is no state', { desiredState: 'Running' }, 'unverified'],
  ['health beside a phase', { phase: 'Ready', health: 'red' }, 'waiting'],
  ['a generation under another name', { phase: 'Ready', lastReconciledGeneration: 1 }, 'waiting'],
  ['a hash in place of a generation', { phase: 'Ready', observedGeneration: '7bcdbf7bd9' }, 'ready'],
  ['a flag', { ready: false }, 'waiting'],
  ['an error message', { errorMessage: 'no quota' }, 'waiting'],
  ['a last attempt that failed', { lastOperation: { state: 'Failed' } }, 'waiting'],
  ['a last backup that failed', { phase: 'Ready', lastBackupStatus: 'Failed' }, 'unverified'],
  ['too few replicas', { phase: 'Running', replicas: 3, readyReplicas: 2 }, 'waiting'],
  ['all replicas', { replicas: 3, readyReplicas: 3 }, 'ready'],
  ['old replicas', { replicas: 3, readyReplicas: 3, updatedReplicas: 1 }, 'waiting'],
  ['a part with too few replicas', { instances: [{ replicas: 2, readyReplicas: 0 }] }, 'waiting'],
  ['an unused feature beside all replicas', { replicas: 1, readyReplicas: 1, backupReady: false }, 'ready'],
  ['no upgrade on offer', both(condition('Deployed', 'True'), condition('UpgradeAvailable', 'False')), 'ready'],
  ['an error that Ready leaves out', both(isReady, condition('Archived', 'False', { reason: 'Failed' })), 'unverified'],
  ['only a message', { message: 'unable to find the Secret' }, 'waiting'],
  [
    'a rollout that ends in a message',
    both(isReady, condition('Progressing', 'True', { message: 'successfully rolled out' })),
    'ready',
  ],
  ['only a reason', { reason: 'CrashLoopBackOff' }, 'waiting'],
  ['a state that denies something', { state: 'PolicyNotAllowed' }, 'waiting'],
  ['a fault that is listed with no status', { phase: 'Running', conditions: [{ type: 'SpecError' }] }, 'waiting'],
  ['Ready with no status', { conditions: [{ type: 'Ready' }] }, 'unverified'],
  ['an error only in a message', condition('Promoted', 'False', { message: 'Failed to get it' }), 'waiting'],
  ['an end that is no success', both(isReady, condition('Complete', 'True', { reason: 'JobFailed' })), 'waiting'],
  ['Ready because of an error', condition('Ready', 'True', { reason: 'ReconcileError' }), 'unverified'],
  ['a bad word in the name of a thing', condition('Ready', 'True', { reason: 'DeadLetterSinkResolved' }), 'ready'],
  ['a part that Ready leaves out', both(isReady, condition('DatabaseReady', 'False')), 'unverified'],
  ['an idle scaler', both(isReady, condition('Active', 'False', { reason: 'ScalerNotActive' })), 'ready'],
  ['a scaler at its limit', both(isReady, condition('ScalingLimited', 'True')), 'ready'],
  ['degraded members', { machineCount: 3, degradedMachineCount: 1 }, 'waiting'],
  ['a ratio', { ready: '1/3' }, 'waiting'],
  ['only an ID', { id: 'abc', observedGeneration: 2 }, 'unverified'],
  ['fields of the wrong types', { conditions: [null, 3, { type: 4 }], phase: null, members: [[], null] }, 'unverified'],
])('%s', (_, status, state) => {
  expect(judge(status, 'possible').state).toBe(state);
});

test('with no status, which kstatus accepts, it waits for as long as its CRD gives reason to', () => {
  expect(judge(undefined, 'none').state).toBe('ready');
  expect(judge(undefined, 'possible', 4000)).toMatchObject({ state: 'waiting', recheckIn: STATUS_GRACE - 4000 });
  expect(judge(undefined, 'possible', STATUS_GRACE).state).toBe('unverified');
  expect(judge(undefined, 'expected', Infinity).state).toBe('waiting');
  expect(judge({ conditions: [], phase: '' }, 'expected', Infinity).reason).toBe('it has no status yet');
  expect(judge({ phase: 'Running' }, { status: 'expected', condition: 'Ready' }, Infinity).state).toBe('waiting');
});

test('it is ready since its condition changed', () => {
  expect(judge(condition('Ready', 'True', { lastTransitionTime: 'then' }), 'none').since).toBe('then');
});

test('a CRD tells, for each version, whether a status will come', () => {
  const column = (jsonPath) => ({ additionalPrinterColumns: [{ jsonPath }], subresources: { status: {} } });
  const versions = [
    { name: 'a' },
    { name: 'b', ...column('.status.phase') },
    { name: 'c', ...column('.status.conditions[?(@.type=="Ready")].status') },
    { name: 'd', ...column(".status.conditions[?(@.type == 'Available')].status") },
  ];
  expect([...'abcdz'].map((name) => crdHintsOf({ spec: { versions } }, name).status)).toEqual([
    'none',
    'possible',
    'expected',
    'expected',
    'none',
  ]);
});

test('a task is ready only once it has ended, and a schedule of tasks is no task', () => {
  const states = (kind) =>
    [{ phase: 'Running' }, { phase: 'Completed' }, condition('Failed', 'True')].map(
      (status) => judge(status, 'possible', 0, { kind }).state,
    );
  expect(states('DatabaseBackup')).toEqual(['waiting', 'ready', 'failed']);
  expect(states('ScheduledBackup')).toEqual(['ready', 'ready', 'waiting']);
});

test('replicas are counted against the spec, and a partition leaves old ones', () => {
  const status = { replicas: 2, readyReplicas: 2, updatedReplicas: 1 };
  const updateStrategy = { partition: 1 };
  expect(judge(status, 'possible', 0, { spec: { replicas: 3, updateStrategy } }).reason).toBe(
    'status.readyReplicas is 2 of 3',
  );
  expect(judge(status, 'possible', 0, { spec: { replicas: 2, updateStrategy } }).state).toBe('ready');
});

test("a CRD's columns and schema say where to look", () => {
  const hints = (status, ...additionalPrinterColumns) => {
    const schema = { openAPIV3Schema: { properties: { status } } };
    const versions = [{ name: 'v1', schema, subresources: { status: {} }, additionalPrinterColumns }];
    return crdHintsOf({ spec: { versions } }, 'v1');
  };
  const printed = hints(
    { properties: { mode: { enum: ['Cold', 'Online'] } } },
    { name: 'State', jsonPath: '.status.mode' },
  );
  const states = [{ id: 1 }, { mode: 'Cold' }, { mode: 'Online' }].map(
    (status) => judge(status, printed, Infinity).state,
  );
  expect(states).toEqual(['waiting', 'waiting', 'ready']);
  const counted = hints({ properties: { replicas: {}, readyReplicas: {} } });
  expect(judge({ replicas: 2 }, counted).reason).toBe('status.readyReplicas is 0 of 2');
  const promised = hints({ properties: { conditions: {} } });
  expect([0, STATUS_GRACE].map((age) => judge({ id: 1 }, promised, age).state)).toEqual(['waiting', 'unverified']);
  expect(judge(undefined, hints({ type: 'object' })).state).toBe('ready');
});

test('a status that names no generation, and is from before a change, fails nothing and passes only later', () => {
  const at = (status, age) => beforeReaction(judge(status, 'possible'), age).state;
  expect(at({ phase: 'Failed' }, Infinity)).toBe('waiting');
  expect([0, REACTION_GRACE].map((age) => at({ phase: 'Running' }, age))).toEqual(['waiting', 'ready']);
  expect(at({ phase: 'Running', observedGeneration: 2 }, 0)).toBe('ready');
});
