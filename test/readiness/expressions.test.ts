import { expect, test } from 'vitest';
import { assess } from '../../src/readiness/assess.ts';
import { healthCheckEntryFor, healthCheckProblems } from '../../src/readiness/flux-health-checks.ts';
import { expressionProblems, expressionsOf, FAILED_WHEN, READY_WHEN } from '../../src/readiness/policy.ts';
import { objectsOf } from '../manifests.ts';
import { condition, live, verdict } from './live.ts';

const ENO = 'eno.azure.io/readiness';

function annotated(annotations) {
  return objectsOf(JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'x', annotations } }))[0]!;
}

function judge(
  annotations,
  rest,
  { rules = [] as object[], flux = undefined, apiVersion = 'apps/v1', kind = 'Deployment' } = {},
) {
  return assess(
    live(apiVersion, kind, rest),
    { ...expressionsOf(annotated(annotations), rules, flux), crd: { status: 'none' } },
    0,
  );
}

test("ready-when replaces the kind's rule, and counts in integers", () => {
  const annotations = { [READY_WHEN]: 'self.status.readyReplicas >=\n  self.spec.replicas - 1' };
  const at = (readyReplicas) => verdict(judge(annotations, { spec: { replicas: 3 }, status: { readyReplicas } }));
  expect(at(2)).toBe('ready: `self.status.readyReplicas >= self.spec.replicas - 1` is true');
  expect(at(1)).toMatch(/^waiting: .* is not true$/);
});

test('a field that is not there yet is a wait, not a failure', () => {
  expect(verdict(judge({ [READY_WHEN]: 'self.status.up', [FAILED_WHEN]: 'self.status.down' }, {}))).toMatch(
    /^waiting: .*cannot be evaluated yet/,
  );
});

test('failed-when comes first, and works beside the rule of the kind', () => {
  const status = { down: true };
  expect(judge({ [READY_WHEN]: 'true', [FAILED_WHEN]: 'self.status.down' }, { status }).state).toBe('failed');
  expect(judge({ [FAILED_WHEN]: 'self.status.down' }, { status }).state).toBe('failed');
  expect(verdict(judge({ [FAILED_WHEN]: 'false' }, { status: { observedGeneration: 2 } }))).toBe(
    'waiting: 0 of 1 pods are updated',
  );
});

test('a status of an earlier generation neither passes nor fails', () => {
  const status = { observedGeneration: 1, flag: true };
  for (const key of [READY_WHEN, FAILED_WHEN])
    expect(judge({ [key]: 'self.status.flag' }, { status }).state).toBe('waiting');
  expect(judge({ [READY_WHEN]: 'true' }, { status }).state).toBe('ready');
});

test('a value that is not true does not pass', () => {
  for (const source of ["'true'", '1', '[]', '[true]'])
    expect(judge({ [READY_WHEN]: source }, {}).state, source).toBe('waiting');
});

test("an error over a Secret does not quote the Secret's value", () => {
  const annotations = { [READY_WHEN]: 'self.metadata[self.data.key]' };
  const reasonFor = (kind) => judge(annotations, { data: { key: 'hunter2' } }, { apiVersion: 'v1', kind }).reason;
  expect(reasonFor('ConfigMap')).toContain('hunter2');
  expect(reasonFor('Secret')).not.toContain('hunter2');
});

test("all of Eno's checks must pass, and its group is not one", () => {
  const annotations = { [ENO]: 'self.spec.a', [`${ENO}-second`]: 'self.spec.b', [`${ENO}-group`]: '1' };
  expect(judge(annotations, { spec: { a: true, b: false } }).state).toBe('waiting');
  expect(judge(annotations, { spec: { a: true, b: true } }).state).toBe('ready');
  expect(judge({ [ENO]: "composition.metadata.name == ''" }, {}).state).toBe('ready');
});

test('a list passes if it holds a true condition, and the latest of those gives the time', () => {
  const pick = (type) => `self.status.conditions.filter(c, c.type == '${type}')`;
  const conditions = [
    ['A', 'True', '01'],
    ['B', 'True', '02'],
    ['C', 'False', '03'],
  ].flatMap(
    ([type, status, day]) =>
      condition(type!, status!, { reason: 'r', lastTransitionTime: `2026-01-${day}T00:00:00Z` }).conditions,
  );
  const by = (...types) =>
    judge(Object.fromEntries(types.map((type) => [`${ENO}-${type}`, pick(type)])), { status: { conditions } });
  expect(by('A', 'B')).toMatchObject({ state: 'ready', since: '2026-01-02T00:00:00Z' });
  expect([by('C').state, by('D').state]).toEqual(['waiting', 'waiting']);
});

test('the last rule wins, and an annotation overrides the rules', () => {
  const rules = [{ readyWhen: 'false' }, { readyWhen: 'true' }, {}];
  expect(judge({}, {}, { rules }).state).toBe('ready');
  expect(judge({}, {}, { rules: [{ failedWhen: 'true' }] }).state).toBe('failed');
  expect(judge({ [READY_WHEN]: 'false' }, {}, { rules: [...rules, { failedWhen: 'true' }] }).state).toBe('waiting');
});

test('every bad expression is reported, with its place', () => {
  const object = annotated({ [READY_WHEN]: 'self.(', [FAILED_WHEN]: 'other.x', [ENO]: 'true', [`${ENO}-group`]: '-' });
  expect(expressionProblems(object)).toMatchObject(
    [READY_WHEN, FAILED_WHEN].map((key) => ({
      file: 'test.yaml',
      line: 1,
      message: expect.stringContaining(`${key}: bad CEL`),
    })),
  );
});

const WIDGET = { apiVersion: 'example.com/v1', kind: 'Widget' };
const IS_AVAILABLE = "self.status.conditions.exists(c, c.type == 'Available' && c.status == 'True')";

test('a rule waits until the condition that it names is of this generation', () => {
  const at = (observedGeneration) => {
    const conditions = [
      { type: 'Available', status: 'True', observedGeneration },
      { type: 'Reconciled', status: 'True', observedGeneration: 2 },
    ];
    return judge({}, { status: { conditions } }, { ...WIDGET, rules: [{ readyWhen: IS_AVAILABLE }] }).state;
  };
  expect([at(1), at(2)]).toEqual(['waiting', 'ready']);
});

test('a shipped rule speaks in the words of the status, and hides no trouble', () => {
  const rules = [{ name: 'widgets', source: 'shipped', readyWhen: IS_AVAILABLE }];
  const by = (status) => verdict(judge({}, { status }, { ...WIDGET, rules }));
  expect(by(condition('Available', true))).toBe('ready: Available=True');
  expect(by(undefined)).toBe('waiting: it has no status yet');
  expect(by(condition('Available', 'False', { message: 'no pods' }))).toBe('waiting: Available=False: no pods');
  expect(by({ ...condition('Available', 'True'), error: 'no disk' })).toBe(
    'unverified: Available=True, but status.error is no disk',
  );
});

test("Flux's expressions are evaluated in Flux's order, and come between annotations and rules", () => {
  const flux = { inProgress: 'status.busy', failed: 'status.broken', current: 'status.fine' };
  const by = (status, annotations = {}) =>
    judge(annotations, { status }, { ...WIDGET, flux, rules: [{ readyWhen: 'true' }] }).state;
  expect(by({ busy: true, broken: true, fine: true })).toBe('waiting');
  expect(by({ busy: false, broken: true, fine: true })).toBe('failed');
  expect(by({ busy: false, broken: false, fine: true })).toBe('ready');
  expect(by({ busy: false, broken: false, fine: false })).toBe('waiting');
  expect(by({ busy: false, broken: true, observedGeneration: 1 })).toBe('waiting');
  expect(by({ fine: true })).toBe('waiting');
  expect(by({}, { [READY_WHEN]: 'true' })).toBe('ready');
});

test("Flux's entry for a kind beats that for its group, and a bad one is reported", () => {
  const healthCheckExprs = [
    { apiVersion: 'example.com/v2', current: 'status.(' },
    { apiVersion: 'example.com/v2', kind: 'Widget', failed: 'true' },
  ];
  const release = (more = {}) =>
    objectsOf(
      JSON.stringify({
        apiVersion: 'helm.toolkit.fluxcd.io/v2',
        kind: 'HelmRelease',
        metadata: { name: 'r' },
        spec: { healthCheckExprs, ...more },
      }),
    )[0]!;
  const entryFor = (kind, owner = release(), group = 'example.com') => healthCheckEntryFor(owner, { group, kind });
  expect([entryFor('Gadget'), entryFor('Widget')]).toEqual(healthCheckExprs);
  expect(entryFor('Widget', release(), 'other.com')).toBeUndefined();
  expect(entryFor('Widget', release({ waitStrategy: { name: 'legacy' } }))).toBeUndefined();
  expect(healthCheckProblems(release()).map(({ message }) => message)).toEqual([
    expect.stringContaining('current of healthCheckExprs: bad CEL'),
    'current of healthCheckExprs: it is missing',
  ]);
});
