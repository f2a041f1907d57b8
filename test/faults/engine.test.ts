import { describe, expect, test } from 'vitest';
import { firstSign, simulationWith, type Bug } from './plant.ts';

const SEEDS = 300;

test(
  'through crashes, lost replies, stale reads and rivals, nothing is lost, leaked or out of order',
  { timeout: 180_000 },
  async () => {
    const simulate = await simulationWith('simulate.ts');
    for (let seed = 0; seed < SEEDS; seed++) expect(await simulate(seed), `npm run test:faults -- ${seed}`).toEqual([]);
  },
);

test('a seed replays', async () => {
  const simulate = await simulationWith('simulate.ts');
  const traces: string[][] = [[], []];
  for (const trace of traces) await simulate(7, (line) => trace.push(line));
  expect(traces[0].length).toBeGreaterThan(20);
  expect(traces[1]).toEqual(traces[0]);
});

describe('the simulation catches a planted bug', { timeout: 180_000 }, () => {
  test.each<[string, RegExp, ...Bug]>([
    [
      'a tombstone that never becomes ready',
      /not Ready/,
      'engine/execute/executor.ts',
      '{ ready, ...(deleted',
      '{ ...(deleted',
    ],
    [
      'a tombstone that is not carried',
      /dropped out/,
      'revision/next-revision.ts',
      'state.deleted && !isDue',
      'entry.tombstone',
    ],
    [
      'a deletion with no precondition',
      /not ours/,
      'engine/execute/deleter.ts',
      '{ uid, resourceVersion, propagation,',
      '{ propagation,',
    ],
    [
      'a creation that overwrites',
      /not ours/,
      'engine/write/server-side-apply.ts',
      '{ resourceVersion: CREATE_ONLY }',
      '{}',
    ],
    [
      'a write before its revision is recorded',
      /not in the ledger/,
      'engine/run.ts',
      'await this.#ledgerWriter.begin();',
      'void this.#ledgerWriter.begin().catch(() => {});',
    ],
    [
      'a quorum that is one short',
      /quorum/,
      'graph/conditions.ts',
      'Math.min(condition.count, targets.length);',
      'Math.max(condition.count - 1, 1);',
    ],
    [
      'a wave that does not wait for readiness',
      /was not ready/,
      'deployers/tideway/apply-order.ts',
      'whenHookIsDone(plan, lifecycle) : plan.ready(lifecycle)',
      'whenHookIsDone(plan, lifecycle) : lifecycle.applied',
    ],
    ['a keep mark that is ignored', /to be kept/, 'deployers/tideway/keep-annotations.ts', "[KEEP, 'true'],", ''],
  ])('%s', async (_, symptom, ...bug) => {
    expect(await firstSign(await simulationWith('simulate.ts', bug), symptom, SEEDS)).toBeDefined();
  });
});
