import { describe } from 'vitest';
import * as s from '../check/sketches.ts';
import { claim, config, finalized, LATE_BINDING, scenarios } from './model.ts';

const { deployment, job, annotated } = s;
const [GROUP, RULE] = ['kapp.k14s.io/change-group', 'kapp.k14s.io/change-rule'];
const change = (group: string | false, rule: string | false = false, more = {}) =>
  annotated({ [GROUP]: group, [RULE]: rule, ...more });
const kappConfig = (fields: string) => `Config.kapp.k14s.io/v1alpha1 /kapp ${fields}`;
const SECRETS = 'resourceMatchers: [{apiVersionKindMatcher: {apiVersion: v1, kind: Secret}}]';

describe('change rules', () =>
  scenarios('kapp', {
    'a change waits until those before it have converged, and upserts are not mirrored': {
      given: [
        job('migrate', change('db')),
        deployment('web', change(false, 'upsert after upserting db')),
        s.service('early', change(false, 'upsert before upserting db')),
      ],
      install: 'early > migrate > (migrate) > web > (web)',
      teardown: '-early -migrate -web > (-early) (-migrate) (-web)',
    },
    'a delete rule makes a resource go before its operator': {
      given: [
        s.operator('operator', 'example.com', change('operator')),
        finalized('one', `${RULE}: delete before deleting operator`),
      ],
      teardown: {},
    },
    'with none, they race': {
      given: [s.operator('operator', 'example.com'), finalized('one')],
      teardown: { findings: ['race finalizer-stranded: Widget/one'] },
    },
    'applies and deletes share one graph': {
      before: [config('old', change('old'))],
      given: [config('new', change(false, 'upsert after deleting old'))],
      update: '-old > (-old) > new',
    },
    'an unknown group adds no edge': {
      given: [config('a', change('a', 'upsert after upserting typo')), config('b', change('b'))],
      install: 'a b',
    },
    'a cycle of required rules is refused': {
      given: [
        config('a', change('a', 'upsert after upserting b')),
        config('b', change('b', 'upsert after upserting a')),
      ],
      install: { order: '', findings: ['deadlock order-cycle: ConfigMap/a'] },
    },
    'an optional rule gives way': {
      given: [
        deployment('web', change('web')),
        config('late', change(false, 'upsert after upserting web')),
        config('early'),
      ],
      install: 'early > web > (web) > late',
    },
    'a Config binds groups and rules, with placeholders and suffixes': {
      given: [
        kappConfig(`changeGroupBindings: [{name: "secret-{name}", ${SECRETS}}]`),
        'Secret a',
        'Secret b',
        config('c', annotated({ [`${RULE}.one`]: 'upsert after upserting secret-b' })),
      ],
      install: 'a b > c',
    },
    'disable-wait and waitRules decide what has converged': {
      given: [
        kappConfig(`waitRules: [{resourceMatchers: [{apiGroupKindMatcher: {apiGroup: example.com, kind: Widget}}]}]`),
        'Widget.example.com one',
        'Gadget.example.com two',
        deployment('web', annotated({ 'kapp.k14s.io/disable-wait': '' })),
      ],
      install: 'one two web > (one)',
    },
  }));

describe('default rules', () =>
  scenarios('kapp', {
    'a resource comes after its CRD and goes before it, and built-in objects go after CRDs': {
      given: ['Widget.example.com one', s.crd('Widget', 'example.com'), deployment('web')],
      install: 'web widgets.example.com > (web) (widgets.example.com) > one',
      teardown: '-one > (-one) > -widgets.example.com > (-widgets.example.com) > -web > (-web)',
    },
    'a Namespace, then roles, then bindings, then the rest': {
      given: [
        deployment('shop/web'),
        'RoleBinding.rbac.authorization.k8s.io shop/binding',
        'Role.rbac.authorization.k8s.io shop/role',
        'Namespace /shop',
      ],
      install: 'shop > role > binding > web > (web)',
    },
    'opting out leaves the order after pod-related objects': {
      given: [
        deployment('web', annotated({ 'kapp.k14s.io/disable-default-change-group-and-rules': '' })),
        config('settings'),
      ],
      install: 'settings > web > (web)',
    },
    'a claim converges at once, so a late one binds': {
      given: [LATE_BINDING, claim('data'), deployment('web', '', s.mountsClaim('data'))],
      install: 'data local > web > (web)',
    },
    'trap: StorageClass, policy/v1 budgets and node.k8s.io/v1 classes match no rule': {
      given: [
        LATE_BINDING,
        'PodDisruptionBudget.policy budget',
        'RuntimeClass.node.k8s.io /runtime',
        s.service('front'),
      ],
      install: 'budget front local runtime',
    },
  }));
