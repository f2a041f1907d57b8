import type { Sequence } from '../../graph/sequence.ts';
import { CRD } from '../../kube/crd.ts';
import { compareText } from '../../model/collections.ts';
import type { BarrierName } from '../../model/graph.ts';
import type { Stack } from '../../model/stack.ts';
import { runsAsHook } from '../../model/workload.ts';
import { deletedByPolicy, HELM_HOOK, HELM_POLICY, HELM_WEIGHT, helmEventsOf, weightOf } from './annotations.ts';
import { inInstallOrder } from './kind-order.ts';
import { disablesHooks, helmSettingsFor } from './release.ts';

const SERIAL = 'Helm runs hooks one at a time, by weight and then by name, and waits for a Job or a Pod to finish.';

/** Runs the hooks of one event, and then deletes those that ask for it. */
export function runHooks(sequence: Sequence, stack: Stack, hook: string): void {
  if (disablesHooks(stack.owner, hook.replace(/^(pre|post)-/, ''))) return;
  const { plan } = sequence;
  const { version, wait } = helmSettingsFor(plan, stack);
  const hooks = inInstallOrder(
    stack.objects.filter((object) => helmEventsOf(object)?.includes(hook)),
    version,
  ).sort((a, b) => weightOf(a) - weightOf(b) || compareText(a.name, b.name));

  const lives = hooks.map((object) => {
    const label: BarrierName = { code: 'step', name: hook, of: `weight ${weightOf(object)}` };
    sequence.step({ label, because: SERIAL, annotations: [HELM_WEIGHT, HELM_HOOK] });
    const former = deletedByPolicy(object, 'before-hook-creation') ? plan.survivorOf(object) : undefined;
    const life = sequence.write(object, { hook, unmet: 'fail' });
    if (former) plan.wait(life.applied, [sequence.remove(former, 'fail').gone], sequence.reason);
    // A CRD is Established within moments, so we report no race with the next hook.
    sequence.await([runsAsHook(object) || object.type === CRD ? plan.ready(life) : life.applied]);
    return life;
  });

  const because = `hook-succeeded deletes a hook once all ${hook} hooks have succeeded.`;
  for (const life of lives.filter(({ object }) => deletedByPolicy(object, 'hook-succeeded')).reverse()) {
    sequence.step({ label: `the clean-up of ${hook} hooks`, because, annotations: [HELM_POLICY] });
    const { deleting, gone } = sequence.remove(life, 'fail');
    sequence.await([version === 4 && wait === 'none' ? deleting : gone]);
  }
}
