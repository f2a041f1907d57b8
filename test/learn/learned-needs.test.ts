import { expect, it } from 'vitest';
import { findNeeds } from '../../src/needs/find-needs.ts';
import { asYaml } from '../engine/objects.ts';
import { account, deployment, mayUpdate, object, podSpec, service, webhook } from '../diagnose/stuck-states.ts';
import { configOf, objectsOf } from '../manifests.ts';

const widget = (metadata = {}) => object('example.com/v1', 'Widget', 'w', {}, metadata);
const operator = [
  deployment('example-operator', podSpec({ serviceAccountName: 'operator' })),
  ...account('default', 'operator', mayUpdate('example.com', 'widgets')),
];

/** The reasons for which the Widget may not finish terminating. */
function reasonsUnder(rule, manifests) {
  const { rules } = configOf(
    JSON.stringify({ rules: [{ name: 'r', match: { kind: 'Widget' }, learned: true, ...rule }] }),
  );
  const { needs, guards } = findNeeds(objectsOf(asYaml(manifests)), { rules });
  const of = (all) =>
    all
      .filter(({ subject }) => subject.kind === 'Widget')
      .map(({ reason }) => `${reason.imposedBy}${reason.guess ? ', a guess' : ''}`);
  return {
    operator: new Set(of(needs.filter(({ to }) => to === 'delete'))),
    webhook: new Set(of([...guards].filter(({ blocks }) => blocks === 'release'))),
  };
}

it('keeps a guessed finalizer a guess, unless the manifest has it too', () => {
  const guard = webhook('default', { apiGroups: ['*'], operations: ['UPDATE'], resources: ['widgets'] });
  const others = [...operator, guard, service('guard', 'example-operator')];
  const rule = { finalizer: 'example.com/x', guess: 'Some have it.' };
  const [guessed, known] = [new Set(['learned rule r, a guess']), new Set(['Kubernetes'])];
  expect(reasonsUnder(rule, [widget(), ...others])).toEqual({ operator: guessed, webhook: guessed });
  const declared = widget({ finalizers: [rule.finalizer] });
  expect(reasonsUnder(rule, [declared, ...others])).toEqual({ operator: known, webhook: known });
});

it('uses a learned operator only if the input has it', () => {
  const manifests = [widget({ finalizers: ['example.com/x'] }), ...operator];
  expect(reasonsUnder({ operator: 'example-operator' }, manifests).operator).toEqual(new Set(['learned rule r']));
  expect(reasonsUnder({ operator: 'elsewhere' }, manifests).operator).toEqual(new Set(['Kubernetes']));
});
