import { describe, expect, test } from 'vitest';
import { ApiError } from '../../../src/cluster/port.ts';
import { learnedFrom } from '../../../src/learn/experiment/found-rules.ts';
import { sleep } from '../../../src/model/clock.ts';
import { findNeeds } from '../../../src/needs/find-needs.ts';
import { learnedRulesText } from '../../../src/report/learned-rules.ts';
import { claim, configMap, job, KEEP, object, statefulSet, wave } from '../../engine/objects.ts';
import { configOf } from '../../manifests.ts';
import { clusterWith, ID, manifestsFor, type HiddenNeed, type HiddenStack } from './hidden-stack.ts';
import { needsIn, scoreOf, scoreOnModel, stackOfSeed, textOf } from './score.ts';

const need = (subject: string, to: any, targets: string, state: any = 'exists'): HiddenNeed => ({
  subject,
  to,
  targets: targets.split('|'),
  state,
});
const widgets = (...names: string[]) => Object.fromEntries(names.map((name) => [name, 'Widget' as const]));
const linesOf = (needs: HiddenNeed[]) => needs.map((one) => `${textOf(one)} ${one.state}`).sort();
const notesOf = (result: any) => learnedFrom(result).notes.flatMap(({ items }) => items);

const SUITE: HiddenStack = {
  kinds: { ...widgets('suite'), mongo: 'ConfigMap', licence: 'ConfigMap' },
  needs: ['mongo', 'licence'].flatMap((name) => [need('suite', 'ready', name), need(name, 'delete', 'suite')]),
};

describe('what an experiment finds', () => {
  test.each<[string, HiddenStack]>([
    ['needs in both directions', SUITE],
    [
      'a refused write',
      { kinds: widgets('a', 'b', 'c'), needs: [need('a', 'apply', 'b', 'ready'), need('b', 'ready', 'c')] },
    ],
    ['what must go first', { kinds: widgets('a', 'b', 'c'), needs: [need('a', 'delete', 'c', 'gone')] }],
    [
      'a deletion that waits for another, which has needs of its own',
      {
        kinds: widgets('a', 'b', 'c', 'd'),
        needs: [need('a', 'delete', 'b'), need('b', 'delete', 'c', 'gone'), need('c', 'delete', 'd')],
      },
    ],
    [
      'a Job that fails',
      { kinds: { a: 'Job', ...widgets('b', 'c') }, needs: [need('a', 'ready', 'b', 'ready'), need('b', 'ready', 'c')] },
    ],
    [
      'any one of these',
      {
        kinds: { ...widgets('a', 'b', 'c', 'd'), e: 'ConfigMap' },
        needs: [need('a', 'ready', 'b|c|d'), need('b', 'delete', 'c|e')],
      },
    ],
  ])('%s, as rules that say just that', async (_, stack) => {
    const { result, faults } = await scoreOf(stack);
    expect(linesOf(needsIn(result))).toEqual(linesOf(stack.needs));
    expect([...faults, ...notesOf(result)]).toEqual([]);
    const { rules } = configOf(learnedRulesText(learnedFrom(result)));
    const stated = findNeeds(result.objects, { rules })
      .needs.filter(({ reason }) => reason.imposedBy.startsWith('learned') && !reason.because.includes('outlives'))
      .map(({ subject, to, targets, state, count }) => {
        expect(count).toBe(1);
        return need(subject.name, to, targets.map(({ name }) => name).join('|'), state);
      });
    expect(linesOf(stated)).toEqual(linesOf(stack.needs));
  });

  test('it leaves out what is stated, and what follows from other needs', async () => {
    const needs = [need('a', 'ready', 'b', 'ready'), { ...need('b', 'ready', 'c', 'ready'), isStated: true }];
    const { result } = await scoreOf({ kinds: widgets('a', 'b', 'c'), needs });
    expect(linesOf(needsIn(result))).toEqual(['a ready b ready']);
  });

  test('it follows a chain of objects that must go first', async () => {
    const needs = [need('a', 'delete', 'c', 'gone'), need('c', 'delete', 'b', 'gone')];
    expect(await scoreOf({ kinds: widgets('a', 'b', 'c'), needs })).toMatchObject({ missed: [], invented: [] });
  });

  test('an object that is slower than --settle needs nothing', async () => {
    const stack = {
      kinds: widgets('a', 'b', 'c'),
      needs: [],
      held: ['a'],
      delayOf: (name) => (name === 'a' ? 9000 : 50),
    };
    const { clock, run } = await clusterWith(stack);
    expect((await clock.run(run(manifestsFor(stack), { settle: 5000 }))).needs).toEqual([]);
  });

  test('a Job that cannot be deleted to run again does not seem to need more in order to complete', async () => {
    const needs = [need('job', 'ready', 'a', 'ready'), need('job', 'delete', 'b')];
    const delayOf = (name: string) => (name === 'a' ? 3000 : 1000);
    expect(await scoreOf({ kinds: { job: 'Job', ...widgets('a', 'b') }, needs, delayOf })).toMatchObject({
      invented: [],
      faults: [],
    });
  });

  test('trials grow with the needs, and hardly with the objects', async () => {
    const kinds = widgets(...Array.from({ length: 200 }, (_, index) => `o${index}`));
    const needs = [1, 2, 3, 4, 5].map((index) => need(`o${index}`, 'ready', `o${30 * index}`, 'ready'));
    expect((await scoreOnModel({ kinds, needs: [] })).trials).toBeLessThan(70);
    const { trials, missed, invented } = await scoreOnModel({ kinds, needs });
    expect([...missed, ...invented]).toEqual([]);
    expect(trials).toBeLessThan(100);
  });

  test('on seeded stacks it finds the hidden needs, invents none and leaves nothing', async () => {
    const scores = [];
    for (let seed = 0; seed < 6; seed++) scores.push(await scoreOf(stackOfSeed(seed)));
    expect(scores.reduce((sum, { sought }) => sum + sought, 0)).toBeGreaterThan(5);
    expect(scores.flatMap(({ missed, invented, faults }) => [...missed, ...invented, ...faults])).toEqual([]);
  });

  test('it names what never became ready, and finalizers that nothing clears', async () => {
    const stack = { kinds: widgets('a', 'b'), needs: [need('a', 'ready', 'absent'), need('b', 'delete', 'absent')] };
    const { result, faults } = await scoreOf(stack);
    expect([...result.needs, ...faults]).toEqual([]);
    expect(notesOf(result)).toEqual([
      expect.stringMatching(/^Widget lab\/a was not ready even in a full install: .*Ready/),
      'Widget lab/b did not go away, and no other object was shown to be the cause.',
      'Widget lab/b: example.com/clean-up',
    ]);
  });
});

describe('what an experiment touches', () => {
  const create = async (cluster: any, body: any, namespace = ID.namespace) => {
    const type = await cluster.resolve({ group: '', kind: body.kind });
    return cluster.create({ type, namespace, name: body.metadata.name }, body, { manager: 'someone' });
  };

  test('waves, hooks and keep annotations neither order nor keep anything', async () => {
    const { clock, contents, run } = await clusterWith({
      kinds: { ...widgets('web'), migrate: 'Job' },
      needs: [need('web', 'ready', 'migrate', 'ready')],
    });
    const before = contents();
    const manifests = [
      object('example.com/v1', 'Widget', 'web', { ...wave(1), ...KEEP }),
      job('migrate', { 'helm.sh/hook': 'post-install', 'helm.sh/resource-policy': 'keep' }),
      job('farewell', { 'helm.sh/hook': 'pre-delete' }),
    ];
    const result = await clock.run(run(manifests));
    expect(linesOf(needsIn(result))).toEqual(['web ready migrate exists']);
    expect(notesOf(result)).toEqual(['Job lab/farewell']);
    expect(contents()).toEqual(before);
  });

  test("it refuses if an object or a StatefulSet's claim is there, and leaves others' objects alone", async () => {
    const { clock, cluster, run } = await clusterWith(SUITE);
    await create(cluster, object('v1', 'Namespace', ID.namespace));
    for (const body of [configMap('theirs'), claim('data-db-0')]) await create(cluster, body);
    const before = [...cluster.objects()];
    await expect(clock.run(run([configMap('theirs'), statefulSet('db')]))).rejects.toThrow(
      /ConfigMap lab\/theirs is already there.*\n.*data-db-0 of StatefulSet lab\/db is already there/,
    );
    expect((await clock.run(run(manifestsFor(SUITE)))).needs).toHaveLength(4);
    expect([...cluster.objects()]).toEqual(before);
  });

  test.each([5, 20, 45, 70, 110, 150, 190])(
    'stopped after %i s, it leaves nothing and invents nothing',
    async (seconds) => {
      for (const how of ['timeout', 'signal', 'kill']) {
        const { clock, cluster, contents, run } = await clusterWith(SUITE);
        const [before, manifests, stop] = [contents(), manifestsFor(SUITE), new AbortController()];
        clock.after(seconds * 1000, () => stop.abort(new Error('Interrupted.')));
        const killed = new Proxy(cluster, {
          get:
            (target, key) =>
            (...args) =>
              stop.signal.aborted && key !== 'watch' ? new Promise(() => {}) : target[key](...args),
        });
        const work = async () => {
          if (how !== 'kill')
            return run(manifests, how === 'signal' ? { signal: stop.signal } : { timeout: seconds * 1000 });
          void run(manifests, {}, killed).catch(() => {});
          await sleep(clock, seconds * 1000 + 1);
          expect(contents()).not.toEqual(before);
          return run(manifests, { holder: 'second', timeout: 1 });
        };
        const result = await clock.run(work());
        expect(result).toMatchObject({ stoppedBy: expect.any(String), released: [], leftBehind: undefined });
        expect(linesOf(SUITE.needs)).toEqual(expect.arrayContaining(linesOf(needsIn(result))));
        expect(contents()).toEqual(before);
      }
    },
  );

  test('a cluster that stops answering is not taken for a need', async () => {
    const stack = { kinds: widgets('a', 'b'), needs: [] };
    const { clock, cluster, run } = await clusterWith(stack);
    const onEvent = ({ type }) => {
      if (type === 'trial')
        cluster.admit = ({ verb, address }) => {
          if (verb === 'apply' && address.type.kind === 'Widget') throw new ApiError(0, 'Unreachable', 'no answer');
        };
    };
    expect(await clock.run(run(manifestsFor(stack), { onEvent }))).toMatchObject({ needs: [], stoppedBy: 'no answer' });
  });
});
