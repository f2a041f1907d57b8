import type { Phase } from '../../model/graph.ts';
import type { Settings } from '../../model/settings.ts';
import { allStacks, type Stack } from '../../model/stack.ts';
import { APPLICATION, hookTypesOf, waveOf } from './annotations.ts';

/** One way in which Argo CD may be set up. */
export interface Setup {
  readonly settings: Settings;
  /** Absent where the input says which, or where it makes no difference. */
  readonly applicationHealth?: boolean;
}

/** Whether a parent's waves wait for its child Applications is a setting. Where it is not known, both are tried. */
export function setupsFor(root: Stack, phase: Phase, settings: Settings): Setup[] {
  if (phase === 'teardown' || settings.argocd.healthChecks || !allStacks([root]).some(ordersApplications)) {
    return [{ settings }];
  }
  const argocd = { ...settings.argocd, healthChecks: ['argoproj.io/Application'] };
  return [
    { settings: { ...settings, argocd }, applicationHealth: true },
    { settings, applicationHealth: false },
  ];
}

function ordersApplications({ deployer, objects }: Stack): boolean {
  if (deployer !== 'argocd' || !objects.some(({ type }) => type === APPLICATION)) return false;
  return objects.some((object) => waveOf(object) !== waveOf(objects[0]!) || hookTypesOf(object));
}
