import { withClients } from '../../app/connect.ts';
import { deleteStack } from '../../engine/operations.ts';
import type { RunFlags } from '../options/stack.ts';
import { printJson, printLines } from '../terminal/output.ts';
import { printOutcome, printRefusal, runOperation } from '../terminal/run-operation.ts';

export function run(name: string, flags: RunFlags & { skipHooks?: boolean }): Promise<number> {
  return withClients(flags, async (site, namespace) => {
    const id = { namespace, name };
    try {
      const outcome = await runOperation(flags, (options) =>
        deleteStack(site, id, { ...options, skipHooks: flags.skipHooks }),
      );
      if (outcome) return printOutcome(outcome, flags);
    } catch (error) {
      return printRefusal(error, id, flags);
    }
    // A teardown that is run again has nothing left to do, which is no fault.
    if (flags.format === 'json') printJson({ name, namespace, result: 'absent' });
    else
      printLines([
        `There is no stack ${name} in namespace ${namespace}, so nothing was deleted. \`tideway status -A\` lists all.`,
      ]);
    return 0;
  });
}
