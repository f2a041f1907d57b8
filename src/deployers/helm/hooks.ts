// How Helm runs hooks.
import { isPreexisting, type ObjectLifecycle } from '../../graph/lifecycle.ts';
import { Sequence } from '../../graph/sequence.ts';
import { CRD } from '../../kube/crd.ts';
import { immutableChanges } from '../../kube/immutable-fields.ts';
import { compareText } from '../../model/collections.ts';
import type { BarrierName } from '../../model/graph.ts';
import type { KubeObject } from '../../model/object.ts';
import type { Stack } from '../../model/stack.ts';
import { runsAsHook } from '../../model/workload.ts';
import type { HookSyntax, Numbering } from '../contract/deployer.ts';
import { deletedByPolicy, HELM_HOOK, HELM_POLICY, HELM_WEIGHT, helmEventsOf, weightOf } from './annotations.ts';
import { batchesOf, KINDS } from './kind-order.ts';
import { disablesHooks, helmSettingsFor, retriesOf } from './settings.ts';

const SERIAL = 'Helm runs hooks one at a time, by weight and then by name, and waits for a Job or a Pod to finish.';

export function runHooks(sequence: Sequence, stack: Stack, hook: string): void {
  if (disablesHooks(stack.owner, operationOf(hook))) return;
  const { plan } = sequence;
  const { version, wait } = helmSettingsFor(plan, stack);
  const due = stack.objects.filter((object) => helmEventsOf(object)?.includes(hook));
  const hooks = batchesOf(due, KINDS[version])
    .flat()
    .sort((a, b) => weightOf(a) - weightOf(b) || compareText(a.name, b.name));

  const lifecycles = hooks.map((object, index) => {
    const label: BarrierName = { code: 'step', name: hook, of: `weight ${weightOf(object)}` };
    const continues = index > 0 && weightOf(hooks[index - 1]!) === weightOf(object);
    sequence.step({ label, because: SERIAL, annotations: [HELM_WEIGHT, HELM_HOOK], continues });
    const lifecycle = createHook(sequence, stack, object, hook);
    // A CRD is Established within moments, so we report no race with the next hook.
    sequence.await([runsAsHook(object) || object.type === CRD ? plan.ready(lifecycle) : lifecycle.applied]);
    return lifecycle;
  });

  const because = `hook-succeeded deletes a hook once all ${hook} hooks have succeeded.`;
  const label = `the clean-up of ${hook} hooks`;
  const succeeded = lifecycles.filter(({ object }) => deletedByPolicy(object, 'hook-succeeded')).reverse();
  for (const [index, lifecycle] of succeeded.entries()) {
    sequence.step({ label, because, annotations: [HELM_POLICY], continues: index > 0 });
    const { deleting, gone } = sequence.remove(lifecycle, 'fail');
    sequence.await([version === 4 && wait === 'none' ? deleting : gone]);
  }
}

/** Creates a hook, where an object of its name may be left from an earlier run or revision. */
function createHook(sequence: Sequence, stack: Stack, object: KubeObject, hook: string): ObjectLifecycle {
  const { plan } = sequence;
  const former = plan.survivorOf(object);
  const write = (): ObjectLifecycle =>
    sequence.write(object, { hook, unmet: retriesOf(stack.owner, operationOf(hook)) });
  if (!former) return write();
  if (deletedByPolicy(object, 'before-hook-creation')) {
    const lifecycle = write();
    const because =
      'before-hook-creation, the default policy, deletes an object of that name before the hook is created.';
    const reason = { ...sequence.reason, because };
    plan.wait(lifecycle.applied, [plan.remove(former, sequence.barrier, reason, 'fail').gone], sequence.reason);
    return lifecycle;
  }
  const live = isPreexisting(former) ? plan.revisionsOf(former).after : former.object;
  const [changed] = immutableChanges(object.type, live.body, object.body);
  const because =
    helmSettingsFor(plan, stack).version === 3
      ? 'Helm 3 creates a hook, which fails if the object is there and before-hook-creation does not delete it.'
      : changed &&
        `Without before-hook-creation, Helm applies a hook over what is there, and ${changed.join('.')} is immutable.`;
  // A Job that has finished does not run again.
  if (!because && runsAsHook(object)) return former;
  const lifecycle = write();
  former.isOverwritten = true;
  if (because) plan.never(lifecycle.applied, { kind: 'need', because, imposedBy: 'Helm', code: 'hook-exists' });
  return lifecycle;
}

function operationOf(hook: string): string {
  return hook.replace(/^(pre|post)-/, '');
}

export const WEIGHT_NUMBERING: Numbering = {
  annotation: HELM_WEIGHT,
  numberOf: weightOf,
  applies: ({ needer, needed }) => HELM_HOOK in needer.annotations && HELM_HOOK in needed.annotations,
};

export const HELM_HOOK_SYNTAX: HookSyntax = {
  hook: HELM_HOOK,
  stagesOf: helmEventsOf,
  numbering: WEIGHT_NUMBERING,
  preDelete: 'pre-delete',
  postDelete: 'post-delete',
  policy: HELM_POLICY,
  onSuccess: 'hook-succeeded',
  beforeCreation: 'before-hook-creation',
  ordersDeleteHooks: true,
  delaysByHook: true,
};
