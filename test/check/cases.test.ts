// Faults that were reported against real projects, each rewritten as a small input. See the case.json of each.
import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import { isFault } from '../../src/check/phases/symptoms.ts';
import { withEdits } from '../../src/deployers/contract/edit.ts';
import { findingLines } from '../../src/report/findings-text.ts';
import { coloursFor } from '../../src/report/text-format.ts';
import { faultsOf, labelOf, loadFolder } from './sketches.ts';

describe.each(readdirSync('test/cases'))('%s', (name) => {
  const spec = JSON.parse(readFileSync(`test/cases/${name}/case.json`, 'utf8'));

  it('is one fault, whose fix leaves none', async () => {
    const { root, options } = await loadFolder(`test/cases/${name}/broken`, spec.as);
    const faults = checkTree(root, options).findings.filter(isFault);
    expect(faults).toHaveLength(1);
    const fault = faults[0]!;
    expect(fault.phase).toBe(spec.expect.phase);
    expect([spec.expect.kind].flat()).toContain(fault.kind);
    expect(fault.objects.map(labelOf)).toEqual(expect.arrayContaining(spec.expect.objects));
    expect(fault.events.map((event) => fault.graph.events[event]!.object)).toContain(fault.needers[0]);
    expect(faultsOf(checkTree(withEdits(root, fault.fix!), options))).toEqual([]);

    const text = findingLines({ ...fault, fails: true }, { colours: coloursFor({}, {}), width: 200 }).join('\n');
    expect(text.replaceAll(`test/cases/${name}/broken/`, '')).toMatchSnapshot();
  });

  it('is clean when fixed', async () => {
    const { root, options } = await loadFolder(`test/cases/${name}/fixed`, spec.as);
    expect(faultsOf(checkTree(root, options))).toEqual([]);
  });
});
