import { expect, test } from 'vitest';
import { assess } from '../../src/readiness/assess.ts';
import { expressionProblems, expressionsOf, FAILED_WHEN, READY_WHEN } from '../../src/readiness/policy.ts';
import { objectsOf } from '../manifests.ts';
import { condition, live, verdict } from './live.ts';

const ENO = 'eno.azure.io/readiness';

function annotated(annotations) {
  return objectsOf(JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'x', annotations } }))[0]!;
}

function judge(annotations, rest, { rules = [] as object[], apiVersion = 'apps/v1', kind = 'Deployment' } = {}) {
  return assess(
    live(apiVersion, kind, rest),
    { ...expressionsOf(annotated(annotations), rules), statusSupport: 'none' },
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
