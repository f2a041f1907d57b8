import { expect, test } from 'vitest';
import { rehearse } from '../../src/rehearse/rehearse.ts';
import { timelineJson, timelineLines } from '../../src/report/rehearsal.ts';
import { coloursFor } from '../../src/report/text-format.ts';
import { rehearsalReport } from '../../src/web/data/run-reports.ts';
import { randomStack } from '../engine/random-stack.ts';
import { desiredOf, ID } from '../engine/rig.ts';

const STACKS = Number(process.env.CRITICAL_PATH_STACKS ?? 60);
const nameOf = ({ kind, name }) => `${kind} ${name}`;

test("on random stacks, the page's critical path is the terminal's and the JSON's, and accounts for the whole time", async () => {
  const lengths = new Set<number>();
  for (let seed = 0; seed < STACKS; seed++) {
    const rehearsal = await rehearse(ID, [desiredOf(randomStack(seed))], []);
    const { timelines } = rehearsalReport(rehearsal, { title: '', remarks: [] });
    for (const [index, outcome] of rehearsal.outcomes.filter(({ walk }) => walk.isComplete).entries()) {
      const { bars, criticalPath, duration } = timelines[index];
      const path = criticalPath.map((bar) => bars[bar]);
      const text = timelineLines(outcome, coloursFor({}, {})).join('\n');
      expect(path.map(nameOf), `seed ${seed}`).toEqual(/critical path: (.*)/s.exec(text)?.[1].split(/\s+→ /) ?? []);
      const inJson = timelineJson(outcome).criticalPath.map(({ object }) => nameOf(object));
      expect(new Set(inJson), `seed ${seed}`).toEqual(new Set(path.map(nameOf)));

      // Each bar begins before the earlier ones have ended. Only a hook's clean-up may follow the last.
      const covered = path.reduce((until, { start, end }) => (start! <= until ? Math.max(until, end!) : NaN), 0);
      if (!path.some(({ hook }) => hook)) expect(covered, `seed ${seed}`).toBe(duration);
      lengths.add(path.length);
    }
  }
  expect([...lengths]).toEqual(expect.arrayContaining([0, 1, 2, 3]));
});
