import { describe, expect, it } from 'vitest';
import { briefOf, checked, faultsOf, labelOf } from './sketches.ts';
import argocd from './variants/argocd.ts';
import flux from './variants/flux.ts';
import helm from './variants/helm.ts';
import others from './variants/others.ts';

describe.each([...argocd, ...helm, ...flux, ...others])('under $as, $title', ({ as, fault, names, help, sketches }) => {
  it('is one fault, with help', async () => {
    const result = await checked(sketches(false), as);
    expect(faultsOf(result)).toEqual([fault]);
    const finding = result.findings.find((one) => briefOf(one) === fault)!;
    expect(finding.objects.map(labelOf)).toContain(names);
    expect(finding.help).toContain(help);
  });

  it('is clean when fixed', async () => {
    expect(faultsOf(await checked(sketches(true), as))).toEqual([]);
  });
});
