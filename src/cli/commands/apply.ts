import { applyRequest, renderInTime, type ApplyResult } from '../../app/apply.ts';
import { TimedOut } from '../../engine/clients/deadline.ts';
import { isLarge } from '../../engine/clients/requests.ts';
import type { Rejected } from '../../engine/diff/preview.ts';
import type { Deadlocked } from '../../engine/prepare/prepared-run.ts';
import type { Rollback } from '../../engine/rollback.ts';
import { InputError } from '../../model/problem.ts';
import { outcomeJson } from '../../report/outcome.ts';
import { quotedLines } from '../../report/text-format.ts';
import { kubectlFlagsOf, sourceOf, type ChangeFlags, type ReportFlag, type RunFlags } from '../options/flags.ts';
import { keepHeapLean } from '../terminal/lean-heap.ts';
import { printResult, printWarning } from '../terminal/output.ts';
import { onStack, printRefusal, runOperation, terminalOutcomeLines } from '../terminal/run-operation.ts';
import { run as plan } from './plan.ts';

type Flags = RunFlags &
  ChangeFlags &
  ReportFlag & {
    readonly rollbackOnFailure?: boolean;
    readonly atomic?: boolean;
    readonly requireVerified?: boolean;
    readonly dryRun?: boolean;
  };

export function run(name: string, flags: Flags): Promise<number> {
  if (flags.dryRun && flags.report) throw new InputError('A dry run writes no report.');
  if (flags.wait === false && flags.requireVerified)
    throw new InputError('--require-verified waits, and --no-wait does not.');
  if (flags.dryRun) return plan(name, flags);
  return onStack(name, flags, async (clients, id) => {
    const timed = { ...flags, startedAt: clients.clock.now() };
    const rendered = await renderInTime(clients, id, sourceOf(id, flags), timed);
    rendered.warnings.forEach(printWarning);
    if (rendered.request.desired.entries.some(({ object }) => isLarge(object.body))) keepHeapLean();
    const applied = runOperation(flags, (options) => applyRequest(clients, rendered, { ...timed, ...options }));
    const code = await applied.then(
      (result) => printApplied(result, flags),
      (error) => printRefusal(error, id, flags),
    );
    if (!flags.report) return code;
    const { writeReport, outcomeReport, refusalReport } = await import('../terminal/report-file.ts');
    const reportOptions = { title: `${id.namespace}/${name}`, remarks: [rendered.messages] };
    const report = await applied.then(
      ({ outcome, endedAt }) => outcomeReport(outcome, reportOptions, endedAt, kubectlFlagsOf(flags)),
      (refusal: Deadlocked | Rejected | TimedOut) =>
        refusal instanceof TimedOut ? undefined : refusalReport(refusal, reportOptions),
    );
    if (report) writeReport(flags.report, report);
    return code;
  });
}

function printApplied({ outcome, rollback, teardown, notes }: ApplyResult, flags: Flags): number {
  printResult(
    flags,
    {
      ...outcomeJson(outcome),
      notes,
      rollback: rollback && rollbackJson(rollback),
      teardown: teardown && outcomeJson(teardown),
    },
    () => [
      ...terminalOutcomeLines({ outcome, rollback, teardown }, flags),
      ...(notes ? ['', 'Notes:', ...quotedLines(notes)] : []),
    ],
  );
  return outcome.walk.isComplete ? 0 : 1;
}

function rollbackJson(rollback: Rollback | string): object {
  if (typeof rollback === 'string') return { result: 'refused', message: rollback };
  return { ...outcomeJson(rollback), repeats: rollback.repeats };
}
