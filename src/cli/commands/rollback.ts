import { noSuchStack } from '../../app/stack-name.ts';
import { withDeadline } from '../../engine/clients/deadline.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { previewOf, throwIfRejected } from '../../engine/diff/preview.ts';
import { applyStack, type OperationOptions } from '../../engine/operations.ts';
import type { PreparedRun, Shortcuts } from '../../engine/prepare/prepared-run.ts';
import { rollbackRequest } from '../../engine/rollback.ts';
import type { RunOutcome } from '../../engine/run.ts';
import { planLines } from '../../report/plan.ts';
import { coloursFor } from '../../report/text-format.ts';
import type { RunFlags, WriteFlags } from '../options/flags.ts';
import { confirm, printRunWarnings } from '../terminal/confirm.ts';
import { onStack, printOutcome, runOperation } from '../terminal/run-operation.ts';

export function run(
  name: string,
  revision: number | undefined,
  flags: RunFlags & WriteFlags & Shortcuts,
): Promise<number> {
  return onStack(name, flags, async (clients, id) => {
    const deadline = { timeout: flags.timeout, startedAt: clients.clock.now() };
    const rollBack = async (options: OperationOptions): Promise<RunOutcome> => {
      const earlier = await withDeadline(clients.clock, options, () => rollbackRequest(clients, id, revision));
      if (!earlier) throw noSuchStack(id);
      const approve = async (prepared: PreparedRun, signal: AbortSignal): Promise<void> => {
        const preview = await previewOf(new Requests(clients, { signal }), prepared, { ...flags, ...options });
        printRunWarnings(prepared);
        console.error(planLines(preview, coloursFor(process.stderr)).join('\n'));
        throwIfRejected(preview);
        if (!flags.yes && preview.steps.length > 0)
          await confirm(`This takes ${name} back to revision ${earlier.repeats}`, [], signal);
      };
      const { wait, skipHooks, allowDelete } = flags;
      return applyStack(clients, { ...earlier, wait, skipHooks, allowDelete }, { ...options, approve });
    };
    return printOutcome(await runOperation(flags, (options) => rollBack({ ...options, ...deadline })), flags);
  });
}
