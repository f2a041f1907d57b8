import { deleteStack } from '../../engine/operations.ts';
import type { RunFlags } from '../options/flags.ts';
import { printResult } from '../terminal/output.ts';
import { onStack, printOutcome, runOperation } from '../terminal/run-operation.ts';

export function run(name: string, flags: RunFlags & { skipHooks?: boolean }): Promise<number> {
  return onStack(name, flags, async (clients, id) => {
    const { skipHooks } = flags;
    const outcome = await runOperation(flags, (options) => deleteStack(clients, id, { ...options, skipHooks }));
    if (outcome) return printOutcome(outcome, flags);
    // A teardown that is run again has nothing left to do, which is no fault.
    const text = `There is no stack ${name} in namespace ${id.namespace}, so nothing was deleted.`;
    printResult(flags, { ...id, result: 'absent' }, () => [`${text} \`tideway status -A\` lists all.`]);
    return 0;
  });
}
