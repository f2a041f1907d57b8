import { expect, test } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import { DEFAULT_SETTINGS } from '../../src/model/settings.ts';
import { verdictOf } from '../../src/prove/fault.ts';
import { rehearse } from '../../src/rehearse/rehearse.ts';
import { treeOf } from '../../src/revision/revision.ts';
import { randomStack } from './random-stack.ts';
import { desiredOf, ID } from './rig.ts';

const STACKS = Number(process.env.REHEARSED_STACKS ?? 1000);

test(
  'a random stack finishes in a rehearsal exactly when check calls it ok under Tideway',
  { timeout: 600_000 },
  async () => {
    const verdicts = { ok: 0, other: 0 };
    for (let seed = 0; seed < STACKS; seed++) {
      const desired = desiredOf(randomStack(seed));
      const verdict = verdictOf(
        checkTree(
          treeOf(ID, desired.entries, () => true),
          { rules: [], settings: DEFAULT_SETTINGS },
        ).findings,
      );
      const { hasFinished, outcomes } = await rehearse(ID, [desired], []);
      expect(hasFinished, `seed ${seed}: ${verdict}; ${outcomes.at(-1)?.message}`).toBe(verdict === 'ok');
      verdicts[verdict === 'ok' ? 'ok' : 'other']++;
    }
    console.info(verdicts);
    expect(Math.min(verdicts.ok, verdicts.other)).toBeGreaterThan(STACKS / 10);
  },
);
