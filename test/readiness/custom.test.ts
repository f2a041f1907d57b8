import { expect, test } from 'vitest';
import { assess } from '../../src/readiness/assess.ts';
import { STATUS_GRACE } from '../../src/readiness/custom-resources.ts';
import { DEFAULT_POLICY, statusSupportOf } from '../../src/readiness/policy.ts';
import { condition, live } from './live.ts';

const judge = (status, statusSupport, age = 0) =>
  assess(live('example.com/v1', 'Widget', { status }), { ...DEFAULT_POLICY, statusSupport }, age);
const both = (a, b) => ({ conditions: [...a.conditions, ...b.conditions] });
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
  ['conditions of another shape', { conditions: { ready: false } }, 'ready'],
])('%s', (_, status, state) => {
  expect(judge(status, 'possible').state).toBe(state);
});

test('with no status, which kstatus accepts, it waits for as long as its CRD gives reason to', () => {
  expect(judge(undefined, 'none').state).toBe('ready');
  expect(judge(undefined, 'possible', 4000)).toMatchObject({ state: 'waiting', recheckIn: STATUS_GRACE - 4000 });
  expect(judge(undefined, 'possible', STATUS_GRACE).state).toBe('ready');
  expect(judge({ phase: 'New' }, 'expected', 100 * STATUS_GRACE).state).toBe('waiting');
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
  expect([...'abcdz'].map((name) => statusSupportOf({ spec: { versions } }, name))).toEqual([
    'none',
    'possible',
    'expected',
    'expected',
    'none',
  ]);
});
