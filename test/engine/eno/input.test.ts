import { expect, test } from 'vitest';
import { enoProblems } from '../../../src/cel/eno-problems.ts';
import { folderWith, tideway } from '../../cli.ts';
import { objectsOf } from '../../manifests.ts';
import { asYaml, configMap, object } from '../objects.ts';
import { DELETE, eno, patch, set } from './objects.ts';

const messagesFor = (manifest) => enoProblems(objectsOf(asYaml([manifest]))[0]).map(({ message }) => message);
const override = (entry) => ({ overrides: [{ path: 'self.data.key', ...entry }] });

test.for<[object, string]>([
  [{ 'fail-open': 'yes' }, 'write true or false'],
  [{ 'disable-updates': 'True' }, 'write true or false'],
  [{ 'reconcile-interval': '5 minutes' }, 'write a duration'],
  [{ 'deletion-strategy': 'keep' }, 'write orphan, foreground, background'],
  [{ 'disable-update': 'true' }, 'did you mean disable-updates?'],
  [{ overrides: '[{"value": "hunter2"' }, 'it is not valid JSON'],
  [{ overrides: {} }, 'write a JSON list'],
  [{ overrides: [1] }, 'entry 1: "path" must be a string'],
  [override({ path: 'data.key' }), 'it must begin with self'],
  [override({ path: 'self.metadata.name' }), 'cannot change'],
  [override({ conditon: 'true' }), 'did you mean condition?'],
  [override({ condition: 'other.x' }), 'bad CEL expression'],
  [override({ value: false, valueExpression: '1' }), 'not both'],
])('%j is refused', ([marks, message]) => {
  expect(messagesFor(configMap('app', eno(marks)))).toEqual([expect.stringContaining(message)]);
});

test.for<[unknown, string]>([
  ['add', 'must be a list'],
  [[{ op: 'merge', path: '/a' }], 'operation 1 needs an "op"'],
  [[set('a', 'b'), { op: 'remove', path: 'a' }], 'operation 2 needs a "path"'],
  [[{ op: 'add', path: '/a' }], 'needs a "value"'],
  [[{ op: 'move', path: '/a' }], 'needs a "from"'],
])('a Patch with the operations %j is refused', ([ops, message]) => {
  expect(messagesFor(patch('app', ops))).toEqual([expect.stringContaining(message)]);
});

test('what Eno accepts is accepted', () => {
  const marks = {
    'fail-open': 'T',
    'reconcile-interval': '.5h300us',
    'deletion-strategy': 'ORPHAN',
    'readiness-groups': 'true',
  };
  expect(messagesFor(configMap('app', eno({ ...marks, 'ignore-side-effects': 'true', revision: '1' })))).toEqual([]);
  expect(messagesFor(patch('app', [{ op: 'add', path: '/a~1b', value: null }]))).toEqual([]);
  expect(messagesFor(object('eno.azure.io/v1', 'Patch', 'app'))).toHaveLength(2);
});

const FAULTY = `apiVersion: v1
kind: ConfigMap
metadata:
  name: app
  annotations:
    eno.azure.io/readiness-group: first
    eno.azure.io/readiness: self.(
    eno.azure.io/fail-open: maybe
---
apiVersion: eno.azure.io/v1
kind: Patch
metadata: {name: theirs}
patch:
  apiVersion: v1
  kind: ConfigMap
  ops:
    - {op: add}
`;

test.concurrent.for([['check', '--as', 'eno'], ['check', '--as', 'tideway'], ['rehearse']])(
  '%s names each file and line (%$)',
  async (args) => {
    const { code, stderr } = await tideway([...args, 'app.yaml'], { cwd: folderWith({ 'app.yaml': FAULTY }) });
    expect([
      code,
      stderr
        .match(/(?<=app\.yaml:)\d+/g)
        ?.map(Number)
        .sort((a, b) => a - b),
    ]).toEqual([2, [6, 7, 8, 17]]);
  },
);

test.concurrent('Patches, overrides and switches can be rehearsed', async () => {
  const objects = [
    configMap('app', eno({ replace: 'true', ...override({ valueExpression: 'self.metadata.uid' }) })),
    configMap('disabled', eno({ 'disable-reconciliation': 'true' })),
    patch('app', [set('more', 'x')]),
    patch('theirs', DELETE, {}, 'Service'),
    patch('theirs', [set('more', 'x')], eno({ readiness: 'has(self.data.more)' })),
  ];
  expect(await tideway(['rehearse', folderWith({ 'app.yaml': asYaml(objects) })])).toMatchObject({ code: 0 });
});
