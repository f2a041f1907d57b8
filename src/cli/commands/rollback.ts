import { withClients } from '../../app/connect.ts';
import { noSuchStack } from '../../app/stack-name.ts';
import { withDeadline } from '../../engine/clients/deadline.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { previewOf, throwIfRejected } from '../../engine/diff/preview.ts';
import { applyStack, type OperationOptions } from '../../engine/operations.ts';
import type { PreparedRun } from '../../engine/prepare/prepared-run.ts';
import { rollbackRequest } from '../../engine/rollback.ts';
import type { RunOutcome } from '../../engine/run.ts';
import { planLines } from '../../report/plan.ts';
import { warningLines } from '../../report/run.ts';
import { coloursFor } from '../../report/text-format.ts';
import type { RunFlags, WriteFlags } from '../options/stack.ts';
import { confirm } from '../terminal/confirm.ts';
import { printOutcome, printRefusal, runOperation } from '../terminal/run-operation.ts';

export function run(name: string, revision: number | undefined, flags: RunFlags & WriteFlags): Promise<number> {
  return withClients(flags, async (site, namespace) => {
    const id = { namespace, name };
    const deadline = { timeout: flags.timeout, startedAt: site.clock.now() };
    const colours = coloursFor(process.stderr);
    const rollBack = async (options: OperationOptions): Promise<RunOutcome> => {
      const earlier = await withDeadline(site.clock, options, () => rollbackRequest(site, id, revision));
      if (!earlier) throw noSuchStack(id);
      const approve = async (prepared: PreparedRun, signal: AbortSignal): Promise<void> => {
        const preview = await previewOf(new Requests(site, { signal }), prepared, flags);
        const warnings = prepared.warnings.flatMap((warning) => warningLines(warning, colours));
        console.error([...warnings, ...planLines(preview, colours)].join('\n'));
        throwIfRejected(preview);
        if (!flags.yes && preview.steps.length > 0)
          await confirm(`This takes ${name} back to revision ${earlier.repeats}`, [], signal);
      };
      return applyStack(site, { ...earlier, allowDelete: flags.allowDelete }, { ...options, approve });
    };
    return runOperation(flags, (options) => rollBack({ ...options, ...deadline })).then(
      (outcome) => printOutcome(outcome, flags),
      (error) => printRefusal(error, id, flags),
    );
  });
}
