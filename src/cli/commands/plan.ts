import { requestFromSource } from '../../app/request/request.ts';
import { planStack, rejectionsIn } from '../../engine/diff/preview.ts';
import type { Warning } from '../../engine/prepare/prepared-run.ts';
import { onceEach } from '../../engine/write/server-warnings.ts';
import { planJson, planLines, rejectionJson, rejectionLines } from '../../report/plan.ts';
import { coloursFor } from '../../report/text-format.ts';
import { sourceOf, type ChangeFlags, type StackFlags } from '../options/flags.ts';
import { printRunWarnings } from '../terminal/confirm.ts';
import { printJson, printLines, printWarning } from '../terminal/output.ts';
import { onStack } from '../terminal/run-operation.ts';

const CHANGES_PENDING = 3;

type Flags = StackFlags & ChangeFlags & { readonly exitCode?: boolean; readonly force?: boolean };

export function run(name: string, flags: Flags): Promise<number> {
  return onStack(name, flags, async (clients, id) => {
    const { request, warnings } = await requestFromSource(clients, id, sourceOf(id, flags), flags);
    warnings.forEach(printWarning);
    const fromServer: Warning[] = [];
    const onWarning = onceEach((message) => fromServer.push({ message }));
    const planned = await planStack(clients, { ...request, force: flags.force }, { ...flags, onWarning });
    const prepared = { ...planned.prepared, warnings: [...planned.prepared.warnings, ...fromServer] };
    const preview = { ...planned, prepared };
    const rejected = rejectionsIn(preview);
    const result = rejected.length > 0 ? 'refused' : preview.steps.length > 0 ? 'changes' : 'unchanged';
    if (flags.format === 'json') printJson({ ...planJson(preview), result, findings: rejectionJson(rejected) });
    else {
      const colours = coloursFor(process.stdout);
      printRunWarnings(preview.prepared);
      printLines([...planLines(preview, colours), ...rejectionLines(rejected, colours)]);
    }
    return result === 'refused' ? 1 : result === 'changes' && flags.exitCode ? CHANGES_PENDING : 0;
  });
}
