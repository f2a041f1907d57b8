import { describe, expect, test } from 'vitest';
import { firstSign, simulationWith, type Bug } from './plant.ts';

const SEEDS = 10;
/** A search ends at the first seed that shows the bug. */
const MOST_SEEDS_SEARCHED = 300;

const BUGS: Record<string, [name: string, symptom: RegExp, ...Bug][]> = {
  compositions: [
    [
      'a dependency that need only exist',
      /dependency \w+ was not ready/,
      'controllers/context/depends-on.ts',
      'status?.currentSynthesis?.ready && isFresh && ',
      '',
    ],
    [
      'a teardown that does not wait for dependents',
      /a dependent still has/,
      'controllers/context/depends-on.ts',
      'if (isDeleting(dependent) && upstream.has(objectKey(dependent))) continue;',
      'if (isDeleting(dependent)) continue;',
    ],
    [
      'a deletion that is not repaired',
      /not as declared/,
      'controllers/context/drift-detector.ts',
      /if \(informer.isSynced\([^\n]*?, version\)\) /,
      'if (false) ',
    ],
    [
      "a repair that takes over someone else's object",
      /not ours/,
      'controllers/compositions/operations.ts',
      "'unmarked' as const",
      'true',
    ],
    [
      'a restart that changes the cached status',
      /Cannot add prop|read only prop/,
      'controllers/context/composition-state.ts',
      'structuredClone(status.currentSynthesis)',
      'status.currentSynthesis',
    ],
    [
      'a shard that discards the ledger of a Composition that has moved',
      /dropped out of the ledger/,
      'controllers/context/ledger-checksum.ts',
      'if (!isLatest || !isInShard(live, runtime.shard))',
      'if (false)',
    ],
  ],
  cliques: [
    [
      'a standby that does not wait for the Lease',
      /does not lead/,
      'cluster/lease.ts',
      'return holder;',
      '{ this.isHeld = () => true; return; }',
    ],
    [
      'a start that waits for no parent',
      /were not ready/,
      'cliques/controller/sync-pods.ts',
      'startableCliques(replica)',
      'replica.cliques',
    ],
    [
      'a pod name that is not the same at the second try',
      /duplicate/,
      'cliques/controller/pod-names.ts',
      '[uid, index, predecessor, attempt]',
      '[uid, index, (this.tries = (this.tries ?? 0) + 1)]',
    ],
    [
      "a takeover of someone else's object",
      /not ours/,
      'cliques/controller/writer.ts',
      'live && controllerUidOf(live) !== owner.metadata.uid',
      'false',
    ],
    [
      "a takeover that does not keep Grove's hashes",
      /Grove's pod was restarted/,
      'cliques/controller/reconcile.ts',
      'await adoptGroveHashes(context, set)',
      'false',
    ],
    [
      'a pod that is released before its PodGang lists it',
      /does not list it/,
      'cliques/controller/sync-pods.ts',
      'referencedPods(caches, clique)',
      'clique.pods',
    ],
    [
      'a pod that is made before its claim',
      /its claim \S+ is not there/,
      'cliques/controller/sync-pods.ts',
      'hasDevices(context.caches, replica, clique, free)',
      'true',
    ],
    [
      'a claim that goes before its pods',
      /a pod still uses it/,
      'cliques/controller/sync-devices.ts',
      'specs.flatMap(namesIn)',
      '[]',
    ],
    [
      'a shard that acts on a set before it has labelled its children',
      /duplicate|not converge|was restarted/,
      'cliques/controller/shard-children.ts',
      'if (!this.#labels || !set) return;',
      'return;',
    ],
  ],
};

describe.each(Object.keys(BUGS))('the controller of %s', { timeout: 180_000 }, (subject) => {
  const entry = `${subject}/simulate.ts`;

  test('keeps its promises through crashes, rivals and lagging caches, and a seed replays', async () => {
    const simulate = await simulationWith(entry);
    for (let seed = 0; seed < SEEDS; seed++)
      expect(await simulate(seed), `npm run test:faults -- ${subject} ${seed}`).toEqual([]);
    const traces: string[][] = [[], []];
    for (const trace of traces) await simulate(2, (line) => trace.push(line));
    expect(traces[0].length).toBeGreaterThan(20);
    expect(traces[1]).toEqual(traces[0]);
  });

  test.each(BUGS[subject])('is caught with %s', async (_, symptom, ...bug) => {
    expect(await firstSign(await simulationWith(entry, bug), symptom, MOST_SEEDS_SEARCHED)).toBeDefined();
  });
});
