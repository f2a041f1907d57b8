import { textAt, valueAt } from '../../model/json.ts';
import type { Settings } from '../../model/settings.ts';
import type { Stack } from '../../model/stack.ts';
import type { Plan } from '../plan/plan.ts';

/** How Helm is run for a stack: as the user says, or as its Flux HelmRelease does. */
export function helmSettingsFor(plan: Plan, { owner, removed }: Stack): Settings['helm'] {
  if (!owner) return plan.scene.settings.helm;
  const action = plan.scene.phase === 'teardown' ? 'uninstall' : removed ? 'upgrade' : 'install';
  const disables = (field: string): boolean => valueAt(owner.body, 'spec', action, field) === true;
  const strategy = textAt(owner.body, 'spec', 'waitStrategy', 'name') === 'legacy' ? 'legacy' : 'watcher';
  return {
    version: 4,
    wait: disables('disableWait') ? 'none' : strategy,
    waitForJobs: !disables('disableWaitForJobs'),
  };
}
