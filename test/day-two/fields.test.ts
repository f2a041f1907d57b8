import { describe, expect, test } from 'vitest';
import { ignoredBy, ignoreProblems, withIgnored } from '../../src/deployers/argocd/ignore-differences.ts';
import { migrated } from '../../src/kube/managed-fields.ts';
import { object } from '../engine/objects.ts';
import { objectsOf } from '../manifests.ts';

const entry = (manager: string, fieldsV1: any, rest = {}) => ({
  manager,
  operation: 'Update',
  apiVersion: 'v1',
  fieldsV1,
  ...rest,
});
const ours = (fieldsV1: any) => entry('tideway', fieldsV1, { operation: 'Apply' });

describe('migrating field managers', () => {
  const managers = new Set(['helm', 'kubectl']);

  test('joins the fields of the named managers to ours, and leaves the others and status', () => {
    const others = [
      entry('operator', { 'f:spec': { 'f:c': {} } }),
      entry('helm', { 'f:status': {} }, { subresource: 'status' }),
    ];
    const before = [
      ours({ 'f:spec': {} }),
      entry('helm', { 'f:spec': { 'f:a': {} } }),
      entry('kubectl', { 'f:spec': { 'f:b': {} } }),
    ];
    const after = migrated([...before, ...others], { managers })!;
    expect(after).toEqual([ours({ 'f:spec': { '.': {}, 'f:a': {}, 'f:b': {} } }), ...others]);
    expect(migrated(after, { managers })).toBeUndefined();
  });

  test('moves only what is under a prefix', () => {
    const labels = { 'f:example.com/a': {}, 'f:b': {} };
    const before = [entry('helm', { 'f:spec': { 'f:a': {} }, 'f:specimen': {}, 'f:metadata': { 'f:labels': labels } })];
    expect(migrated(before, { managers, prefixes: ['spec', 'metadata.labels.example.com/a'] })).toEqual([
      ours({ 'f:spec': { 'f:a': {} }, 'f:metadata': { 'f:labels': { 'f:example.com/a': {} } } }),
      entry('helm', { 'f:specimen': {}, 'f:metadata': { 'f:labels': { 'f:b': {} } } }),
    ]);
  });

  test('leaves fields that were recorded in another version', () => {
    expect(
      migrated([ours({ 'f:a': {} }), entry('helm', { 'f:b': {} }, { apiVersion: 'v2' })], { managers }),
    ).toBeUndefined();
  });
});

describe('ignoreDifferences', () => {
  const body = {
    'a/b': 1,
    list: [
      { name: 'x', ca: 'declared' },
      { name: 'y', ca: 'declared' },
    ],
  };
  const fieldsV1 = { 'f:list': { 'k:{"name":"y"}': { '.': {}, 'f:ca': {} } } };
  const live: any = {
    metadata: { managedFields: [entry('injector', fieldsV1)] },
    'a/b': 2,
    undeclared: 3,
    list: [
      { name: 'y', ca: 'Y' },
      { name: 'x', ca: 'X' },
      { name: 'z', ca: 'Z' },
    ],
  };
  const bundlesUnder = (rule: any) => (withIgnored(body, live, [rule]) as any).list.map(({ ca }) => ca);
  const application = (rule: unknown) =>
    objectsOf(
      JSON.stringify(
        object('argoproj.io/v1alpha1', 'Application', 'shop', {}, { spec: { ignoreDifferences: [rule] } }),
      ),
    )[0];

  test('takes the live value of what is declared, and declares nothing new', () => {
    expect(withIgnored(body, live, [{ jsonPointers: ['/a~1b', '/undeclared'] }])).toEqual({ ...body, 'a/b': 2 });
  });

  test.for([
    ['.list[]?.ca', ['X', 'Y']],
    ['.list[0].ca', ['X', 'declared']],
    ['.["list"][] | select(.name != "x" and .name != "z") | .ca', ['declared', 'Y']],
    ['.list[] | select(.name == "x" or .name == "z")', ['X', 'declared', 'Z']],
  ] as const)('follows %s', ([path, expected]) =>
    expect(bundlesUnder({ jqPathExpressions: [path] })).toEqual(expected),
  );

  test("follows a manager's fields", () => {
    expect(bundlesUnder({ managedFieldsManagers: ['injector'] })).toEqual(['declared', 'Y']);
  });

  test('chooses objects by group, kind and name', () => {
    const [web] = objectsOf(JSON.stringify(object('apps/v1', 'Deployment', 'web')));
    const rules = [
      { group: '*', kind: '*' },
      { kind: 'Deployment' },
      { group: 'apps', kind: 'Deployment', name: 'db' },
    ];
    expect(rules.map((rule) => ignoredBy(application(rule), web).length)).toEqual([1, 0, 0]);
  });

  test('refuses a path that it cannot follow', () => {
    const rule = { jsonPointers: ['spec'], jqPathExpressions: ['.a', '.. | select(has("a"))'] };
    expect(ignoreProblems(application(rule))).toMatchObject([{ file: 'test.yaml' }, { file: 'test.yaml' }]);
  });
});
