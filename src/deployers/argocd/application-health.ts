import { APPLICATION } from '../../kube/gitops-types.ts';
import type { Phase } from '../../model/graph.ts';
import type { Note } from '../../model/need.ts';
import type { Settings } from '../../model/settings.ts';
import { allStacks, type Stack } from '../../model/stack.ts';
import type { SettingsVariant } from '../contract/deployer.ts';
import { hookTypesOf, waveOf } from './annotations.ts';
import { hasHealthCheck } from './health.ts';

/** A setting decides whether waves wait for child Applications. Returns both variants if it is unknown and matters. */
export function applicationHealthVariants(root: Stack, phase: Phase, settings: Settings): SettingsVariant[] {
  if (phase === 'teardown' || settings.argocd.healthChecks || !allStacks([root]).some(ordersApplications)) return [];
  const argocd = { ...settings.argocd, healthChecks: ['argoproj.io/Application'] };
  return [
    { settings: { ...settings, argocd }, applicationHealth: true },
    { settings, applicationHealth: false },
  ];
}

export function applicationHealthNotes(root: Stack, settings: Settings): Note[] {
  const application = root.children.find(({ owner }) => owner?.type === APPLICATION)?.owner;
  if (!application) return [];
  const isUnknown = applicationHealthVariants(root, 'install', settings).length > 0;
  const unknown = 'No argocd-cm says whether waves wait for child Applications, so both ways were checked.';
  const early =
    'A child Application is taken to be Healthy only once all its objects are, though it can report so earlier.';
  const messages = isUnknown ? [unknown, early] : hasHealthCheck(settings.argocd, application) ? [early] : [];
  return messages.map((message) => ({ code: 'application-health', message }));
}

function ordersApplications({ deployer, objects }: Stack): boolean {
  if (deployer !== 'argocd' || !objects.some(({ type }) => type === APPLICATION)) return false;
  return objects.some((object) => waveOf(object) !== waveOf(objects[0]!) || hookTypesOf(object));
}
