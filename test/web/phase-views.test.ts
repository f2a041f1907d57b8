// Draws every case of the checker under each deployer. The graph must agree with the finding.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { checkPaths } from '../../src/app/check.ts';
import { deployerChoice } from '../../src/cli/program.ts';
import { checkReport } from '../../src/web/data/check-report.ts';

const reportOn = async (path: string, as: string) =>
  checkReport(await checkPaths([path], { namespace: 'default', wait: true, as: deployerChoice(as) }), path);

test('a Namespace that is written twice is no quorum', async () => {
  const [{ cards, waits }] = (await reportOn('examples/suite/wave-140.yaml', 'argocd')).pictures;
  expect(cards.filter(({ id }) => id === 'Namespace/suite')).toHaveLength(2);
  expect(waits.filter(({ quorum }) => quorum)).toEqual([]);
});

test("kapp's deletions, which nothing orders, share one lane", async () => {
  const [, teardown] = (await reportOn('test/cases/kapp-webhook-guards-its-own-config/broken', 'kapp')).pictures;
  expect(teardown.lanes.map(({ cards }) => cards.length)).toEqual([4]);
});

test.each(readdirSync('test/cases'))('%s', async (name) => {
  const { as } = JSON.parse(readFileSync(`test/cases/${name}/case.json`, 'utf8'));
  const { pictures, findings } = await reportOn(`test/cases/${name}/broken`, as);
  const faults = findings.filter(({ isFault }) => isFault);
  expect(faults.length).toBeGreaterThan(0);
  for (const { isLoop, hops, cards, kind } of faults) {
    expect(cards.length).toBeGreaterThan(0);
    if (isLoop) expect(hops.map(({ to }) => to)).toEqual([...hops.slice(1), hops[0]].map((hop) => hop?.from));
    if (kind === 'race' && !isLoop)
      expect(hops.at(-1)).toMatchObject({ from: hops[0].to, to: hops[0].from, steps: [] });
  }
  for (const { stacks, lanes, cards } of pictures) {
    const within = (stack: number): number[] =>
      stacks[stack].lanes
        .flatMap((lane) => lanes[lane].cards)
        .flatMap((card) => [card, ...(cards[card].opens ? within(cards[card].opens) : [])]);
    expect(within(0).sort((a, b) => a - b)).toEqual([...cards.keys()]);
  }
});
