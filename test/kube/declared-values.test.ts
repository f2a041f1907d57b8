import { expect, test } from 'vitest';
import { valuesNotHeld } from '../../src/kube/declared-values.ts';

test.for<[string, any, any, unknown[]]>([
  ['defaults', { spec: { a: 1 } }, { spec: { a: 1, b: 2 } }, []],
  ['omitted empty values', { a: false, b: 0, c: '', d: [], e: {}, f: null }, {}, []],
  [
    'an unset field that gets its default',
    { spec: { type: '', nodePort: 0 } },
    { spec: { type: 'ClusterIP', nodePort: 1 } },
    [],
  ],
  ['quantities', { cpu: 0.5, memory: '1024Mi' }, { cpu: '500m', memory: '1Gi' }, []],
  ['base64 with line breaks', { data: { key: 'YW\nJj\n' } }, { data: { key: 'YWJj' } }, []],
  ['a list in another order', { list: ['a', { x: 1 }] }, { list: [{ x: 1, y: 2 }, 'b', 'a'] }, []],
  [
    'an injected item',
    { list: [{ name: 'a', x: 1 }] },
    { list: [{ name: 'sidecar' }, { name: 'a', x: 2 }] },
    [['list', 0, 'x']],
  ],
  ['a missing item', { list: ['a', 'b'] }, { list: ['a'] }, [['list', 1]]],
  ['no replicas', { spec: { replicas: 0 } }, { spec: { replicas: 2 } }, [['spec', 'replicas']]],
  ['an empty value of a map', { data: { key: '' } }, { data: { key: 'other' } }, [['data', 'key']]],
  ['a switch', { on: false, off: true }, { on: true }, [['on'], ['off']]],
  ['a large integer', { id: 9007199254740993n }, { id: 9007199254740995n }, [['id']]],
])('%s', ([, declared, live, missing]) => {
  expect(valuesNotHeld(declared, live)).toEqual(missing);
});
