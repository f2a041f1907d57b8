import { isTestHook } from '../../deployers/tideway/hook-annotations.ts';
import { planTests } from '../../deployers/tideway/test-order.ts';
import { isHelmfileRelease } from '../../kube/helmfile-release.ts';
import type { KubeObject } from '../../model/object.ts';
import { InputError } from '../../model/problem.ts';
import type { StackId } from '../../model/stack.ts';
import { declaredIn } from '../../revision/entry.ts';
import type { Requests } from '../clients/requests.ts';
import type { Ledger } from '../ledger/read-ledger.ts';
import { prepareStored } from './prepare-stored.ts';
import type { PreparedRun } from './prepared-run.ts';

/** Prepares a run of the current revision's test hooks. They are in its ledger, so what they leave goes with the stack. */
export async function prepareTests(
  requests: Requests,
  id: StackId,
  ledger: Ledger,
  isChosen: (hook: KubeObject) => boolean,
): Promise<PreparedRun> {
  if (ledger.head.deleting) throw new InputError(`${id.name} is being deleted, so it cannot be tested.`);
  if (declaredIn(ledger.revision.entries).some(isHelmfileRelease))
    throw new InputError(`${id.name} is a helmfile's stack. Its releases' tests are not recorded, so none can be run.`);
  const stored = await prepareStored(requests, id, ledger, ledger.revision.operation);
  const hooks = declaredIn(stored.revision.entries).filter((object) => isTestHook(object) && isChosen(object));
  return {
    ...stored,
    layout: { ...planTests(stored.layout.plan.input, hooks), kept: new Map() },
    states: stored.states.map(() => ({})),
    warnings: [],
    skipHooks: true,
    testRun: String(requests.clients.clock.now()),
  };
}
