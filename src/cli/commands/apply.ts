import { atSite } from '../../app/connect.ts';
import { TimedOut, withDeadline } from '../../engine/deadline.ts';
import { bearsMark } from '../../engine/marks.ts';
import { maskedNotes } from '../../engine/masker.ts';
import { applyStack, type Options } from '../../engine/operations.ts';
import type { ApplyRequest } from '../../engine/prepare/prepare-apply.ts';
import type { Deadlocked, Prepared } from '../../engine/prepare/prepared.ts';
import { tryOnServer, type Rejected } from '../../engine/preview/preview.ts';
import { Requests } from '../../engine/requests.ts';
import { rollBack, type Rollback } from '../../engine/roll-back.ts';
import type { Outcome } from '../../engine/run.ts';
import type { Site } from '../../engine/site.ts';
import { messageOf } from '../../model/problem.ts';
import { coloursFor, plain, quotedLines } from '../../report/terminal.ts';
import { kubectlFlagsOf } from '../options/common.ts';
import type { ChangeFlags, RunFlags } from '../options/stack.ts';
import type { ReportFlag } from '../report-option.ts';
import { requestFor } from '../stack/request.ts';
import { printJson, printLines } from '../terminal/output.ts';
import { conduct, outcomeJson, outcomeLines, printRefusal } from '../terminal/run-operation.ts';

type Flags = RunFlags & ChangeFlags & ReportFlag & { readonly rollbackOnFailure?: boolean };

interface Results {
  readonly outcome: Outcome;
  readonly endedAt: number;
  /** The run that went back, or why there was none. */
  readonly rollback?: Rollback | string;
}

export function run(name: string, flags: Flags): Promise<number> {
  return atSite(flags, async (site, namespace) => {
    const [id, deadline] = [
      { namespace, name },
      { timeout: flags.timeout, startedAt: site.clock.now() },
    ];
    const rendered = await withDeadline(site.clock, deadline, (signal) => requestFor(site, id, flags, signal)).catch(
      (error) => printRefusal(error, id, flags),
    );
    if (typeof rendered === 'number') return rendered;
    const { request, notes, remarks } = rendered;
    const deployed = conduct(flags, (options) => deploy(site, request, { ...options, ...deadline }, flags));
    const code = await deployed.then(
      (results) => printResults(results, notes, flags),
      (error) => printRefusal(error, request.id, flags),
    );
    if (!flags.report) return code;
    const { writeReport, outcomeReport, refusalReport } = await import('../terminal/report-file.ts');
    const occasion = { title: `${namespace}/${name}`, remarks: remarks ? [remarks] : [] };
    const report = await deployed.then(
      ({ outcome, endedAt }) => outcomeReport(outcome, occasion, endedAt, kubectlFlagsOf(flags)),
      (refusal: Deadlocked | Rejected | TimedOut) =>
        refusal instanceof TimedOut ? undefined : refusalReport(refusal, occasion),
    );
    if (report) writeReport(flags.report, report);
    return code;
  });
}

async function deploy(site: Site, request: ApplyRequest, options: Options, flags: Flags): Promise<Results> {
  const adopted = new Set<string>();
  const approve = async (prepared: Prepared, signal: AbortSignal): Promise<void> => {
    for (const [key, live] of prepared.found) if (live && !bearsMark(live, request.id)) adopted.add(key);
    if (!flags.skipDryRun) await tryOnServer(new Requests(site, { signal }), prepared, options);
    await options.approve?.(prepared, signal);
  };
  const outcome = await applyStack(site, request, { ...options, approve });
  const endedAt = site.clock.now();
  if (!flags.rollbackOnFailure || (outcome.result !== 'failed' && outcome.result !== 'timeout'))
    return { outcome, endedAt };
  const rollback = await rollBack(site, outcome, adopted, options).catch(messageOf);
  return { outcome, endedAt, rollback: rollback ?? 'There is no other revision to go back to.' };
}

function printResults({ outcome, rollback }: Results, notes: string | undefined, flags: Flags): number {
  const shown = notes && outcome.result === 'ready' ? maskedNotes(outcome.prepared, notes) : undefined;
  if (flags.format === 'json') {
    printJson({ ...outcomeJson(outcome), notes: shown, rollback: rollback && rollbackJson(rollback) });
  } else {
    printLines([
      ...outcomeLines(outcome, flags),
      ...(shown ? ['', 'Notes:', ...quotedLines(shown)] : []),
      ...(rollback ? ['', ...rollbackLines(rollback, flags)] : []),
    ]);
  }
  return outcome.walk.isComplete ? 0 : 1;
}

function rollbackJson(rollback: Rollback | string): object {
  if (typeof rollback === 'string') return { result: 'refused', message: rollback };
  return { ...outcomeJson(rollback), repeats: rollback.repeats };
}

function rollbackLines(rollback: Rollback | string, flags: Flags): string[] {
  const { yellow } = coloursFor(process.stdout);
  if (typeof rollback === 'string') return [`${yellow('Not rolled back.')} ${plain(rollback)}`];
  const verb = rollback.result === 'ready' ? 'Rolled back' : 'Could not finish rolling back';
  return [yellow(`${verb} to revision ${rollback.repeats}.`), ...outcomeLines(rollback, flags)];
}
