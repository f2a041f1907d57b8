import * as s from '../check/sketches.ts';
import { eno as withPrefix } from '../engine/eno/objects.ts';
import { config, finalized, scenarios } from './model.ts';

const { deployment } = s;
const eno = (metadata) => s.annotated(withPrefix(metadata));
const group = (number: number, more = {}) => eno({ 'readiness-group': number, ...more });
const deletion = (number: number, strategy = 'background') =>
  eno({ 'deletion-group': number, 'deletion-strategy': strategy });
const CHECKED = { readiness: 'has(self.status)' };
const groups = [4, 0, -2, 2].map((n) => config(`g${n}`, group(n)));
const widgets = [s.crd('Widget', 'example.com'), 'Widget.example.com one'];
const lateKind = (metadata) => [
  `Widget.example.com one ${group(1, metadata)}`,
  s.crd('Widget', 'example.com', group(2)),
];

scenarios('eno', {
  'E1: readiness groups ascend, in updates too': {
    before: groups,
    given: groups,
    install: 'g-2 > g0 > g2 > g4',
    update: 'g-2 > g0 > g2 > g4',
  },
  'a group waits only for objects that have a check': {
    given: [deployment('checked', eno(CHECKED)), deployment('unchecked'), config('late', group(1))],
    install: 'checked unchecked > (checked) > late',
  },
  'E2: an unannotated Secret comes before a Deployment': {
    given: [deployment('web', '', s.mountsSecret('login')), 'Secret login'],
    install: 'login > web',
  },
  'but not before a group below -100': {
    given: [deployment('web', group(-101, CHECKED), s.mountsSecret('login')), 'Secret login'],
    install: { order: 'web', findings: ['deadlock wait-cycle: Deployment/web'] },
  },
  'E3: a CRD comes before its resource': {
    before: widgets,
    given: widgets,
    install: 'widgets.example.com > one',
    update: 'widgets.example.com > one',
  },
  'and cannot be in a later group': {
    given: lateKind({}),
    install: { order: '', findings: ['deadlock wait-cycle: Widget/one'] },
  },
  'unless the resource fails open': { given: lateKind({ 'fail-open': 'true' }), install: 'widgets.example.com > one' },
  'E4: a tombstone keeps its readiness group, and its check is not evaluated': {
    before: [
      s.service('legacy', group(1, { ...CHECKED, 'deletion-group': 9 })),
      config('held', group(2, { 'deletion-strategy': 'foreground' })),
    ],
    given: [config('first', group(0)), config('last', group(3))],
    update: 'first > -legacy > -held > (-held) > last',
  },
  'E12: a deletion group waits until foreground objects are gone, and for no ungrouped one': {
    given: [
      config('low', deletion(-1)),
      config('held', deletion(0, 'Foreground')),
      config('high', deletion(1)),
      deployment('ungrouped'),
      'Secret foundation',
    ],
    teardown: '-low -ungrouped > -held > (-held) > -high > -foundation',
  },
  'so an operator needs a later group and a foreground resource': {
    given: [
      s.operator('operator', 'example.com', deletion(2)),
      finalized('one', 'eno.azure.io/deletion-group: "1", eno.azure.io/deletion-strategy: foreground'),
    ],
    teardown: {},
  },
  'and races with a background one': {
    given: [s.operator('operator', 'example.com', deletion(2)), finalized('one', 'eno.azure.io/deletion-group: "1"')],
    teardown: { findings: ['race finalizer-stranded: Widget/one'] },
  },
  'E13: a resource may go before its CRD': {
    given: [
      s.crd('Widget', 'example.com', deletion(2, 'foreground')),
      `Widget.example.com one ${deletion(1, 'foreground')}`,
    ],
    teardown: '-one > (-one) > -widgets.example.com > (-widgets.example.com)',
  },
  'E14: an orphan is deleted when it is dropped, and outlives the Composition': {
    before: [config('dropped', deletion(0, 'orphan'))],
    given: [config('stays', deletion(0, 'orphan'))],
    update: '-dropped stays',
    teardown: '',
  },
  'E15: a disabled object is neither written nor deleted': {
    given: [config('disabled', eno({ 'disable-reconciliation': 'true' })), 'Unserved.example.com one'],
    install: 'one',
    teardown: '-one',
  },
  'E17: a Patch and the manifest of its target do not collide': {
    given: [
      `Patch.eno.azure.io settings ${group(1)} patch: {apiVersion: v1, kind: ConfigMap, ops: [{op: add, path: /metadata/deletionTimestamp, value: now}]}`,
      config('settings', group(2)),
    ],
    install: 'settings',
    teardown: '-settings',
  },
});
