import { describe } from 'vitest';
import * as s from '../check/sketches.ts';
import { claim, config, finalized, LATE_BINDING, scenarios } from './model.ts';

const { deployment, annotated } = s;

describe('kubectl', () =>
  scenarios('kubectl', {
    'takes the order of the input in both directions, and reads no annotation': {
      given: [deployment('web', s.wave(9)), config('hook', s.helmHook('pre-install')), 'Secret login'],
      install: 'web > hook > login',
      teardown: '-web > -hook > -login',
    },
    'a resource beside its new CRD takes a second run, even after it': {
      given: [s.crd('Widget', 'example.com'), 'Widget.example.com one'],
      install: { findings: ['retry needs-retry: Widget/one'] },
    },
    'so does an object before its Namespace': {
      given: [config('shop/early'), 'Namespace /shop'],
      install: { order: 'shop > early', findings: ['retry needs-retry: ConfigMap/early'] },
    },
    'an operator that is listed first is deleted first': {
      given: [s.operator('operator', 'example.com'), finalized('one')],
      teardown: { findings: ['deadlock finalizer-stranded: Widget/one'] },
    },
    'one that is listed last still races, since no delete is awaited': {
      given: [finalized('one'), s.operator('operator', 'example.com')],
      teardown: { findings: ['race finalizer-stranded: Widget/one'] },
    },
  }));

describe("cli-utils' depends-on, which Tideway's own deployer obeys", () => {
  const after = (target: string) => annotated({ 'config.kubernetes.io/depends-on': target });
  scenarios('tideway', {
    'orders both directions': {
      given: [config('late', after('apps/namespaces/app/Deployment/web')), deployment('web')],
      install: 'web > (web) > late > (late)',
      teardown: '-late > (-late) > -web > (-web)',
    },
    'trap: a claim that waits for its consumer, which depends on it': {
      given: [
        LATE_BINDING,
        claim('data'),
        deployment('web', after('/namespaces/app/PersistentVolumeClaim/data'), s.mountsClaim('data')),
      ],
      install: { findings: ['deadlock wait-cycle: PersistentVolumeClaim/data'] },
    },
  });
});
