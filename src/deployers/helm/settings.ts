// How Helm is run for a release: by the user, by a HelmRelease or by helmfile.
import type { Plan } from '../../graph/plan.ts';
import { HELM_RELEASE } from '../../kube/gitops-types.ts';
import { isHelmfileRelease, releaseSpecOf } from '../../kube/helmfile-release.ts';
import type { Unmet } from '../../model/graph.ts';
import { numberAt, textAt, valueAt } from '../../model/json.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Settings } from '../../model/settings.ts';
import type { Stack } from '../../model/stack.ts';

/** Returns the Helm settings of a stack: those of its HelmRelease or helmfile, or else the user's. */
export function helmSettingsFor(plan: Plan, { owner, removed }: Stack): Settings['helm'] {
  if (!owner) return plan.input.settings.helm;
  if (isHelmfileRelease(owner)) {
    const { wait, deleteWait, waitForJobs } = releaseSpecOf(owner);
    const { version } = plan.input.settings.helm;
    const waits = plan.existing(owner)?.removal ? deleteWait : wait;
    return { version, wait: !waits ? 'none' : waits === 'legacy' || version === 3 ? 'legacy' : 'watcher', waitForJobs };
  }
  const action = plan.input.phase === 'teardown' ? 'uninstall' : removed ? 'upgrade' : 'install';
  const disables = (field: string): boolean => valueAt(owner.body, 'spec', action, field) === true;
  const strategy = textAt(owner.body, 'spec', 'waitStrategy', 'name') === 'legacy' ? 'legacy' : 'watcher';
  return {
    version: 4,
    wait: disables('disableWait') ? 'none' : strategy,
    waitForJobs: !disables('disableWaitForJobs'),
  };
}

/** Returns what follows a refused write. Helm gives up, but a HelmRelease can ask for retries, or unlimited ones. */
export function retriesOf(owner: KubeObject | undefined, operation: string): Unmet | undefined {
  const action = valueAt(owner?.body, 'spec', operation);
  const retries = numberAt(action, 'remediation', 'retries') ?? 0;
  if (retries < 0 || textAt(action, 'strategy', 'name') === 'RetryOnFailure') return undefined;
  return retries > 0 ? 'retry' : 'fail';
}

export function disablesHooks(owner: KubeObject | undefined, operation: string): boolean {
  const action = operation === 'delete' ? 'uninstall' : operation;
  return owner?.type === HELM_RELEASE && valueAt(owner.body, 'spec', action, 'disableHooks') === true;
}
