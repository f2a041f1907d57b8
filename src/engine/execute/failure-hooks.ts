import type { TidewayPlan } from '../../deployers/contract/deployer.ts';
import { hasPolicy, stagesOf } from '../../deployers/tideway/hook-annotations.ts';
import { planFailure } from '../../deployers/tideway/hook-order.ts';
import type { KubeObject } from '../../model/object.ts';
import type { LedgerWriter } from '../ledger/ledger-writer.ts';
import type { PreparedRun } from '../prepare/prepared-run.ts';

/** Plans the hooks to run and to delete after the objects in `failed` have failed a run, if there are any. */
export function planFailureHooks(
  { revision, layout, operation, skipHooks }: PreparedRun,
  failed: ReadonlySet<KubeObject>,
  ledgerWriter: LedgerWriter,
): TidewayPlan | undefined {
  const { entries } = revision;
  const failedStacks = new Set<number | undefined>([undefined]);
  for (const { object, parent } of entries) {
    if (!failed.has(object)) continue;
    for (let owner = parent; owner !== undefined; owner = entries[owner]!.parent) failedStacks.add(owner);
  }
  const hooks = entries.flatMap(({ object, parent, tombstone }, index) => {
    if (skipHooks || tombstone || !failedStacks.has(parent) || !stagesOf(object, operation).includes('fail')) return [];
    // A failure hook runs after every failure, not once per revision.
    ledgerWriter.update(index, { runs: undefined });
    return object;
  });
  // A hook that was never written did not run, and the live object of its name is that of an earlier revision.
  const discarded = entries
    .filter(({ object }, index) => failed.has(object) && ledgerWriter.states[index]!.reconciled)
    .map(({ object }) => object)
    .filter((object) => hasPolicy(object, 'HookFailed') && layout.plan.lifecyclesOf(object).some(({ hook }) => hook));
  return hooks.length + discarded.length > 0 ? planFailure(layout.plan.input, hooks, discarded) : undefined;
}
