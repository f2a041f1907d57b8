import type { Plan } from '../../graph/plan.ts';
import { HELM_RELEASE } from '../../kube/gitops-types.ts';
import { textAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Settings } from '../../model/settings.ts';
import type { Stack } from '../../model/stack.ts';

/** Returns the Helm settings of a stack: those of its HelmRelease, or else the user's. */
export function helmSettingsFor(plan: Plan, { owner, removed }: Stack): Settings['helm'] {
  if (!owner) return plan.input.settings.helm;
  const action = plan.input.phase === 'teardown' ? 'uninstall' : removed ? 'upgrade' : 'install';
  const disables = (field: string): boolean => valueAt(owner.body, 'spec', action, field) === true;
  const strategy = textAt(owner.body, 'spec', 'waitStrategy', 'name') === 'legacy' ? 'legacy' : 'watcher';
  return {
    version: 4,
    wait: disables('disableWait') ? 'none' : strategy,
    waitForJobs: !disables('disableWaitForJobs'),
  };
}

export function disablesHooks(owner: KubeObject | undefined, operation: string): boolean {
  const action = operation === 'delete' ? 'uninstall' : operation;
  return owner?.type === HELM_RELEASE && valueAt(owner.body, 'spec', action, 'disableHooks') === true;
}
