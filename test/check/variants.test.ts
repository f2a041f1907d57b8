import { describe, expect, it } from 'vitest';
import { checkTree } from '../../src/check/check.ts';
import { withEdits } from '../../src/deployers/contract/edit.ts';
import { briefOf, checked, faultsOf, labelOf, load } from './sketches.ts';
import argocd from './variants/argocd.ts';
import flux from './variants/flux.ts';
import helm from './variants/helm.ts';
import others from './variants/others.ts';

describe.each([...argocd, ...helm, ...flux, ...others])('under $as, $title', ({ as, fault, names, help, sketches }) => {
  it('is one fault, with help', async () => {
    const { root, options } = await load(sketches(false), as);
    const result = checkTree(root, options);
    expect(faultsOf(result)).toEqual([fault]);
    const finding = result.findings.find((one) => briefOf(one) === fault)!;
    expect(finding.objects.map(labelOf)).toContain(names);
    expect(finding.help).toContain(help);
    if (finding.help!.includes('Checked'))
      expect(faultsOf(checkTree(withEdits(root, finding.fix!), options))).toEqual([]);
  });

  it('is clean when fixed', async () => {
    expect(faultsOf(await checked(sketches(true), as))).toEqual([]);
  });
});
