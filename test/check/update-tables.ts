import { expect, it } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import type { DeployerName } from '../../src/model/stack.ts';
import * as s from './sketches.ts';

/** `«a|b»` is `a` in the old revision and `b` in the new. A line that is then empty is left out. */
export async function update(as: DeployerName, sketches: s.Sketches, phases?: ['update']) {
  const side = (which: string) =>
    JSON.parse(JSON.stringify(sketches).replace(/«(.*?)\|(.*?)»/g, which), (_, value) => value || false);
  const [before, after] = await Promise.all([s.load(side('$1'), as), s.load(side('$2'), as)]);
  return checkTree(after.root, { ...after.options, before: before.root, phases }).findings;
}

type Row = [title: string, as: DeployerName, sketches: s.Sketches, ...expected: string[]];

export function table(rows: Row[]) {
  it.each(rows.map(([title, as, sketches, ...expected]) => ({ title, as, sketches, expected })))(
    '$title',
    async ({ as, sketches, expected }) => {
      const findings = await update(as, sketches, ['update']);
      expect(findings.map((one) => s.briefOf(one).replace('update ', ''))).toEqual(expected);
    },
  );
}
