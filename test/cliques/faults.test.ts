import { describe, expect, it } from 'vitest';
import { opened, stepGraph } from '../../src/cliques/model/gates.ts';
import { orderFaults } from '../../src/cliques/model/order-faults.ts';
import { cliqueSetFaults } from '../../src/cliques/model/validate.ts';
import { fieldName } from '../../src/kube/field-path.ts';
import { seeded } from '../seeded.ts';
import { clique, EXPLICIT, IN_ORDER, set, workload } from './sets.ts';

const said = (body) =>
  cliqueSetFaults(body).map(({ path, message }) => `${fieldName(path).replace('spec.template.', '')}: ${message}`);
const after = (name: string, ...startsAfter: string[]) => clique(name, 1, { startsAfter });
const groups = (...podCliqueScalingGroups: object[]) => ({ podCliqueScalingGroups });

describe('the faults of a PodCliqueSet', () => {
  it.each([1, 2, 3, 4, 5, 6] as const)('are none in workload %i', (number) =>
    expect(said(workload(number))).toEqual([]),
  );

  it.each([
    [
      set(
        [after('bystander', 'a'), after('a', 'root', 'b'), after('b', 'c'), after('c', 'a'), after('root')],
        EXPLICIT,
      ),
      'cliques[1].spec.startsAfter[1]: clique a starts after b, which starts after c, which starts after a',
    ],
    [set([after('a', 'a')], EXPLICIT), 'cliques[0].spec.startsAfter[0]: clique a starts after itself'],
    [
      set([after('leader'), after('worker', 'leadr')], EXPLICIT),
      'cliques[1].spec.startsAfter[0]: clique worker starts after leadr, which is not a clique of this set; did you mean leader?',
    ],
    [
      set([after('a'), after('b', 'g')], { ...EXPLICIT, ...groups({ name: 'g', cliqueNames: ['a'] }) }),
      'cliques[1].spec.startsAfter[0]: clique b starts after g, which is a scaling group and not a clique',
    ],
    [
      set([clique('a', 2, { minAvailable: 3 })]),
      'cliques[0].spec.minAvailable: clique a needs 3 ready pods, but has only 2',
    ],
    [
      set(
        [after('a')],
        groups({
          name: 'g',
          cliqueNames: ['a'],
          replicas: 2,
          minAvailable: 2,
          scaleConfig: { minReplicas: 1, maxReplicas: 4 },
        }),
      ),
      'podCliqueScalingGroups[0].scaleConfig.minReplicas: group g needs 2 available replicas, but its autoscaler may leave it 1',
    ],
    [
      set([after('a')], groups({ name: 'g', cliqueNames: ['a'] }, { name: 'h', cliqueNames: ['a'] })),
      'podCliqueScalingGroups[1].cliqueNames[0]: clique a is in a scaling group already',
    ],
    [
      set([after('a'), after('g-7-a')], groups({ name: 'g', cliqueNames: ['a'] })),
      'cliques[1].name: cliques g-7-a and a would have PodCliques of one name',
    ],
    [
      set([clique('a', 1, { autoScalingConfig: { maxReplicas: 2 } })], groups({ name: 'g', cliqueNames: ['a'] })),
      'cliques[0].spec.autoScalingConfig: clique a scales with group g',
    ],
    [
      set([after('a'), clique('b', 1, {}, { schedulerName: 'volcano' })]),
      'cliques[1].spec.podSpec.schedulerName: a gang has one scheduler, but a names default-scheduler and b volcano',
    ],
    [
      set([clique('a', 1, {}, { schedulerName: 'kai-scheduler' })]),
      'metadata.labels: kai-scheduler needs the label kai.scheduler/queue',
    ],
    [
      set([after('a')], { topologyConstraint: {} }),
      'topologyConstraint: a topologyConstraint needs pack.required or pack.preferred',
    ],
    [set([clique('a', 10_000)], {}, { replicas: 11 }), 'spec.replicas: 110000 pods are more than 100000'],
  ])('%#: names the field', (body, expected) => expect(said(body)).toEqual([expected]));

  it('leave out a startsAfter that is not read', () =>
    expect(said(set([after('a', 'a', 'nobody')], IN_ORDER))).toEqual([]));

  it.each([
    {},
    { spec: 'text' },
    set([null, 7, { spec: [] }] as never, { podCliqueScalingGroups: [null], terminationDelay: 'soon' }),
  ])('are found in a manifest of any shape', (body) => expect(said(body)).not.toEqual([]));

  it('include a cycle exactly when the gates cannot all open', () => {
    const verdicts = new Set();
    for (let seed = 1; seed <= 300; seed++) {
      const { times, chance } = seeded(seed);
      const names = times(1, 7, (index) => `c${index}`);
      const parents = names.map(() => names.filter(() => chance(15)));
      const graph = stepGraph(names.map((name, index) => ({ name, after: parents[index]!, isDone: true })));
      const isStuck = opened(graph).size < names.length;
      verdicts.add(isStuck);
      expect(
        orderFaults(
          set(
            names.map((name, index) => after(name, ...parents[index]!)),
            EXPLICIT,
          ),
        ).length > 0,
      ).toBe(isStuck);
    }
    expect(verdicts.size).toBe(2);
  });

  it('include a cycle too long for recursion', () => {
    const count = 20_000;
    const cliques = Array.from({ length: count }, (_, index) => after(`c${index}`, `c${(index + 1) % count}`));
    expect(orderFaults(set(cliques, EXPLICIT)).map(({ loop }) => loop!.length)).toEqual([count]);
  });
});
