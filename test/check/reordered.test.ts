// Holds each "reordered" line to the graphs of the two revisions, by a plain search that shares no code with it.
import { expect, test } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import type { Graph } from '../../src/model/graph.ts';
import { DEFAULT_SETTINGS } from '../../src/model/settings.ts';
import type { DeployerName } from '../../src/model/stack.ts';
import { treeOf } from '../../src/revision/revision.ts';
import { configMap, deployment, job, object, wave } from '../engine/objects.ts';
import { desiredOf, ID } from '../engine/rig.ts';
import { seeded } from '../seeded.ts';

const OPTIONS = { rules: [], settings: DEFAULT_SETTINGS };
const STACKS = Number(process.env.REORDERED_STACKS ?? 40);
const ARGO_HOOK = 'argocd.argoproj.io/hook';

const treeUnder = (deployer: DeployerName, objects: unknown[]) => ({
  ...treeOf(ID, desiredOf(objects).entries, () => true),
  deployer,
});

const waves = ({ between, chance, pick }) => ({
  ...wave(between(0, 2)),
  ...(chance(20) && { [ARGO_HOOK]: pick(['PreSync', 'PostSync', 'PostDelete']) }),
});
const ORDERS = {
  argocd: waves,
  tideway: waves,
  helm: ({ between, chance, pick }) =>
    chance(50) && {
      'helm.sh/hook': pick(['pre-install', 'post-install', 'pre-upgrade', 'pre-delete', 'pre-install,post-install']),
      'helm.sh/hook-weight': `${between(0, 1)}`,
    },
  eno: ({ between, chance }) => ({
    'eno.azure.io/readiness-group': `${between(0, 2)}`,
    ...(chance(60) && { 'eno.azure.io/deletion-group': `${between(99, 101)}` }),
    ...(chance(30) && { 'eno.azure.io/deletion-strategy': 'Foreground' }),
  }),
  kapp: ({ between, chance, pick }) => {
    const group = between(0, 3);
    const rule = `${pick(['upsert after upserting', 'delete before deleting'])} example.com/g${between(0, Math.max(group - 1, 0))}`;
    return {
      'kapp.k14s.io/change-group': `example.com/g${group}`,
      ...(group > 0 && chance(70) && { 'kapp.k14s.io/change-rule': rule }),
    };
  },
  kubectl: () => ({}),
  flux: () => ({}),
};

/** Two revisions that differ in some objects' order, and in which objects they have. */
function revisionsOf(deployer: DeployerName, seed: number): unknown[][] {
  const random = seeded(seed);
  const { between, chance, pick, times } = random;
  const kustomization = (name: string) => {
    const dependsOn = times(0, 2, () => `o${between(0, 6)}`)
      .filter((other) => other < name)
      .map((other) => ({ name: other }));
    return object('kustomize.toolkit.fluxcd.io/v1', 'Kustomization', name, {}, { spec: { dependsOn } });
  };
  const makers = times(3, 7, (index) =>
    (deployer === 'flux' ? kustomization : pick([configMap, deployment, job])).bind(null, `o${index}`),
  );
  // A Namespace's deletion is a second cause for the deletion of all that is in it.
  if (chance(40)) makers.push((annotations) => object('v1', 'Namespace', ID.namespace, annotations));
  const make = (maker) => maker({ ...ORDERS[deployer](random) });
  const before = makers.map(make);
  const after = makers.map((maker, index) => (chance(40) ? make(maker) : before[index]));
  if (deployer === 'kubectl') after.push(...after.splice(between(0, after.length - 1), 1));
  return [before, after].map((objects) => objects.filter(() => chance(92)));
}

/** Returns the events that can happen while one is withheld. Needs play no part. */
function reachable({ events, gates }: Graph, withheld?: number): Set<number> {
  const happened = new Set<number>();
  const isOpen = (event: number) =>
    gates.every(
      (gate) =>
        gate.event !== event ||
        gate.reason.kind === 'need' ||
        gate.on.filter((on) => happened.has(on)).length >= gate.count,
    );
  for (let size = -1; size < happened.size;) {
    size = happened.size;
    for (const event of events.keys()) if (event !== withheld && isOpen(event)) happened.add(event);
  }
  return happened;
}

function orderIn(graph: Graph, deployer: DeployerName, phase: string) {
  const eventOf = (name: string, step: string) =>
    graph.events.findIndex((event) => event.step === step && event.object?.name === name);
  const sent = (name: string) => {
    const steps = name !== ID.namespace && deployer === 'flux' ? ['ready', 'deleting'] : ['applied', 'deleting'];
    return steps.map((step) => eventOf(name, step)).find((event) => event >= 0);
  };
  const stepOf = (name: string) => {
    const { annotations } = graph.events[sent(name)!].object!;
    return `${annotations[ARGO_HOOK]} ${Object.values(annotations)}`;
  };
  // Argo CD sends the kinds of one wave in turn, but waits for none of them.
  const shareWave = (a: string, b: string) =>
    deployer === 'argocd' && phase === 'install' && ![a, b].includes(ID.namespace) && stepOf(a) === stepOf(b);
  return {
    isStuck: (name: string) => sent(name) !== undefined && !reachable(graph).has(sent(name)!),
    takesPart: (name: string) => sent(name) !== undefined,
    waits: (waiter: string, awaited: string) =>
      waiter !== awaited &&
      sent(waiter) !== undefined &&
      sent(awaited) !== undefined &&
      !shareWave(waiter, awaited) &&
      !reachable(graph, sent(awaited)).has(sent(waiter)!),
    waitsUntilDone: (waiter: string, awaited: string) =>
      !reachable(graph, eventOf(awaited, phase === 'install' ? 'ready' : 'gone')).has(sent(waiter)!),
  };
}

test.each(Object.keys(ORDERS) as DeployerName[])(
  'under %s, the lines are exactly the waits that differ',
  (deployer) => {
    let compared = 0;
    for (let seed = 0; seed < STACKS; seed++) {
      const [before, after] = revisionsOf(deployer, seed).map((objects) => treeUnder(deployer, objects));
      const [earlier, later] = [checkTree(before, OPTIONS), checkTree(after, { ...OPTIONS, before })];
      const common = after.objects
        .filter(({ key }) => before.objects.some((old) => old.key === key))
        .map(({ name }) => name);
      for (const phase of ['install', 'teardown'] as const) {
        const [was, is] = [earlier, later].map(({ graphs }) => orderIn(graphs.get(phase)!, deployer, phase));
        // A cycle in the declared order is a finding, and its objects are not compared.
        const names = common.filter((name) => !was.isStuck(name) && !is.isStuck(name));
        const expected = names.flatMap((waiter) =>
          names.flatMap((awaited) => {
            if (was.waits(waiter, awaited) && is.waits(waiter, awaited)) {
              const [wasDone, isDone] = [was, is].map((order) => order.waitsUntilDone(waiter, awaited));
              if (wasDone === isDone) return [];
              return isDone ? `${waiter} adds ${awaited}, formerly after` : `${waiter} drops ${awaited} being done`;
            }
            if (was.waits(waiter, awaited) === is.waits(waiter, awaited)) return [];
            if (was.waits(waiter, awaited)) return `${waiter} drops ${awaited}`;
            const formerly = ![waiter, awaited].every(was.takesPart)
              ? 'absent'
              : was.waits(awaited, waiter)
                ? 'reversed'
                : 'together';
            return `${waiter} adds ${awaited}, formerly ${formerly}`;
          }),
        );
        const lines = later.reordered!.filter((line) => line.phase === phase);
        const listed = lines.flatMap(({ objects, nowWaitsFor, noLongerWaitsFor, formerly, waitsUntilDone }) =>
          objects.flatMap(({ name: waiter }) => [
            ...noLongerWaitsFor.map(({ name }) => `${waiter} drops ${name}${waitsUntilDone ? ' being done' : ''}`),
            ...nowWaitsFor.map(
              ({ name }) =>
                `${waiter} adds ${name}, formerly ${formerly}${waitsUntilDone && !is.waitsUntilDone(waiter, name) ? ', until done' : ''}`,
            ),
          ]),
        );
        expect(listed.sort(), `seed ${seed}, ${phase}`).toEqual(expected.sort());
        compared += expected.length;
      }
    }
    expect(compared).toBeGreaterThan(STACKS / 2);
  },
);

test('a move past thousands of objects is one line each way', () => {
  const many = Array.from({ length: 2100 }, (_, index) => configMap(`c${index}`, wave(1)));
  const [before, after] = [0, 2].map((number) => treeUnder('argocd', [configMap('moved', wave(number)), ...many]));
  const { reordered } = checkTree(after, { ...OPTIONS, before, phases: ['install'] });
  expect(
    reordered!.map((line) => [
      line.objects.length,
      line.nowWaitsFor.length,
      line.noLongerWaitsFor.length,
      line.formerly,
    ]),
  ).toEqual([
    [1, 2100, 0, 'reversed'],
    [2100, 0, 1, undefined],
  ]);
});
